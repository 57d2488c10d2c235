const nextTick = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/**
 * Resolves once input that was already in the pipe has been read, so that a cancel sent during synchronous work
 * is not passed by. It takes two turns of the event loop, as the first may end before the loop polls.
 */
export const inputRead = (): Promise<void> => nextTick().then(nextTick);
