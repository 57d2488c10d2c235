import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { getErrorMessage } from "../../../base/errors.ts";
import { expandTilde } from "../../../base/paths.ts";
import { isCached } from "../../../clients/bun-path.ts";
import type { ClientApp } from "../../../clients/catalogue.ts";
import { getOwnCommand } from "../../../clients/entry.ts";
import { getLaunchEnvironment, type Launch, launchServer, type ServerConnection } from "../../../clients/launch.ts";
import { hasTimeoutOfAtLeast, readEntry } from "../../../clients/settings.ts";
import { getDefaultDirectory, type Home } from "../../../config/home.ts";
import type { Config } from "../../../config/schema.ts";
import { TOKEN_VARIABLE } from "../../../policy/tokens.ts";
import type { Store } from "../../../store/database.ts";
import { listRemoteTools } from "../../../tools/mounts/connection.ts";
import { formatCount } from "../../output.ts";
import type { Finding } from "../../report.ts";
import { tryAgent } from "../../trial.ts";
import type { ToolStatus } from "../tools/status.ts";

/** We make these private, but a folder or a config that was there before may not be. */
export function checkPrivacy({ directory, config }: Home): Finding[] {
  const open = [directory, config].filter((path) => (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077);
  return open.map((path) => ["note", "privacy", `Other users may read ${path}. Run \`chmod go= ${path}\`.`]);
}

export async function checkAgent(
  config: Config,
  store: Store,
  server: ServerConnection,
  name: string,
): Promise<Finding> {
  const model = config.agents[name]?.model;
  // A server that only shares tools is a whole installation.
  if (!model && name === "main" && config.mcp_server.exposed_tools.length > 0)
    return ["note", "agent", "main has no model, so prompts fail. Run `openprogram init --model <provider>/<model>`."];
  const { failed, text } = await tryAgent(store, server, name);
  return failed ? ["failed", "agent", `${name}: ${text}`] : ["ok", "agent", `${name}: ${model} answers.`];
}

export async function checkMount({ mcp_servers, limits }: Config, name: string): Promise<Finding> {
  const mount = mcp_servers[name] as Config["mcp_servers"][string];
  const offered = (await listRemoteTools(name, mount, limits.tool_seconds)).map((offer) => offer.name);
  const granted = Object.keys(mount.tools);
  const missing = granted.filter((tool) => !offered.includes(tool)).join(" ");
  if (missing)
    return ["failed", "mount", `${name} does not offer ${missing}. Run \`openprogram mcp remove ${name} ${missing}\`.`];
  return ["ok", "mount", `${name} offers ${formatCount(offered.length, "tool")}, with ${granted.length} granted.`];
}

/** The gate's verdicts come from a process of their own, where the owner's modules see what the server's would. */
export async function checkTools(launch: Launch, server: ServerConnection): Promise<Finding[]> {
  const child = Bun.spawn([...getOwnCommand(), "tools", "list", "--json"], {
    cwd: "/",
    env: getLaunchEnvironment(launch),
    stderr: "pipe",
  });
  const [stdout, stderr, code, offered] = await Promise.all([
    child.stdout.text(),
    child.stderr.text(),
    child.exited,
    server.call<{ name: string }[]>("tools_list").catch(() => undefined),
  ]);
  if (code !== 0 || !stdout || !offered)
    return [["failed", "tools", `Loading them failed. Mend the modules in tools/.\n${stderr}`.trim()]];

  const exposed = (JSON.parse(stdout) as ToolStatus[]).filter((status) => status.exposed);
  // A grant that its server does not offer is `checkMount`'s to report.
  const leftOut = [...stderr.matchAll(/^openprogram: left out (?!.*the server has only)(.*?)\.?$/gm)];
  const findings: Finding[] = leftOut.map(([, why]) => ["failed", "tools", `Left out ${why}. Mend it or remove it.`]);
  const usable: string[] = [];
  for (const { name, verdict, fix } of exposed) {
    // A deny rule is the owner's own word, and no fault.
    if (fix) findings.push([verdict === "PERMISSION_RULE_DENY" ? "note" : "failed", "tools", `${name}: ${fix}`]);
    else if (offered.some((tool) => tool.name === name)) usable.push(name);
    else findings.push(["note", "tools", `${name}: Its mount starts too slowly for a client's first listing.`]);
  }
  if (usable.length > 0) findings.unshift(["ok", "tools", usable.join(", ")]);
  if (exposed.length === 0) findings.push(["note", "tools", "None is exposed. `openprogram tools list` shows them."]);
  return findings;
}

/** Starts the server from the entry that the client has, if that is for this state directory. */
export async function checkEntry(home: Home, { limits }: Config, token: string, client: ClientApp): Promise<Finding[]> {
  const renew = `Run \`openprogram mcp config ${client.name} --install\`.`;
  let entry: Launch | undefined;
  try {
    entry = readEntry(client);
  } catch (error) {
    return [["note", "client", `${client.title}'s file cannot be checked: ${getErrorMessage(error)}`]];
  }
  if (!entry) return [];
  const finding = (mark: Finding[0], text: string): Finding[] => [[mark, "client", `${client.title}: ${text}`]];

  const directory = expandTilde(entry.env.OPENPROGRAM_HOME || getDefaultDirectory());
  if (resolve(directory) !== home.directory)
    return finding("note", `The entry is for ${directory}, and was not tried.`);
  const words = [entry.command, ...entry.args];
  const gone = words.find((word) => word.startsWith("/") && !existsSync(word));
  if (gone) return finding("failed", `The entry names ${gone}, which is gone. ${renew}`);
  // The client would fill in a variable, as the owner's shell holds it.
  const placeholder = /^(\$|\{env:)/.test(entry.env[TOKEN_VARIABLE] ?? "");
  if (placeholder) entry.env[TOKEN_VARIABLE] = token;
  if (entry.env[TOKEN_VARIABLE]?.trim() !== token) return finding("failed", `The entry lacks the token. ${renew}`);
  try {
    await (await launchServer(entry))[Symbol.asyncDispose]();
  } catch (error) {
    return finding("failed", `${getErrorMessage(error)}\n${renew}`);
  }
  if (words.some(isCached)) return finding("note", `The entry points into a cache that may be swept. ${renew}`);
  if (!hasTimeoutOfAtLeast(client, limits.turn_seconds))
    return finding("note", `Its timeout is below limits.turn_seconds. ${renew}`);
  if (placeholder) return finding("note", "The entry starts the server, if the client fills in its token.");
  return finding("ok", "The entry starts the server.");
}
