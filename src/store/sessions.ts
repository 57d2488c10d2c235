import { now } from "../base/async.ts";
import { redactTokens } from "../base/log.ts";
import type { Store } from "./database.ts";

export type Session = {
  id: string;
  title: string;
  agent: string;
  source: string;
  /** The last message of the active branch. */
  head: number | null;
  /** The project that it began in, and that project's folder if it has one. */
  project: string | null;
  project_folder: string | null;
  created_at: number;
  updated_at: number;
};

const TITLE_LENGTH = 80;

/** The opening of a prompt, on one line. It is redacted before it is cut, as cutting first could leave half of a token. */
export function deriveTitle(prompt: string): string {
  const opening = redactTokens(prompt.toWellFormed()).trimStart().slice(0, 1000);
  const letters = [...opening.replace(/[\s\p{Cc}]+/gu, " ").trim()];
  return letters.length > TITLE_LENGTH ? `${letters.slice(0, TITLE_LENGTH - 1).join("")}…` : letters.join("");
}

/** A session with an empty title takes one from its first prompt. */
export function createSession(
  store: Store,
  { agent, source, title = "" }: { agent: string; source: string; title?: string },
): Session {
  const id = `mcp_${crypto.randomUUID().replaceAll("-", "")}`;
  const session = store.get<Session>(
    "INSERT INTO sessions (id, title, agent, source, created_at, updated_at) VALUES (?1, ?2, ?3, ?4, ?5, ?5) RETURNING *",
    id,
    title,
    agent,
    source,
    now(),
  ) as Session;
  store.run("INSERT INTO active_branches (session_id, row_count, gaps) VALUES (?, 0, '[]')", id);
  return session;
}

/** A session keeps the project that it began in, so this changes only one that has none. */
export function adoptProject(store: Store, id: string, { name, folder }: { name: string; folder?: string }): void {
  store.run("UPDATE sessions SET project = ?, project_folder = ? WHERE id = ? AND project IS NULL", name, folder, id);
}

export function findSession(store: Store, id: string): Session | undefined {
  return store.get<Session>("SELECT * FROM sessions WHERE id = ? AND deleted IS NULL", id);
}

/** Most recently updated first. */
export function listSessions(store: Store, limit: number): Session[] {
  return store.all<Session>("SELECT * FROM sessions WHERE deleted IS NULL ORDER BY updated_at DESC LIMIT ?", limit);
}

function setHead(store: Store, id: string, head: number): void {
  store.run("UPDATE sessions SET head = ?, updated_at = ? WHERE id = ?", head, now(), id);
}

/** Extends the active branch by a new message. `isShown` says whether clients see that message. */
export function advanceHead(store: Store, id: string, head: number, isShown: boolean): void {
  setHead(store, id, head);
  if (isShown) store.run("UPDATE active_branches SET row_count = row_count + 1 WHERE session_id = ?", id);
}

/** Makes any of the session's messages the end of its active branch. */
export function moveHead(store: Store, id: string, head: number): void {
  setHead(store, id, head);
  store.run("DELETE FROM active_branches WHERE session_id = ?", id);
}

/**
 * Starts a deletion. From here on no reader finds the session, so a kill during the erasing cannot leave half of it in
 * view. Its row stays, without its title or project, as the reminder that the erasing is not finished.
 */
export function hideSession(store: Store, id: string): void {
  store.run("UPDATE sessions SET deleted = 1, title = '', project = NULL, project_folder = NULL WHERE id = ?", id);
}

/** The ids of the sessions that were deleted and are not yet erased. */
export function listHiddenSessions(store: Store): string[] {
  return store.all<{ id: string }>("SELECT id FROM sessions WHERE deleted").map(({ id }) => id);
}

/** Erases one of a session's messages, turns or summaries. Returns false if it has none left. */
export function eraseSessionRow(store: Store, id: string): boolean {
  return ["messages", "turns", "summaries"].some(
    (table) =>
      store.run(`DELETE FROM ${table} WHERE id = (SELECT id FROM ${table} WHERE session_id = ? LIMIT 1)`, id).changes >
      0,
  );
}

/** Deletes the session and all that it still holds, in one step. Its audit records stay. */
export function deleteSession(store: Store, id: string): void {
  store.run("DELETE FROM sessions WHERE id = ?", id);
}
