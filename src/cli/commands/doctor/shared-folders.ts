import { isWithin, resolveLinks, statQuietly } from "../../../base/paths.ts";
import type { Home } from "../../../config/home.ts";
import type { Config } from "../../../config/schema.ts";
import { catchRefusal, findEntry, resolveShares } from "../../../files/sharing.ts";
import { checkSharedDirs } from "../../../files/tools.ts";
import { ToolError } from "../../../tools/result.ts";
import { TOOL_GROUPS } from "../../../tools/tool.ts";
import type { Finding } from "../../output.ts";

/** Says why sharing this folder would serve no file, if that is so. It throws for one that holds the home directory. */
export function findShareProblem(home: Home, folder: string): string | undefined {
  checkSharedDirs([folder]);
  if (!statQuietly(resolveLinks(folder))?.isDirectory()) return `${folder} is not a folder.`;
  const shares = resolveShares([folder], home.directory);
  if (isWithin(resolveLinks(folder), shares.stateDirectory))
    return `${folder} lies in the state directory, so nothing in it can be shared.`;
  const entry = catchRefusal(() => findEntry(shares, folder));
  return entry instanceof ToolError ? `Nothing in ${folder} can be shared. ${entry.message}` : undefined;
}

export function checkSharedFolders(home: Home, { shared_dirs, mcp_server }: Config): Finding[] {
  const findings = shared_dirs.map((folder): Finding => {
    const problem = findShareProblem(home, folder);
    if (problem) return ["failed", "shared", `${problem} Correct shared_dirs in ${home.config}.`];
    return ["ok", "shared", `${folder} can be read by every client and its models.`];
  });
  const isAnyExposed = (names: string[]): boolean => names.some((name) => mcp_server.exposed_tools.includes(name));
  if (shared_dirs.length > 0 && !isAnyExposed([...TOOL_GROUPS.files, "git_diff", "agent_ask"]))
    findings.push(["note", "shared", "No exposed tool reads these folders. Run `openprogram tools expose files`."]);
  if (shared_dirs.length === 0 && isAnyExposed(TOOL_GROUPS.files))
    findings.push([
      "note",
      "shared",
      "The file tools have no folder to read. Run `openprogram init --share <folder>`.",
    ]);
  return findings;
}
