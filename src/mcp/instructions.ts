import { isObject, type JsonObject } from "../base/json.ts";
import type { BuiltInTool } from "../tools/built-in.ts";
import { TOOL_GROUPS } from "../tools/tool-groups.ts";
import { appendArgumentValues, type Exposure, filterExposed, isExposed, joinLines } from "./exposure.ts";

// A calling model reads these texts. Some clients show it only the tools, and others show it only the instructions
// until it looks a tool up. So the instructions say when to come here, and the descriptions say how to call.

const OWNER_TOOLS = "The owner has added tools of their own. tools_list describes them.";

/** When to reach for each kind of built-in tool. */
const OCCASIONS: [occasion: string, names: string[]][] = [
  ["To ask a named model, several at once, or about files", ["agent_ask"]],
  [
    "Before you guess or ask the user about a past decision or preference",
    ["memory_search", "memory_browse", "memory_get"],
  ],
  ["When the user settles or corrects something that later conversations need", ["memory_append"]],
  ["To find or reread an earlier consultation", ["session_search", "session_read"]],
  ["To look into the shared folders", TOOL_GROUPS.files],
];

function listOccasions(exposure: Exposure): string[] {
  return OCCASIONS.flatMap(([occasion, names]) => {
    const exposed = filterExposed(exposure, names);
    return exposed.length > 0 ? `- ${occasion}: ${exposed.join(", ")}` : [];
  });
}

const describeWaiting = (seconds: number): string =>
  `After ${seconds} s an unfinished answer returns with pending: true while its turn goes on. Do not ask again: collect it with session_get.`;

export function buildInstructions(exposure: Exposure): string {
  const { builtIns, hasOwnerTools, waitSeconds } = exposure;
  const text = joinLines(
    "Consult another model for a second opinion, a review or a check of a plan. It sees nothing of your conversation, so put what it needs in the prompt.",
    "Start a session with prompt_send {prompt}. Add the returned session_id to continue it, even later or from another client. prompt_cancel stops a running turn. After a timeout or a lost id, use sessions_list and session_get.",
    waitSeconds > 0 && describeWaiting(waitSeconds),
    builtIns.length > 0 && "Run these with tool_call {name, arguments}:",
    ...listOccasions(exposure),
    hasOwnerTools && `${OWNER_TOOLS} Run them with tool_call.`,
  );
  return appendArgumentValues(text, exposure);
}

/** Returns the type to show after an argument's name. Most arguments are strings, so that goes without saying. */
function formatType(schema: unknown): string {
  if (!isObject(schema) || schema.type === undefined || schema.type === "string") return "";
  return schema.type === "array" && isObject(schema.items)
    ? `: ${schema.items.type ?? "string"}[]`
    : `: ${schema.type}`;
}

/** For example `memory_search {query, scope?, limit?: integer}`. */
function formatSignature({ name, inputSchema }: BuiltInTool): string {
  const { properties = {}, required = [] } = inputSchema as { properties?: JsonObject; required?: string[] };
  const parameters = Object.entries(properties).map(
    ([key, schema]) => `${key}${required.includes(key) ? "" : "?"}${formatType(schema)}`,
  );
  return `${name} {${parameters.join(", ")}}`;
}

/** What this connection adds to the fixed description of one of the six tools. */
export function describeOnConnection(name: string, exposure: Exposure): string {
  const { config, builtIns, hasOwnerTools, waitSeconds } = exposure;
  if (name === "tool_call") {
    return joinLines(
      ...builtIns.map((tool) => `- ${formatSignature(tool)}: ${tool.usage}`),
      hasOwnerTools ? OWNER_TOOLS : builtIns.length === 0 && "The owner has exposed none so far.",
    );
  }
  if (name === "prompt_send") {
    const model = config.agents.main?.model?.slice(0, 200);
    return joinLines(
      model ? `A new session uses the model ${model}.` : "The owner has not chosen a model for new sessions yet.",
      isExposed(exposure, "agent_ask") &&
        "To choose the model, ask several or attach files, run agent_ask with tool_call.",
      waitSeconds > 0 && describeWaiting(waitSeconds),
    );
  }
  if (name === "session_get" && waitSeconds > 0)
    return `It waits up to ${waitSeconds} s for a running turn. If it returns one row with the id "pending", call it again.`;
  return "";
}
