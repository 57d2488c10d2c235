// Stored text enters the page through `createElement` and `textContent` alone, so it is never read as markup.

export type Child = Node | string;

/** The room that is kept between a list's edge and the row that is scrolled into view. */
const SCROLL_MARGIN = 28;

export function getElement(id: string): HTMLElement {
  const element = document.getElementById(id);
  if (!element) throw new Error(`body.html has no #${id}.`);
  return element;
}

export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

export function createButton(className: string, onclick: () => void, ...children: Child[]): HTMLButtonElement {
  return Object.assign(createElement("button", className, ...children), { onclick });
}

/** Lets a long name wrap after its underscores, so that two names which end differently are both read whole. */
export function wrapName(name: string): Child[] {
  return name.split(/(?<=_)(?!_)/).flatMap((word) => [word, createElement("wbr", "")]);
}

/**
 * Makes `row` the list's current row and its only tab stop, however long the list is. It scrolls the list to that row,
 * and never the page.
 */
export function markCurrentRow(list: HTMLElement, row: HTMLElement | undefined): void {
  for (const previous of list.querySelectorAll<HTMLElement>("[tabindex='0']")) {
    previous.ariaCurrent = null;
    previous.tabIndex = -1;
  }
  (row ?? list.querySelector("button"))?.setAttribute("tabindex", "0");
  if (!row) return;
  row.ariaCurrent = "true";
  if (list.contains(document.activeElement)) row.focus({ preventScroll: true });
  const [outer, inner] = [list.getBoundingClientRect(), row.getBoundingClientRect()];
  const above = Math.min(0, inner.top - outer.top - SCROLL_MARGIN);
  list.scrollBy(0, above || Math.max(0, inner.bottom - outer.bottom + SCROLL_MARGIN));
}
