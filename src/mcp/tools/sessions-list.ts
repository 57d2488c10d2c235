import { strictObject } from "../../base/validation.ts";
import { listSessions } from "../../store/sessions.ts";
import { defineMcpTool, type McpTool, READER_HINTS, toJsonResult } from "./definition.ts";

const MAX_SESSIONS = 100;

export const sessionsList: McpTool = defineMcpTool({
  name: "sessions_list",
  description:
    "List up to 100 sessions as {id, title, updated_at}, most recently updated first. Use it to find a session to read or continue.",
  input: strictObject({}),
  annotations: READER_HINTS,
  async handle(_, { services: { store }, caller }) {
    const sessions = await store.read(() => listSessions(store, MAX_SESSIONS));
    return toJsonResult(
      sessions.map(({ id, title, updated_at }) => ({ id, title, updated_at })),
      caller,
    );
  },
});
