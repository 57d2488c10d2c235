import { OPENPROGRAM } from "../support/site.ts";

/** A real server process with a client that keeps no history. A request that its death cuts off returns `undefined`. */
export function startServer(site, onProblem: (problem: string) => void, { token = site.token, flags = [] } = {}) {
  const child = Bun.spawn([...OPENPROGRAM, "mcp", "serve", ...flags], {
    env: { ...site.env, OPENPROGRAM_MCP_TOKEN: token },
    stdio: ["pipe", "pipe", "inherit"],
  });
  /** By id, which is the progress token too. A frame for any other id is late. */
  const open = new Map<number, { resolve(frame?: object): void; onProgress?(message: string): void }>();
  let ids = 0;
  let dead = false;

  function send(message: object) {
    if (dead) return;
    const line = `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
    // EPIPE, from a server that has just been killed.
    (async () => Promise.all([child.stdin.write(line), child.stdin.flush()]))().catch(() => {});
  }

  function forget(id: number, frame?: object) {
    open.get(id)?.resolve(frame);
    open.delete(id);
  }

  function receive(line: string) {
    const frame = JSON.parse(line);
    const request = open.get(frame.id ?? frame.params?.progressToken);
    if (!request) onProblem(`a late frame: ${line}`);
    else if (frame.method) request.onProgress(frame.params.message);
    else forget(frame.id, frame);
  }

  async function listen() {
    let partial = "";
    for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
      const lines = (partial + text).split("\n");
      partial = lines.pop();
      for (const line of lines) receive(line);
    }
    dead = true;
    for (const id of open.keys()) forget(id);
    return child.exited;
  }

  function request(method: string, params = {}, handlers = {}) {
    const id = ++ids;
    const response = new Promise((resolve) => open.set(id, { resolve, ...handlers }));
    send({ id, method, params: { ...params, _meta: handlers.onProgress && { progressToken: id } } });
    if (dead) forget(id);
    return { id, response };
  }

  return {
    child,
    exited: listen(),
    ping: () => request("ping").response,
    call: (name: string, args: object, onProgress?) => request("tools/call", { name, arguments: args }, { onProgress }),
    /** The answer to a ping proves that the cancel before it was read. From that frame on, the request is closed. */
    cancel(requestId: number) {
      send({ method: "notifications/cancelled", params: { requestId } });
      request("ping", {}, { resolve: () => forget(requestId) });
    },
  };
}
