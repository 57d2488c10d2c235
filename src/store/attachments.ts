import type { Store } from "./database.ts";

export type Image = { data: string; mimeType: string };

/** Where an attachment comes from. One that the server wrote itself, such as a notice, has none of these. */
export type AttachmentSource = {
  /** The real path of an attached file. */
  path?: string;
  /** What the file was like when it was read, by which a later turn can tell whether it has changed. */
  version?: string;
  /** The files that an attached diff changes. */
  changedFiles?: string[];
};

/** Something that the model gets ahead of a prompt, and that clients never see. A text ends in a blank line. */
export type Attachment = AttachmentSource & ({ type: "text"; text: string } | ({ type: "image" } & Image));

/** One request gives the same attachments to up to eight sessions, and each is hashed once. */
const digests = new WeakMap<Attachment, Buffer>();

function toPart(attachment: Attachment): { content: string; digest: Buffer; detail: string } {
  const content = attachment.type === "text" ? attachment.text : attachment.data;
  const digest = digests.getOrInsertComputed(attachment, () => Bun.CryptoHasher.hash("sha256", content));
  return { content, digest, detail: JSON.stringify({ ...attachment, text: undefined, data: undefined }) };
}

/**
 * Stores each content once, and each list of attachments once, however many messages hold it. So a further agent costs
 * one row, even for hundreds of small files. Triggers erase both with the last message that holds them.
 */
export function writeAttachments(store: Store, sessionId: string, messageId: number, attachments: Attachment[]): void {
  if (attachments.length === 0) return;
  const parts = attachments.map(toPart);
  const list = Bun.CryptoHasher.hash("sha256", parts.map(({ digest, detail }) => digest.toHex() + detail).join());
  store.run("INSERT INTO attachments VALUES (?, ?, ?)", messageId, sessionId, list);
  if (store.get("SELECT 1 FROM attachment_parts WHERE list = ?", list)) return;
  for (const [position, { content, digest, detail }] of parts.entries()) {
    const { id } =
      store.get<{ id: number }>("SELECT id FROM contents WHERE digest = ?", digest) ??
      store.run("INSERT INTO contents (digest, content) VALUES (?, ?)", digest, content.toWellFormed());
    store.run("INSERT INTO attachment_parts VALUES (?, ?, ?, ?)", list, position, id, detail);
  }
}

const PARTS = "attachments JOIN attachment_parts USING (list)";

export function readAttachments(store: Store, messageId: number): Attachment[] {
  const rows = store.all<{ detail: string; content: string }>(
    `SELECT detail, content FROM ${PARTS} JOIN contents ON id = content_id WHERE message_id = ? ORDER BY position`,
    messageId,
  );
  return rows.map(({ detail, content }) => {
    const attachment = JSON.parse(detail);
    return { ...attachment, [attachment.type === "text" ? "text" : "data"]: content };
  });
}

/** Says where a message's attachments come from, without loading their content. */
export function readAttachmentSources(store: Store, messageId: number): AttachmentSource[] {
  const select = `SELECT detail FROM ${PARTS} WHERE message_id = ? ORDER BY position`;
  return store.all<{ detail: string }>(select, messageId).map(({ detail }) => JSON.parse(detail));
}

/** The session's prompts that have attachments, on any branch, oldest first. */
export function listPromptsWithAttachments(store: Store, sessionId: string): { id: number; turnId: number }[] {
  return store.all(
    `SELECT id, turn_id AS turnId FROM attachments JOIN messages ON id = message_id
     WHERE attachments.session_id = ? ORDER BY id`,
    sessionId,
  );
}

/** The attachments as one text, in which an image is only named. */
export const joinAttachments = (attachments: Attachment[] = []): string =>
  attachments.map((each) => (each.type === "text" ? each.text : `[the image ${each.path}]\n\n`)).join("");
