import type { Launch } from "../../../clients/catalogue.ts";
import { getLaunchEnvironment, type ServerConnection } from "../../../clients/launch.ts";
import { getOwnCommand } from "../../../clients/own-command.ts";
import type { Config, MountConfig } from "../../../config/schema.ts";
import { listRemoteTools } from "../../../tools/mounts/connection.ts";
import { listGrants } from "../../../tools/mounts/grants.ts";
import { type Finding, formatCount } from "../../output.ts";
import type { ToolStatus } from "../tools/status.ts";

export async function checkMount(config: Config, name: string): Promise<Finding> {
  const mount = config.mcp_servers[name] as MountConfig;
  const offered = (await listRemoteTools(config, name, mount)).map((tool) => tool.name);
  const granted = Object.keys(mount.tools);
  const missing = granted.filter((tool) => !offered.includes(tool) && !mount.tools[tool]?.late).join(" ");
  if (missing)
    return ["failed", "mount", `${name} does not offer ${missing}. Run \`openprogram mcp remove ${name} ${missing}\`.`];
  return ["ok", "mount", `${name} offers ${formatCount(offered.length, "tool")}, with ${granted.length} granted.`];
}

/** The gate's verdicts come from a process of their own, where the owner's modules see what the server's would. */
export async function checkTools(config: Config, launch: Launch, server: ServerConnection): Promise<Finding[]> {
  const child = Bun.spawn([...getOwnCommand(), "tools", "list", "--problems", "--json"], {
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
    return [["failed", "tools", `Loading them failed. Fix the modules in tools/.\n${stderr}`.trim()]];

  const rows: ToolStatus[] = JSON.parse(stdout);
  const findings = rows.flatMap(({ verdict, fix }): Finding[] => {
    if (verdict === "NOT_LOADED")
      return [["failed", "tools", `The server ${fix?.replace(/\.$/, "")}. Fix it or remove it.`]];
    return verdict === "WARNING" ? [["note", "tools", `Check ${fix}.`]] : [];
  });
  const exposed = rows.filter((status) => status.exposed);
  const late = listGrants(config).flatMap(({ name, labels }) => (labels.late ? name : []));
  const usable: string[] = [];
  for (const { name, verdict, fix } of exposed) {
    if (verdict === "UNKNOWN_TOOL" && late.includes(name))
      findings.push(["note", "tools", `${name}: Its mount has not announced it yet.`]);
    // A deny rule is the owner's own choice, and not a problem.
    else if (fix) findings.push([verdict === "PERMISSION_RULE_DENY" ? "note" : "failed", "tools", `${name}: ${fix}`]);
    else if (offered.some((tool) => tool.name === name)) usable.push(name);
    else findings.push(["note", "tools", `${name}: Its mount starts too slowly for a client's first listing.`]);
  }
  if (usable.length > 0) findings.unshift(["ok", "tools", usable.join(", ")]);
  if (exposed.length === 0) findings.push(["note", "tools", "None is exposed. `openprogram tools list` shows them."]);
  return findings;
}
