import { type Image, joinAttachments } from "../../../store/attachments.ts";
import { formatMessageId, getToolCalls, type Message } from "../../../store/messages.ts";
import type { Session } from "../../../store/sessions.ts";
import { toOneLine } from "../../output.ts";

type Summary = Omit<Session, "head" | "project" | "project_folder"> & { head: string | null };

/** Scripts rely on this shape, so it is kept separate from the stored one, which may change. */
type Exported = {
  id: string;
  parent_id: string | null;
  active: boolean;
  role: string;
  content: string;
  timestamp: number;
  /** The attached files, as the model got them. */
  files?: string;
  images?: (Image & { path?: string })[];
  reasoning?: string;
  tool_calls?: { id: string; name: string; arguments: string }[];
  tool_result?: { call_id: string; name: string; is_error: boolean; images: Image[] };
};

type Export = Summary & { messages: Exported[] };

const formatOptionalId = (id: number | null): string | null => (id === null ? null : formatMessageId(id));

export function toSummary({ id, title, agent, source, head, created_at, updated_at }: Session): Summary {
  return { id, title, agent, source, head: formatOptionalId(head), created_at, updated_at };
}

/** The last message of each branch but the active one. */
export function otherTips(messages: Message[], head: number | null): string[] {
  const taken = new Set([head, ...messages.map(({ parentId }) => parentId)]);
  return messages.filter(({ id }) => !taken.has(id)).map(({ id }) => formatMessageId(id));
}

function getDetails(message: Message): Partial<Exported> {
  if (message.role === "user") {
    const attached = (message.attachments ?? []).filter((attachment) => attachment.type === "image");
    const images = attached.map(({ path, mimeType, data }) => ({ path, mimeType, data }));
    return { files: joinAttachments(message.attachments) || undefined, images: images.length > 0 ? images : undefined };
  }
  if (message.role === "tool") {
    const { callId, name, isError, images = [] } = message;
    return { tool_result: { call_id: callId, name, is_error: isError, images } };
  }
  const calls = getToolCalls(message).map(({ id, name, input }) => ({ id, name, arguments: input }));
  const reasoning = (message.parts ?? []).map((part) => (part.type === "reasoning" ? part.text : "")).join("");
  return { reasoning: reasoning || undefined, tool_calls: calls.length > 0 ? calls : undefined };
}

/** `messages` are those of every branch, oldest first, so that each comes after its parent. */
export function toExport(session: Session, messages: Message[]): Export {
  const active = new Set([session.head]);
  for (const { id, parentId } of messages.toReversed()) if (active.has(id)) active.add(parentId);
  return {
    ...toSummary(session),
    messages: messages.map((message) => ({
      id: formatMessageId(message.id),
      parent_id: formatOptionalId(message.parentId),
      active: active.has(message.id),
      role: message.role,
      content: message.text,
      timestamp: message.createdAt,
      ...getDetails(message),
    })),
  };
}

/** Nothing in a code block is Markdown or HTML. The fence is longer than any in the text, so the text cannot close it. */
function toCodeBlock(text: string): string {
  const fence = "`".repeat(measureLongestBacktickRun(text, 2) + 1);
  return `${fence}\n${text}\n${fence}`;
}

function toCodeSpan(text: string): string {
  const fence = "`".repeat(measureLongestBacktickRun(text, 0) + 1);
  const line = toOneLine(text) || " ";
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `${fence}${line}${fence}`;
}

function measureLongestBacktickRun(text: string, minimum: number): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), minimum);
}

/** One line in which no character starts HTML, a link or any other markup. */
function escapeMarkdown(text: string): string {
  return toOneLine(text)
    .replace(/[\\`*[\]#~$]|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&")
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;");
}

function toBlocks(message: Exported): string[] {
  const { id, role, content, timestamp, files, reasoning, tool_calls = [], tool_result } = message;
  const heading = `### ${role} · ${id} · ${new Date(timestamp * 1000).toISOString()}`;
  if (tool_result) {
    const { name, call_id, is_error, images } = tool_result;
    return [
      heading,
      `${is_error ? "Error" : "Result"} of ${toCodeSpan(name)} (${escapeMarkdown(call_id)}):`,
      toCodeBlock(content),
      ...images.map(({ mimeType }) => `[an image, ${escapeMarkdown(mimeType)}, which --json holds]`),
    ];
  }
  return [
    heading,
    ...(reasoning ? ["Reasoning:", toCodeBlock(reasoning)] : []),
    ...(content.trim() ? [...(reasoning ? ["Text:"] : []), toCodeBlock(content)] : []),
    ...(files ? ["Attached files:", toCodeBlock(files)] : []),
    ...tool_calls.flatMap((call) => [
      `Calls ${toCodeSpan(call.name)} (${escapeMarkdown(call.id)}):`,
      toCodeBlock(call.arguments),
    ]),
  ];
}

/** The active branch, and then each stretch of another with the message that it follows. */
export function toMarkdown({ id, title, agent, messages }: Export): string {
  const others = messages.filter(({ active }) => !active);
  return [
    `# ${escapeMarkdown(title) || id}`,
    `Session \`${id}\`, agent ${toCodeSpan(agent)}.`,
    "## Active branch",
    ...messages.filter(({ active }) => active).flatMap(toBlocks),
    ...others.flatMap((message, at) => [
      ...(message.parent_id === others[at - 1]?.id ? [] : [`## Branch after ${message.parent_id}`]),
      ...toBlocks(message),
    ]),
  ].join("\n\n");
}
