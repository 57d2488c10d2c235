import { formatMessageId, getToolCalls, type Image, type Message } from "../../../store/messages.ts";
import type { Session } from "../../../store/sessions.ts";
import { toOneLine } from "../../output.ts";

type Summary = Omit<Session, "head"> & { head: string | null };

/** Apart from the stored shape, which is free to change while this one is not. */
type Exported = {
  id: string;
  parent_id: string | null;
  active: boolean;
  role: string;
  content: string;
  timestamp: number;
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

function getToolTraffic(message: Message): Partial<Exported> {
  if (message.role === "user") return {};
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
      ...getToolTraffic(message),
    })),
  };
}

/** The fence is longer than any in the text, which therefore cannot close it. */
function fenced(text: string): string {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return `${fence}\n${text}\n${fence}`;
}

function toBlocks({ id, role, content, timestamp, reasoning, tool_calls = [], tool_result }: Exported): string[] {
  const heading = `### ${role} · ${id} · ${new Date(timestamp * 1000).toISOString()}`;
  if (tool_result) {
    const { name, call_id, is_error, images } = tool_result;
    return [
      heading,
      toOneLine(`${is_error ? "Error" : "Result"} of \`${name}\` (${call_id}):`),
      fenced(content),
      ...images.map(({ mimeType }) => toOneLine(`[an image, ${mimeType}, which --json holds]`)),
    ];
  }
  return [
    heading,
    ...(reasoning ? ["Reasoning:", fenced(reasoning)] : []),
    ...(content.trim() ? [content] : []),
    ...tool_calls.flatMap((call) => [toOneLine(`Calls \`${call.name}\` (${call.id}):`), fenced(call.arguments)]),
  ];
}

/** The active branch, and then each stretch of another with the message that it follows. */
export function toMarkdown({ id, title, agent, messages }: Export): string {
  const others = messages.filter(({ active }) => !active);
  return [
    `# ${toOneLine(title) || id}`,
    `Session \`${id}\`, agent \`${agent}\`.`,
    "## Active branch",
    ...messages.filter(({ active }) => active).flatMap(toBlocks),
    ...others.flatMap((message, at) => [
      ...(message.parent_id === others[at - 1]?.id ? [] : [`## Branch after ${message.parent_id}`]),
      ...toBlocks(message),
    ]),
  ].join("\n\n");
}
