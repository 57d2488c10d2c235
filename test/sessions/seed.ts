import { appendMessage } from "../../src/store/messages.ts";
import { createSession } from "../../src/store/sessions.ts";

/** Stores a session with these messages, of which a string is a prompt. Returns its id and those of its messages. */
export function seedSession(store, ...messages) {
  const { id } = createSession(store, { agent: "main", source: "cli", title: "Seeded" });
  const drafts = messages.map((message) => (typeof message === "string" ? { role: "user", text: message } : message));
  return { id, messageIds: drafts.map((draft) => appendMessage(store, id, 1, draft)) };
}
