import { now } from "./clock.ts";
import type { Store } from "./database.ts";
import { moveHead } from "./sessions.ts";

/** `metadata` is whatever the provider needs to see again, such as a reasoning signature. */
export type Part = { metadata?: Record<string, Record<string, unknown>> } & (
  | { type: "text" | "reasoning"; text: string }
  | { type: "call"; id: string; name: string; input: string }
);

export type Image = { data: string; mimeType: string };

export type MessageDraft =
  /** `files` is the text of the attached files, which the model gets ahead of the prompt and clients never see. */
  | { role: "user"; text: string; files?: string }
  /** `parts` is the step as `model` sent it, kept when there is more to it than `text`. */
  | { role: "assistant"; text: string; model?: string; parts?: Part[] }
  | { role: "tool"; text: string; callId: string; name: string; isError: boolean; images?: Image[]; ran: boolean };

export type AssistantDraft = Extract<MessageDraft, { role: "assistant" }>;

export type Message = MessageDraft & { id: number; parentId: number | null; turnId: number; createdAt: number };

/** A message as clients see it. */
export type TranscriptRow = { id: string; role: string; content: string; timestamp: number };

type Stored = Pick<Message, "id" | "parentId" | "turnId" | "createdAt" | "role" | "text"> & { detail: string | null };

const COLUMNS = "id, parent_id AS parentId, turn_id AS turnId, created_at AS createdAt, role, text, detail";

const decode = ({ detail, ...message }: Stored): Message => Object.assign(message, detail && JSON.parse(detail));

export const formatMessageId = (id: number): string => `msg_${id}`;

export function getToolCalls(message: MessageDraft): Extract<Part, { type: "call" }>[] {
  return message.role === "assistant" ? (message.parts ?? []).filter((part) => part.type === "call") : [];
}

/** Adds a message after the session's head and makes it the head. */
export function appendMessage(
  store: Store,
  sessionId: string,
  turnId: number,
  { role, text, ...detail }: MessageDraft,
): number {
  const json = JSON.stringify(detail);
  const { id } = store.run(
    `INSERT INTO messages (session_id, parent_id, turn_id, role, text, detail, created_at)
     VALUES (?1, (SELECT head FROM sessions WHERE id = ?1), ?2, ?3, ?4, ?5, ?6)`,
    sessionId,
    turnId,
    role,
    text.toWellFormed(),
    json === "{}" ? null : json,
    now(),
  );
  moveHead(store, sessionId, id);
  return id;
}

/** The branch that ends at `head`, newest first. It is read as it is consumed, so a long session costs nothing extra. */
export function* readBranch(store: Store, head: number | null): Generator<Message> {
  for (let id = head; id !== null; ) {
    const stored = store.get<Stored>(`SELECT ${COLUMNS} FROM messages WHERE id = ?`, id);
    if (!stored) return;
    yield decode(stored);
    id = stored.parentId;
  }
}

/** The branch that ends at `head` from the message `first` on, oldest first. A child's id is above its parent's. */
export function* readBranchFrom(store: Store, head: number | null, first: number): Generator<Message> {
  const ids = store.all<{ id: number }>(
    `WITH RECURSIVE path (id) AS (SELECT ?1 UNION ALL SELECT parent_id FROM messages JOIN path USING (id) WHERE id > ?2)
     SELECT id FROM path WHERE id >= ?2 ORDER BY id`,
    head,
    first,
  );
  for (const { id } of ids) yield* readBranch(store, id).take(1);
}

/** The messages of every branch, oldest first. */
export function readAllMessages(store: Store, sessionId: string): Message[] {
  return store.all<Stored>(`SELECT ${COLUMNS} FROM messages WHERE session_id = ? ORDER BY id`, sessionId).map(decode);
}

/** What a client sees of a message: nothing, if it is only tool traffic. */
export function toTranscriptRow(message: Message): TranscriptRow | undefined {
  if (message.role === "tool" || (getToolCalls(message).length > 0 && !message.text.trim())) return undefined;
  return { id: formatMessageId(message.id), role: message.role, content: message.text, timestamp: message.createdAt };
}

/** The rows of the branch that ends at `head`, newest first. */
export function* readTranscript(store: Store, head: number | null): Generator<TranscriptRow> {
  for (const message of readBranch(store, head)) {
    const row = toTranscriptRow(message);
    if (row) yield row;
  }
}
