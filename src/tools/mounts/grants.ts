import type { Config, MountConfig } from "../../config/schema.ts";
import { isToolName } from "../tool.ts";

/** One tool of a mounted server that the owner has granted. */
export type Grant = {
  server: string;
  /** The tool's name on its server, which is also its key in the config. */
  remoteName: string;
  /** The name under which it is exposed and called. */
  name: string;
  labels: MountConfig["tools"][string];
  /** Why the tool cannot be registered, if it cannot. */
  problem?: string;
};

/** Remote names often hold dots or slashes, which model providers do not accept in a tool's name. */
export const toRegisteredName = (server: string, remoteName: string): string =>
  `${server}__${remoteName}`.replace(/[^\w-]/gu, "_");

const isRenamed = ({ server, remoteName, name }: Grant): boolean => name !== `${server}__${remoteName}`;

/** Every grant in the config. If two get the same name, one that needed no renaming keeps it, or else the first. */
export function listGrants({ mcp_servers }: Pick<Config, "mcp_servers">): Grant[] {
  const grants = Object.entries(mcp_servers).flatMap(([server, { tools }]) =>
    Object.entries(tools).map(([remoteName, labels]): Grant => {
      return { server, remoteName, name: toRegisteredName(server, remoteName), labels };
    }),
  );
  const holders = new Map<string, Grant>();
  for (const grant of grants.toSorted((a, b) => Number(isRenamed(a)) - Number(isRenamed(b)))) {
    const holder = holders.get(grant.name);
    if (grant.server.includes("__")) grant.problem = `a server's name may not contain "__"`;
    else if (!isToolName(grant.name)) grant.problem = "a name may have at most 64 characters";
    else if (holder) grant.problem = `${holder.remoteName} of ${holder.server} already has the name ${grant.name}`;
    else holders.set(grant.name, grant);
  }
  return grants;
}
