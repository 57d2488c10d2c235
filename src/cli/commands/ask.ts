import { existsSync } from "node:fs";
import { isatty } from "node:tty";
import { byteLength, MAX_RESULT_BYTES } from "../../base/clip.ts";
import { getErrorMessage, OwnerError, UsageError } from "../../base/errors.ts";
import { toPrintable } from "../../base/log.ts";
import { buildLaunch } from "../../clients/entry.ts";
import { launchServer } from "../../clients/launch.ts";
import { findHome } from "../../config/home.ts";
import { loadConfig } from "../../config/load.ts";
import { findRepository } from "../../git/repository.ts";
import { MAX_LINE_BYTES } from "../../mcp/stdio/frames.ts";
import type { AskResult } from "../../mcp/tools/consult.ts";
import { readToken } from "../../policy/tokens.ts";
import { type Command, defineCommand, readArgumentOrStdin } from "../command.ts";
import { formatCount, paint, print, printJson, toOneLine, withProgress } from "../output.ts";
import { requireSession, withStore } from "../with-store.ts";

/** The longest that a timer can wait. Only the server's own limits should end a turn. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;
const ENVELOPE_BYTES = 1024;
const EXIT_CANCELLED = 130;

/** The server takes a relative path from the project's top, and a person from the working directory. */
function toAbsolute(path: string): string {
  if (/^~?\//.test(path)) return path;
  const isBareGlob = /^[^/]*[*?[{][^/]*$/.test(path) && !existsSync(path);
  return `${process.cwd()}/${isBareGlob ? "**/" : ""}${path}`;
}

/** Calls `agent_ask` on a server of its own, and shows who is still working. Returns nothing if Ctrl-C cancels it. */
async function callServer(args: { files?: string[] }, agents: string[]): Promise<AskResult | undefined> {
  const home = findHome();
  const launch = buildLaunch(home, readToken(home), ["--result-bytes", `${MAX_RESULT_BYTES}`]);
  await using server = await launchServer(launch, process.cwd());
  const cancel = new AbortController();
  process.once("SIGINT", () => cancel.abort());
  const [working, started] = [[...agents], performance.now()];
  const getStatus = (): string =>
    `Waiting for ${working.join(", ")}… ${Math.round((performance.now() - started) / 1000)} s`;
  function onprogress({ message }: { message?: string }): void {
    const finished = working.findIndex((agent) => message === `${agent}: done`);
    if (finished >= 0 && working.length > 1) working.splice(finished, 1);
  }
  try {
    return await withProgress(getStatus(), (update) => {
      const ticker = setInterval(() => update(getStatus()), 250);
      const options = { onprogress, signal: cancel.signal, timeout: NO_TIMEOUT_MS };
      const call = server.call<AskResult>("tool_call", { name: "agent_ask", arguments: args }, options);
      return call.finally(() => clearInterval(ticker));
    });
  } catch (error) {
    if (cancel.signal.aborted) return undefined;
    const message = getErrorMessage(error).replace(/^(MCP error -?\d+: )+|^\[\w+\] /, "");
    await server[Symbol.asyncDispose]();
    // A client would show the server's log somewhere, and here nothing else does.
    const log = /log has the details|Connection closed/.test(message) ? `\n${server.readLog()}` : "";
    throw new OwnerError(message.replace(/files\[(\d+)\]/, (name, at) => args.files?.[at] ?? name) + log);
  }
}

function formatAnswer({ agent, model, session_id, text, failed, usage }: AskResult["answers"][number]): string {
  const heading = `${paint("bold", toOneLine(agent))}  ${paint("dim", `${toOneLine(model ?? "no model")}  ${session_id}`)}`;
  const lines = [heading, failed ? paint("red", `Failed: ${text}`) : toPrintable(text.trimEnd())];
  if (usage?.input_tokens || usage?.output_tokens) {
    const [input, output] = [usage.input_tokens, usage.output_tokens].map((count) => count.toLocaleString("en-US"));
    const cost = usage.cost === null ? "" : `, $${usage.cost.toFixed(4)}`;
    lines.push(paint("dim", `${input} tokens in, ${output} out${cost}`));
  }
  return lines.join("\n");
}

/** What the models did not get, and for a person, how to go on. */
function listRemarks({ answers, skipped = [], held_back, redacted }: AskResult): string[] {
  const remarks = skipped.map(({ path, reason }) => `Skipped ${path}: ${reason}`);
  if (held_back) remarks.push(`Held back ${formatCount(held_back, "path")} that may not be shared.`);
  if (redacted) remarks.push(`Redacted ${formatCount(redacted, "secret")}.`);
  const sessions = answers.map(({ session_id }) => `--session ${session_id}`).join(" ");
  const hint = answers.length > 1 ? " (--compare shows them each other's answers)" : "";
  if (isatty(2)) remarks.push(`To follow up${hint}:`, `openprogram ask ${sessions} "…"`);
  return remarks;
}

export const commands: Command[] = [
  defineCommand({
    name: "ask",
    summary: "Ask your agents a question, or have them review a change or files.",
    details: "It is a client of the real server, in the working directory's project. The word - stands for stdin.",
    operands: ["<prompt…>"],
    flags: {
      agent: { value: "A", repeats: true, help: "Whom to ask. The default is main. Repeatable." },
      file: { value: "PATH", repeats: true, help: "Attach a shared file, folder or glob. Repeatable." },
      diff: { value: "BASE", help: "Attach the change since this revision, such as main or HEAD." },
      session: { value: "ID", repeats: true, help: "Continue this session with its agent. Repeatable." },
      compare: { help: "Show each session's agent the latest answers of the others." },
      json: { help: "Print agent_ask's result." },
    },
    async run([words], { agent, file, diff, session, compare, json }) {
      if (agent && session) throw new UsageError("A session keeps its agent, so give either --agent or --session.");
      if (compare && (session?.length ?? 0) < 2) throw new UsageError("--compare needs two or more --session flags.");
      // An unset shell variable must not come to mean the working directory.
      if (!words.join("").trim() || file?.includes("")) throw new UsageError("The prompt or a --file is empty.");
      const { agents, mcp_server } = loadConfig(findHome());
      const named = Object.keys(agents).filter((name) => agents[name]?.model);
      if (named.length === 0 || !mcp_server.exposed_tools.includes("agent_ask")) {
        const setUp = `openprogram init${named.length > 0 ? "" : " --model <provider>/<model>"} --expose agents`;
        throw new OwnerError(
          `No agent can be asked yet. Run \`${setUp}\`. For reviews, add \`--expose all --share .\`.`,
        );
      }
      if (!session && !(agent ?? ["main"]).every((name) => named.includes(name)))
        throw new OwnerError(`Give --agent one of the agents that have a model: ${named.join(", ")}.`);
      if (diff && !session && !findRepository(process.cwd()))
        throw new OwnerError("--diff works only inside a git repository.");

      const input = words.includes("-") ? await readArgumentOrStdin("-") : "";
      const prompt = words.map((word) => (word === "-" ? input : word)).join(" ");
      const args = { prompt, agents: agent, files: file?.map(toAbsolute), diff, session_ids: session, compare };
      if (byteLength(JSON.stringify(args)) > MAX_LINE_BYTES - ENVELOPE_BYTES)
        throw new OwnerError("The prompt is over the limit of 16 MiB. Send a part of it.");
      const stored =
        session && (await withStore((store) => store.read(() => session.map((id) => requireSession(store, id).agent))));

      const result = await callServer(args, stored ?? agent ?? ["main"]);
      if (!result) {
        console.warn("Cancelled. An answer that had finished stays in its session: see `openprogram sessions list`.");
        return EXIT_CANCELLED;
      }
      await (json ? printJson(result) : print(result.answers.map(formatAnswer).join("\n\n")));
      const remarks = json ? [] : listRemarks(result);
      if (remarks.length > 0) process.stderr.write(`\n${remarks.map(toOneLine).join("\n")}\n`);
      return result.answers.some(({ failed }) => failed) ? 1 : 0;
    },
  }),
];
