import { now } from "./clock.ts";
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

/** The opening of a prompt, on one line. */
export function deriveTitle(prompt: string): string {
  const letters = [
    ...prompt
      .trimStart()
      .slice(0, 1000)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim(),
  ];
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
  return store.get<Session>("SELECT * FROM sessions WHERE id = ?", id);
}

/** Most recently updated first. */
export function listSessions(store: Store, limit: number): Session[] {
  return store.all<Session>("SELECT * FROM sessions ORDER BY updated_at DESC LIMIT ?", limit);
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

/** Deletes the session with its messages, turns and transitions. Its audit records stay. */
export function deleteSession(store: Store, id: string): void {
  store.run("DELETE FROM sessions WHERE id = ?", id);
}
