type Message = { role: string; content: string };
type Move = { say: string; stall?: true } | { call: string; args: object };

/** It travels as source text, so it may use nothing from outside itself. */
function takeOverFetch(): void {
  function nextMove(messages: Message[]): Move {
    const last = messages.at(-1) as Message;
    const prompts = messages.filter(({ role }) => role === "user").map(({ content }) => content);
    if (last.role === "tool") {
      const refused = last.content.startsWith("[denied]");
      return { say: refused ? `I could not: ${last.content}` : `A note says: ${JSON.parse(last.content)[0]?.text}` };
    }
    if (/story/.test(last.content)) return { say: "Once upon a time", stall: true };
    if (/^Deploy/.test(last.content)) return { call: "deploy", args: {} };
    if (/^When/.test(last.content)) return { call: "memory_search", args: { query: last.content } };
    return { say: prompts.length > 1 ? `You first said: ${prompts[0]}` : "Hello! I am a script, not a real model." };
  }

  function toEvents(move: Move): string {
    const event = (delta: object, finish_reason?: string): string =>
      `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
    if ("say" in move) return event({ content: move.say }, move.stall ? undefined : "stop");
    const call = { name: move.call, arguments: JSON.stringify(move.args) };
    return event({ tool_calls: [{ index: 0, id: crypto.randomUUID(), function: call }] }, "tool_calls");
  }

  globalThis.fetch = (async (_url: unknown, { body, signal }: RequestInit) => {
    const move = nextMove(JSON.parse(body as string).messages);
    const stream = new ReadableStream({
      start(controller) {
        controller.enqueue(new TextEncoder().encode(toEvents(move)));
        if ("stall" in move) signal?.addEventListener("abort", () => controller.error(signal.reason));
        else controller.close();
      },
    });
    return new Response(stream, { headers: { "content-type": "text/event-stream" } });
  }) as typeof fetch;
}

/**
 * The demo's scripted model, as a module for its throwaway `tools/`. It takes the place of `fetch` there, so that
 * server opens no socket. The server itself knows nothing of it: no config or flag brings a script into another.
 */
export const SCRIPTED_MODEL = `(${takeOverFetch})(); export default [];`;
