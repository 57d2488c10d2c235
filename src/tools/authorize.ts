import { raceAbort } from "../base/async.ts";
import { isObject, type JsonObject } from "../base/json.ts";
import { evaluatePolicy } from "../policy/gate.ts";
import { auditOrDefer, type Origin } from "../store/audit.ts";
import { createErrorResult, type DenyCode } from "./result.ts";
import type { Services } from "./tool.ts";
import { isToolName, type Tool, type ToolResult } from "./tool.ts";

/** A call that has passed the gate. Only `authorizeCall` makes one, and `executeTool` takes nothing else. */
export type AuthorizedCall = { kind: "allow"; tool: Tool; args: JsonObject };

export type DeniedCall = { kind: "deny"; code: DenyCode; message: string };

export type GateDecision = AuthorizedCall | DeniedCall;

type GateOptions = {
  origin: Origin;
  signal: AbortSignal;
  /** Narrows the exposed tools further. A tool that it rejects counts as unknown. */
  mayUse?(tool: Tool): boolean;
  /** Rewrites the arguments before they are checked. */
  normalize?(tool: Tool, args: JsonObject): Promise<JsonObject>;
};

const deny = (code: DenyCode, message: string): DeniedCall => ({ kind: "deny", code, message });

export const toDeniedResult = ({ code, message }: DeniedCall): ToolResult =>
  createErrorResult(code, message, { denied: true });

async function decide(
  services: Services,
  tool: Tool | undefined,
  given: unknown,
  options: GateOptions,
): Promise<GateDecision> {
  // An unknown and an unexposed name get one answer, so that nobody can probe for what the owner keeps hidden.
  if (!tool || options.mayUse?.(tool) === false)
    return deny("UNKNOWN_TOOL", "No such tool is exposed. Call only the tools that are listed.");
  if (!isObject(given))
    return deny("INVALID_ARGUMENTS", "The arguments are not a valid JSON object. Send them again as one.");
  const args = (await options.normalize?.(tool, given)) ?? given;
  const problem = tool.check(args);
  if (problem) return deny("INVALID_ARGUMENTS", `Invalid arguments for ${tool.name}: ${problem}.`);
  const decision = evaluatePolicy(services.policy, tool, args);
  return decision.kind === "allow" ? { kind: "allow", tool, args } : decision;
}

/** The gate, which every call passes, from `tool_call` and from a turn alike. A refusal is audited. */
export async function authorizeCall(
  services: Services,
  name: string,
  args: unknown,
  options: GateOptions,
): Promise<GateDecision> {
  const decision = await decide(services, await raceAbort(options.signal, services.registry.find(name)), args, options);
  if (decision.kind === "deny") {
    // What cannot be a tool's name is the caller's free text, which the audit log never holds.
    const tool = isToolName(name) ? name : undefined;
    auditOrDefer(services.store, { ...options.origin, event: "tool.denied", tool, reason: decision.code });
  }
  return decision;
}
