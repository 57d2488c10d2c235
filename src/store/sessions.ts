import { now } from "./clock.ts";
import type { Store } from "./database.ts";

export type Session = {
  id: string;
  title: string;
  agent: string;
  source: string;
  /** The last message of the active branch. */
  head: number | null;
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
  return store.get<Session>(
    "INSERT INTO sessions (id, title, agent, source, created_at, updated_at) VALUES (?1, ?2, ?3, ?4, ?5, ?5) RETURNING *",
    id,
    title,
    agent,
    source,
    now(),
  ) as Session;
}

export function findSession(store: Store, id: string): Session | undefined {
  return store.get<Session>("SELECT * FROM sessions WHERE id = ?", id);
}

/** Most recently updated first. */
export function listSessions(store: Store, limit: number): Session[] {
  return store.all<Session>("SELECT * FROM sessions ORDER BY updated_at DESC LIMIT ?", limit);
}

export function moveHead(store: Store, id: string, head: number): void {
  store.run("UPDATE sessions SET head = ?, updated_at = ? WHERE id = ?", head, now(), id);
}

/** Takes the session's messages, turns and transitions with it. Its audit records stay. */
export function deleteSession(store: Store, id: string): void {
  store.run("DELETE FROM sessions WHERE id = ?", id);
}
