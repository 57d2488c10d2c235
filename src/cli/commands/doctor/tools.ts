import { getOwnCommand } from "../../../clients/entry.ts";
import { getLaunchEnvironment, type Launch, type ServerConnection } from "../../../clients/launch.ts";
import type { Config } from "../../../config/schema.ts";
import { listRemoteTools } from "../../../tools/mounts/connection.ts";
import { formatCount } from "../../output.ts";
import type { Finding } from "../../report.ts";
import type { ToolStatus } from "../tools/status.ts";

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
