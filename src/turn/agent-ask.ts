import * as v from "valibot";
import { fitJson } from "../base/clip.ts";
import type { JsonObject } from "../base/json.ts";
import { strictObject, text } from "../base/validation.ts";
import type { Config } from "../config/schema.ts";
import { createAnswerMark } from "../sessions/transcript.ts";
import { type BuiltInContext, type BuiltInTool, defineBuiltIn, withDescription } from "../tools/built-in.ts";
import { createErrorResult } from "../tools/result.ts";
import type { ToolResult, TurnOrder } from "../tools/tool.ts";
import { RequestRefused } from "./active-requests.ts";

export const AGENT_ASK = "agent_ask";

const MAX_AGENTS = 8;

function createInputSchema(config: Config) {
  const names = Object.keys(config.agents).filter((name) => config.agents[name]?.model);
  const agents = v.pipe(
    v.array(
      v.picklist(names, `must be one of the agents that have a model: ${names.join(", ") || "none has"}`),
      "must be a list of agents' names",
    ),
    v.minLength(1, "must name at least one agent"),
    v.maxLength(MAX_AGENTS, `must name at most ${MAX_AGENTS} agents`),
    v.check((given) => new Set(given).size === given.length, "must name each agent once"),
  );
  return strictObject({
    prompt: withDescription(text, "What to ask. The agents see none of your conversation, so say all that they need."),
    agents: v.nullish(withDescription(agents, 'Whom to ask, all at once. The default is ["main"].')),
    files: v.nullish(
      withDescription(
        v.array(text, "must be a list of paths"),
        "Shared files or folders that the agents get whole. Name them here instead of pasting their text into the prompt.",
      ),
    ),
    session_id: v.nullish(
      withDescription(text, "A session to continue, with the agent that it has. Omit agents then."),
    ),
  });
}

async function askAgents(
  order: TurnOrder,
  { runTurns, services, resultBytes }: BuiltInContext,
): Promise<string | ToolResult> {
  if (!runTurns) throw new Error("Only a client may start turns.");
  try {
    const answers = (await runTurns(order)).map(({ storeError: _, ...answer }) => answer);
    return fitJson({ answers }, resultBytes, createAnswerMark(services.config));
  } catch (error) {
    // An unknown session is a bad argument, and so a protocol error.
    if (error instanceof RequestRefused && error.code !== "UNKNOWN_SESSION")
      return createErrorResult(error.code, error.message);
    throw error;
  }
}

/** The tool that asks several agents at once. Its schema lists the configured agents, so it is made from the config. */
export function defineAgentAsk(config: Config): BuiltInTool {
  const tool = defineBuiltIn({
    name: AGENT_ASK,
    description:
      "Ask up to eight of the owner's agents the same question at once, each in a session of its own. " +
      "Returns {answers: [{agent, model, session_id, text, assistant_msg_id, failed}]} in the order asked. " +
      "To follow up with one of them, pass its session_id.",
    usage:
      "Get a second opinion or a review from up to 8 agents at once. files attaches shared files or folders whole, so do not paste them. session_id follows up with one agent.",
    capability: "reply",
    readOnly: false,
    preapproved: true,
    input: createInputSchema(config),
    async execute({ prompt, agents, files: paths, session_id }, context) {
      const attached = paths?.length
        ? await (await import("../files/attach.ts")).attachFiles({ files: paths }, context)
        : undefined;
      return askAgents(
        { prompt, attachments: attached?.attachments, agents: agents ?? ["main"], sessionId: session_id ?? undefined },
        context,
      );
    },
  });
  const checkSchema = tool.check;
  const check = (args: JsonObject): string | undefined =>
    checkSchema(args) ??
    (args.agents && args.session_id ? "a session keeps its agent, so omit agents or session_id" : undefined);
  return Object.assign(tool, { check, startsTurns: true as const });
}
