import type { JsonObject } from "../base/json.ts";
import type { Config } from "../config/schema.ts";
import { isPairedCapability } from "./authority.ts";
import { checkWritePath, getReservedCapability, type WriteBounds } from "./hard-constraints.ts";

/** What the owner claims about a tool. */
export type ToolLabels = {
  name: string;
  capability?: string;
  readOnly: boolean;
  writes: string[];
  /** The tool needs no `allow` rule though it is not read-only. Only a built-in tool can have this label. */
  preapproved?: true;
};

export type Policy = Pick<Config, "permissions"> & WriteBounds;

export type PolicyDenyCode =
  | "HARD_CONSTRAINT_DENIED"
  | "AUTHORITY_CAPABILITY_DENIED"
  | "PERMISSION_RULE_DENY"
  | "APPROVAL_UNAVAILABLE_NON_INTERACTIVE";

export type PolicyDecision = { kind: "allow" } | { kind: "deny"; code: PolicyDenyCode; message: string };

const deny = (code: PolicyDenyCode, message: string): PolicyDecision => ({ kind: "deny", code, message });

/** A reserved name overrides any label, and a tool without a label is assumed to run programs. */
export function getCapability(tool: ToolLabels): string {
  return getReservedCapability(tool.name) ?? tool.capability ?? "process.exec";
}

function matchesRule(rules: string[], name: string): boolean {
  return rules.some((rule) => new RegExp(`^${rule.split("*").map(RegExp.escape).join(".*")}$`).test(name));
}

/**
 * Steps 3 to 6 of the gate, in order. The registry is step 1 and the tool's schema is step 2.
 * Without `args` it evaluates the tool alone, as if the paths in a call were allowed.
 */
export function evaluatePolicy(policy: Policy, tool: ToolLabels, args?: JsonObject): PolicyDecision {
  const { permissions } = policy;
  const { name } = tool;
  const capability = getCapability(tool);

  if (getReservedCapability(name)) {
    return deny(
      "HARD_CONSTRAINT_DENIED",
      `${name} is a reserved name with the capability ${capability}, and never runs for a client.`,
    );
  }
  for (const key of args ? tool.writes : []) {
    const problem = checkWritePath(args?.[key], policy);
    if (problem) return deny("HARD_CONSTRAINT_DENIED", `The argument ${key} ${problem}.`);
  }

  if (!isPairedCapability(capability)) {
    return deny(
      "AUTHORITY_CAPABILITY_DENIED",
      `${name} needs the capability ${capability}, which only the owner holds.`,
    );
  }

  if (matchesRule(permissions.deny, name))
    return deny("PERMISSION_RULE_DENY", `A rule in permissions.deny matches ${name}.`);

  const harmless = (tool.readOnly && tool.writes.length === 0) || tool.preapproved;
  const needsApproval = (why: string): PolicyDecision =>
    deny("APPROVAL_UNAVAILABLE_NON_INTERACTIVE", `${name} needs an approval, and nobody is there to give one: ${why}.`);
  if (matchesRule(permissions.ask, name)) return needsApproval("a rule in permissions.ask matches it");
  if (!harmless && !matchesRule(permissions.allow, name))
    return needsApproval("it is not read-only, and not in permissions.allow");
  return { kind: "allow" };
}

/** Whether the gate lets this tool run, given arguments that fit its schema. */
export const isAllowed = (policy: Policy, tool: ToolLabels | undefined): boolean =>
  tool !== undefined && evaluatePolicy(policy, tool).kind === "allow";
