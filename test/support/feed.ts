/** A growing list that a test can wait on. */
export function createFeed<Item>() {
  const items: Item[] = [];
  let grown = Promise.withResolvers<void>();
  return {
    items,
    push(item: Item) {
      items.push(item);
      grown.resolve();
      grown = Promise.withResolvers();
    },
    /** The first item that passes, be it here already or yet to come. */
    async first(passes: (item: Item, index: number) => unknown): Promise<Item> {
      for (let index = 0; ; index++) {
        while (index >= items.length) await grown.promise;
        if (passes(items[index], index)) return items[index];
      }
    },
  };
}
