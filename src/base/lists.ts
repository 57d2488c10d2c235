export const hasPrefix = (list: unknown[], prefix: unknown[]): boolean => prefix.every((item, at) => list[at] === item);
