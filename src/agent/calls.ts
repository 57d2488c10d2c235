/** A call's arguments as the gate takes them: none are `{}`, and what is not JSON is `undefined`. */
export function parseArguments(input: string): unknown {
  try {
    return JSON.parse(input.trim() || "{}") ?? {};
  } catch {
    return undefined;
  }
}
