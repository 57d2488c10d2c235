import { readdirSync, readFileSync } from "node:fs";

export type Entry = { command: string; args: string[]; env: Record<string, string>; cwd: string };

/** The resident memory of a process and its descendants in MiB: now (`VmRSS`), or at its peak (`VmHWM`). */
function measureResident(pid: number | string, field: string): number {
  const own = Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
  return readdirSync(`/proc/${pid}/task`)
    .flatMap((thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [])
    .reduce((sum, child) => sum + measureResident(child, field), own);
}

/** How long `work` takes, in milliseconds. */
export async function time(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * Starts a server and lists its tools. The client is raw JSON-RPC, so that it adds as little as it can to any figure.
 * Every error rejects: a fast failure must not count as a fast answer.
 */
export async function connect({ command, args, env, cwd }: Entry) {
  const start = performance.now();
  const child = Bun.spawn([command, ...args], { env, cwd, stdio: ["pipe", "pipe", "pipe"] });
  const stderr = child.stderr.text();
  const waiting = new Map();
  let lastId = 0;

  function send(message: object) {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    child.stdin.flush();
  }

  function request(method: string, params: object) {
    return new Promise((resolve, reject) => {
      waiting.set(++lastId, { resolve, reject });
      send({ id: lastId, method, params });
    });
  }

  async function read() {
    let partial = "";
    for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
      const lines = (partial + text).split("\n");
      partial = lines.pop();
      for (const line of lines) {
        const { id, method, result } = JSON.parse(line);
        if (method) continue;
        if (result && !result.isError) waiting.get(id)?.resolve(result);
        else waiting.get(id)?.reject(new Error(`${command} answered ${line}`));
        waiting.delete(id);
      }
    }
    for (const { reject } of waiting.values()) reject(new Error(`${command} exited: ${await stderr}`));
  }

  void read();
  const clientInfo = { name: "bench", version: "1" };
  await request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
  send({ method: "notifications/initialized" });
  const { tools } = await request("tools/list", {});
  if (tools.length === 0) throw new Error(`${command} listed no tools`);

  return {
    pid: child.pid,
    startMs: performance.now() - start,
    resident: (field = "VmRSS") => measureResident(child.pid, field),
    call: (name: string, args: object) => request("tools/call", { name, arguments: args }),
    cancelLast: () => send({ method: "notifications/cancelled", params: { requestId: lastId } }),
    async [Symbol.asyncDispose]() {
      child.stdin.end();
      const impatience = setTimeout(() => child.kill(), 500);
      await child.exited;
      clearTimeout(impatience);
    },
  };
}
