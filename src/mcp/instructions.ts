import { byteLength } from "../base/clip.ts";
import { isObject, type JsonObject } from "../base/json.ts";
import { countReadableNotes, PINNED_HEADING, readPinnedNotes } from "../memory/pinned.ts";
import { GLOBAL_SCOPE } from "../memory/scopes.ts";
import type { Project } from "../policy/authority.ts";
import type { Store } from "../store/database.ts";
import { StoreError } from "../store/errors.ts";
import type { BuiltInTool } from "../tools/built-in.ts";
import { TOOL_GROUPS } from "../tools/tool.ts";
import {
  describeProject,
  type Exposure,
  filterExposed,
  isExposed,
  joinLines,
  listAgentsAndFolders,
  MAX_TEXT_BYTES,
} from "./exposure.ts";

// A calling model reads these texts. Some clients show it only the tools, and others show it only the instructions
// until it looks a tool up. So the instructions say when to come here, and the descriptions say how to call.

/** It is `unknown` while the client's roots could still name one, and then only the global notes are given. */
type ProjectAtHandshake = Project | undefined | "unknown";

const OWNER_TOOLS = "The owner has added tools of their own. tools_list describes them.";

/** When to reach for each kind of built-in tool. */
const WHEN_TO_USE: [when: string, names: string[]][] = [
  ["To ask named models, or about files", ["agent_ask"]],
  ["Before you guess at a past decision or preference", ["memory_search", "memory_browse", "memory_get"]],
  ["When the user settles or corrects something lasting", ["memory_append"]],
  ["To find an earlier consultation", ["session_search", "session_read"]],
  ["To look into the shared folders", [...TOOL_GROUPS.files, "git_diff"]],
];

/** A connection that lies in no repository must name one, or its first review would fail. */
function describeReview(project: ProjectAtHandshake): string {
  const where = project === "unknown" || project?.folder ? "" : ', project: "/path/of/repository"';
  return `- To have a branch reviewed: agent_ask {prompt, agents: [...], diff: "main"${where}}, where diff is its base branch`;
}

const describeWaiting = (seconds: number): string =>
  `After ${seconds} s an unfinished answer returns with pending: true while its turn goes on. Do not ask again: collect it with session_get.`;

/** Codex may show only the first 512 characters, so the first line says all that the server is for. */
function describeServer(exposure: Exposure, project: ProjectAtHandshake): string {
  const { builtIns, allowed, hasOwnerTools, waitSeconds } = exposure;
  const hasMemory = isExposed(exposure, ...TOOL_GROUPS.memory);
  return joinLines(
    `Consult other models for a second opinion, a review or a check of a plan${hasMemory ? ", and share a memory with the user's other clients" : ""}. A model sees nothing of your conversation, so put what it needs in the prompt.`,
    "prompt_send {prompt} starts a session; add the returned session_id to continue it, even from another client. prompt_cancel stops a turn. After a timeout, use sessions_list and session_get.",
    waitSeconds > 0 && describeWaiting(waitSeconds),
    builtIns.length > 0 && "Run these with tool_call {name, arguments}:",
    allowed.includes("agent_ask") && allowed.includes("git_diff") && describeReview(project),
    ...WHEN_TO_USE.map(([when, names]) => {
      const exposed = filterExposed(exposure, names);
      return exposed.length > 0 && `- ${when}: ${exposed.join(", ")}`;
    }),
    hasOwnerTools && `${OWNER_TOOLS} Run them with tool_call.`,
    describeProject(exposure),
  );
}

/** How many notes the connection reads, and as many pinned ones as fit in `bytes`. Call it inside a read. */
function describeNotes(store: Store, project: ProjectAtHandshake, bytes: number): string {
  const scope = project === "unknown" ? { name: GLOBAL_SCOPE } : project;
  const count = `Notes that you can read: ${countReadableNotes(store, scope)}${project === "unknown" ? ", and your project's" : ""}.`;
  const pinned = readPinnedNotes(store, scope, bytes - byteLength(joinLines(count, PINNED_HEADING)));
  return joinLines(count, pinned.length > 0 && [PINNED_HEADING, ...pinned].join("\n- "));
}

/** The handshake's `instructions`. */
export async function buildInstructions(
  exposure: Exposure,
  store: Store,
  project: ProjectAtHandshake,
): Promise<string> {
  const start = describeServer(exposure, project);
  const room = MAX_TEXT_BYTES - byteLength(start) - "\n\n".length;
  // The agents and folders keep up to half of the room. They also stand in tool_call's schema, and the notes do not.
  const noteBytes = room - byteLength(listAgentsAndFolders(exposure, room / 2));
  let notes = "";
  try {
    if (exposure.allowed.includes("memory_search"))
      notes = await store.read(() => describeNotes(store, project, noteBytes));
  } catch (error) {
    // The first call that needs the store will say what is wrong with it, which a failed handshake could not.
    if (!(error instanceof StoreError)) throw error;
  }
  return joinLines(start, listAgentsAndFolders(exposure, room - byteLength(notes)), notes);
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
