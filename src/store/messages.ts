import { now } from "../base/async.ts";
import { type Attachment, type Image, readAttachments, writeAttachments } from "./attachments.ts";
import type { Store } from "./database.ts";
import { advanceHead } from "./sessions.ts";

/** `metadata` is whatever the provider needs to see again, such as a reasoning signature. */
export type Part = { metadata?: Record<string, Record<string, unknown>> } & (
  | { type: "text" | "reasoning"; text: string }
  | { type: "call"; id: string; name: string; input: string }
);

export type MessageDraft =
  | { role: "user"; text: string; attachments?: Attachment[] }
  /** `parts` is the step as `model` sent it, kept when there is more to it than `text`. */
  | { role: "assistant"; text: string; model?: string; parts?: Part[] }
  | { role: "tool"; text: string; callId: string; name: string; isError: boolean; images?: Image[]; ran: boolean };

export type AssistantDraft = Extract<MessageDraft, { role: "assistant" }>;

export type Message = MessageDraft & { id: number; parentId: number | null; turnId: number; createdAt: number };

/** A message as clients see it. */
export type TranscriptRow = { id: string; role: string; content: string; timestamp: number };

type Stored = Pick<Message, "id" | "parentId" | "turnId" | "createdAt" | "role" | "text"> & {
  detail: string | null;
  hasAttachments?: number;
};

const COLUMNS = "id, parent_id AS parentId, turn_id AS turnId, created_at AS createdAt, role, text, detail";
const SELECT_WITH_FILES = `SELECT ${COLUMNS},
  EXISTS (SELECT 1 FROM attachments WHERE message_id = id) AS hasAttachments FROM messages`;

function decode(store: Store, { detail, hasAttachments, ...message }: Stored): Message {
  return Object.assign(
    message,
    detail && JSON.parse(detail),
    hasAttachments && { attachments: readAttachments(store, message.id) },
  );
}

export const formatMessageId = (id: number): string => `msg_${id}`;

export function getToolCalls(message: MessageDraft): Extract<Part, { type: "call" }>[] {
  return message.role === "assistant" ? (message.parts ?? []).filter((part) => part.type === "call") : [];
}

/** Clients see prompts and answers, but no tool's result and no step that only calls tools. */
function isShown(message: MessageDraft): boolean {
  return message.role !== "tool" && (getToolCalls(message).length === 0 || message.text.trim() !== "");
}

/** Adds a message after the session's head and makes it the head. */
export function appendMessage(store: Store, sessionId: string, turnId: number, draft: MessageDraft): number {
  const { role, text, attachments = [], ...detail }: MessageDraft & { attachments?: Attachment[] } = draft;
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
  writeAttachments(store, sessionId, id, attachments);
  advanceHead(store, sessionId, id, isShown(draft));
  return id;
}

/** The branch that ends at `head`, newest first. Each message is read only when it is consumed. */
export function* readBranch(store: Store, head: number | null): Generator<Message> {
  for (let id = head; id !== null; ) {
    const stored = store.get<Stored>(`${SELECT_WITH_FILES} WHERE id = ?`, id);
    if (!stored) return;
    yield decode(store, stored);
    id = stored.parentId;
  }
}

/** The messages of every branch, oldest first. */
export function readAllMessages(store: Store, sessionId: string): Message[] {
  const select = `${SELECT_WITH_FILES} WHERE session_id = ? ORDER BY id`;
  return store.all<Stored>(select, sessionId).map((stored) => decode(store, stored));
}

/** Returns what a client sees of a message, which is nothing if it is only tool traffic. */
export function toTranscriptRow(message: Message): TranscriptRow | undefined {
  if (!isShown(message)) return undefined;
  return { id: formatMessageId(message.id), role: message.role, content: message.text, timestamp: message.createdAt };
}

/** Reads what a client sees of one message, without loading its attached files. */
export function readTranscriptRow(store: Store, id: number): TranscriptRow | undefined {
  const stored = store.get<Stored>(`SELECT ${COLUMNS} FROM messages WHERE id = ? AND role != 'tool'`, id);
  return stored && toTranscriptRow(decode(store, stored));
}
