import type { Config } from "../../../config/schema.ts";
import { evaluatePolicy, getCapability, type Policy, type PolicyDenyCode } from "../../../policy/gate.ts";
import { listGrants } from "../../../tools/mounts/grants.ts";
import type { ToolProblem } from "../../../tools/registry.ts";
import type { Tool } from "../../../tools/tool.ts";

/** The gate's verdict on a tool. A name that no tool has gets nulls for its labels. */
export type ToolStatus = {
  name: string;
  description: string | null;
  source: string | null;
  capability: string | null;
  exposed: boolean;
  verdict: "ALLOWED" | "NOT_EXPOSED" | "UNKNOWN_TOOL" | PolicyDenyCode | "NOT_LOADED" | "WARNING";
  fix: string | null;
};

/** The row that `tools list --problems` adds for a mistake in a module or a grant. Its `fix` is the message. */
export function toProblemStatus({ kind, source, message }: ToolProblem): ToolStatus {
  const verdict = kind === "error" ? "NOT_LOADED" : "WARNING";
  return { name: source, description: null, source, capability: null, exposed: false, verdict, fix: message };
}

export const listGrantedNames = (config: Config): string[] =>
  listGrants(config).flatMap(({ name, problem }) => (problem ? [] : [name]));

function suggestFix(policy: Policy, tool: Tool, reason: PolicyDenyCode): string {
  const { permissions } = policy;
  switch (reason) {
    case "HARD_CONSTRAINT_DENIED":
      return "The name is reserved, and no setting lifts that.";
    case "AUTHORITY_CAPABILITY_DENIED":
      return `No client holds ${getCapability(tool)}. Only if a caller gains no more than an answer by it, give it the capability reply in ${tool.source.replace(/^mount /, "mcp_servers.")}.`;
    case "PERMISSION_RULE_DENY":
      return "Take the rule that matches it out of permissions.deny.";
    case "APPROVAL_UNAVAILABLE_NON_INTERACTIVE": {
      const allow = [...permissions.allow, tool.name];
      if (evaluatePolicy({ ...policy, permissions: { ...permissions, allow } }, tool).kind === "deny")
        return "It needs an approval that nobody can give. Take the rule that matches it out of permissions.ask.";
      return `It is not read-only. To add it to permissions.allow: openprogram tools allow ${tool.name}`;
    }
  }
}

/** Exposure is checked last, because it is more useful to learn of a refusal that exposing would not lift. */
function evaluateTool(policy: Policy, tool: Tool, exposed: boolean): Pick<ToolStatus, "verdict" | "fix"> {
  const decision = evaluatePolicy(policy, tool);
  if (decision.kind === "deny") return { verdict: decision.code, fix: suggestFix(policy, tool, decision.code) };
  if (tool.writes.length > 0 && policy.working_dirs.length === 0)
    return { verdict: "HARD_CONSTRAINT_DENIED", fix: "It has nowhere to write. Name a folder in working_dirs." };
  if (!exposed) return { verdict: "NOT_EXPOSED", fix: `To offer it: openprogram tools expose ${tool.name}` };
  return { verdict: "ALLOWED", fix: null };
}

/** A status for every tool, and then for every exposed or granted name that has no tool. */
export function listToolStatuses(config: Config, policy: Policy, tools: Tool[]): ToolStatus[] {
  const exposed = config.mcp_server.exposed_tools;
  const granted = listGrantedNames(config);
  return [...new Set([...tools.map(({ name }) => name), ...exposed, ...granted])].map((name) => {
    const tool = tools.find((each) => each.name === name);
    const missing = granted.includes(name)
      ? "Its mount did not start or does not offer it. `openprogram mcp list <server>` shows which."
      : "No tool has this name. Fix its module, or take the name out with `openprogram tools hide`.";
    return {
      name,
      description: tool?.description ?? null,
      source: tool?.source ?? null,
      capability: tool ? getCapability(tool) : null,
      exposed: exposed.includes(name),
      ...(tool ? evaluateTool(policy, tool, exposed.includes(name)) : { verdict: "UNKNOWN_TOOL", fix: missing }),
    };
  });
}
