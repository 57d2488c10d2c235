import * as v from "valibot";
import { strictObject, text } from "../../base/validation.ts";
import type { Config } from "../../config/schema.ts";
import { type BuiltInTool, defineBuiltIn, optionalArgument, withDescription } from "../../tools/built-in.ts";
import { AGENT_ASK } from "../../tools/tool.ts";

const MAX_AGENTS = 8;
const MAX_FILES = 500;

const oneToEight = <Item extends v.GenericSchema<string>>(item: Item, noun: string) =>
  v.pipe(
    v.array(item, `must be a list of ${noun}s`),
    v.minLength(1, `must name at least one ${noun}`),
    v.maxLength(MAX_AGENTS, `must name at most ${MAX_AGENTS} ${noun}s`),
    v.check((given) => new Set(given).size === given.length, `must name each ${noun} once`),
  );

function createInputSchema(config: Config) {
  const names = Object.keys(config.agents).filter((name) => config.agents[name]?.model);
  const agent = v.picklist(names, `must be one of the agents that have a model: ${names.join(", ") || "none has"}`);
  return strictObject({
    prompt: withDescription(text, "What to ask. The agents see none of your conversation, so say all that they need."),
    agents: optionalArgument(oneToEight(agent, "agent"), 'Whom to ask, all at once. The default is ["main"].'),
    diff: optionalArgument(
      text,
      'Attaches the changes since this revision, uncommitted ones too: "main" for a branch, "HEAD" for uncommitted work.',
    ),
    files: optionalArgument(
      v.pipe(
        v.array(text, "must be a list of paths"),
        v.maxLength(MAX_FILES, `must have at most ${MAX_FILES} entries; name folders or globs instead`),
      ),
      "Shared files, folders, globs or images that the agents get whole. Name them instead of pasting their text.",
    ),
    project: optionalArgument(text, "A shared folder whose repository stands in for your own project in this call."),
    session_id: optionalArgument(text, "A session to continue, with the agent that it has. Omit agents then."),
    session_ids: optionalArgument(
      oneToEight(text, "session"),
      "Several sessions to continue at once. Omit agents then.",
    ),
    compare: optionalArgument(
      v.boolean("must be true or false"),
      "With session_ids, shows each agent the others' latest answers.",
    ),
  });
}

export type AskArguments = v.InferOutput<ReturnType<typeof createInputSchema>>;

function findConflict({ agents, session_id, session_ids, compare }: AskArguments): string | undefined {
  if ([agents, session_id, session_ids].filter(Boolean).length > 1)
    return "a session keeps its agent, so omit agents or session_id, and give session_ids alone";
  return compare && (session_ids?.length ?? 0) < 2 ? "compare needs two or more session_ids" : undefined;
}

/** What the gate and `tools_list` know of `agent_ask`. Its schema lists the agents, so it is made from the config. */
export function defineAgentAsk(config: Config): BuiltInTool {
  const hasDiff = config.mcp_server.exposed_tools.includes("git_diff");
  return defineBuiltIn({
    name: AGENT_ASK,
    description:
      "Ask up to eight of the owner's agents the same question at once, each in a session of its own. " +
      "Returns {answers: [{agent, model, session_id, text, assistant_msg_id, failed, usage}]} in the order asked, " +
      "and says what was skipped, held back or redacted. To follow up, pass their session_ids.",
    usage: [
      "Ask up to 8 agents at once for an opinion or a review.",
      hasDiff && 'diff is a base revision: "main" attaches your branch\'s changes, "HEAD" only uncommitted ones.',
      "files attaches paths, globs and images, so do not paste them. project is another shared repository's path.",
      "session_ids follows up, and compare shows the agents each other's answers.",
    ]
      .filter(Boolean)
      .join(" "),
    capability: "reply",
    readOnly: false,
    preapproved: true,
    input: createInputSchema(config),
    checkCombination: findConflict,
    execute() {
      throw new Error("Only tool_call may start turns, with askAgents in runtime.ts.");
    },
  });
}
