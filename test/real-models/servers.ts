import { mkdtempSync, writeFileSync } from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { buildScriptedModel, OLLAMA_TEMPLATE } from "./scripted-model.ts";

/** The window that both servers run with unless they are asked for another. */
export const WINDOW = 4096;

if (!process.env.SERVER_PATH || Object.keys(networkInterfaces()).join() !== "lo")
  throw new Error("Run these tests with `bun run test:models`, which isolates the servers.");

const folder = mkdtempSync(join(tmpdir(), "servers-"));
const modelFile = join(folder, "scripted.gguf");
writeFileSync(modelFile, buildScriptedModel());

/** Starts a server and waits until `url` is healthy. It ends with the namespace. */
async function startServer(program: string, args: string[], variables: object, url: string) {
  const env = { HOME: folder, ...variables };
  const log = Bun.file(join(folder, `${program}.log`));
  const child = Bun.spawn([Bun.which(program, { PATH: process.env.SERVER_PATH }), ...args], {
    env,
    stdout: "ignore",
    stderr: log,
  });
  child.unref();
  while (
    !(await fetch(url).then(
      ({ ok }) => ok,
      () => false,
    ))
  ) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`${program} stopped:\n${await log.text()}`);
    await Bun.sleep(50);
  }
}

/** Its four slots share one context. Returns the provider's entry. */
export async function startLlamaServer() {
  const origin = "http://127.0.0.1:8080";
  const args = ["--model", modelFile, "--ctx-size", `${WINDOW}`, "--threads", "1", "--jinja", "--offline"];
  await startServer("llama-server", args, {}, `${origin}/health`);
  return { base_url: `${origin}/v1` };
}

/** It listens at its usual address, with the models `scripted` and `no-tools`. Returns the provider's entry. */
export async function startOllama() {
  const origin = "http://127.0.0.1:11434";
  await startServer("ollama", ["serve"], { OLLAMA_NO_CLOUD: "1", OLLAMA_CONTEXT_LENGTH: `${WINDOW}` }, origin);
  const post = async (path: string, body) => {
    const response = await fetch(origin + path, { method: "POST", body });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
  };
  const weights = await Bun.file(modelFile).bytes();
  const digest = `sha256:${Bun.SHA256.hash(weights, "hex")}`;
  await post(`/api/blobs/${digest}`, weights);
  const templates = { scripted: OLLAMA_TEMPLATE, "no-tools": "{{ range .Messages }}{{ .Content }}{{ end }}" };
  for (const [model, template] of Object.entries(templates)) {
    const files = { "scripted.gguf": digest };
    await post("/api/create", JSON.stringify({ model, template, files, parameters: { num_thread: 1 }, stream: false }));
  }
  return { type: "ollama" };
}
