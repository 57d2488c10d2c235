import type { Part } from "../store/messages.ts";

const OPENING_TAGS = ["<think>", "<thinking>"];

const findOpeningTag = (text: string): string | undefined => OPENING_TAGS.find((tag) => text.startsWith(tag));

const toClosingTag = (opening: string): string => opening.replace("<", "</");

/** Turns a `<think>` block that opens a reply's text into reasoning. A block that is never closed takes all of the text. */
export function splitThinking(parts: Part[]): Part[] {
  const at = parts.findIndex((part) => part.type === "text" && part.text.trim());
  const first = parts[at];
  if (first?.type !== "text") return parts;
  const text = first.text.trimStart();
  const opening = findOpeningTag(text);
  if (!opening) return parts;
  const closing = toClosingTag(opening);
  const [thought = "", ...rest] = text.slice(opening.length).split(closing);
  return parts.toSpliced(
    at,
    1,
    { type: "reasoning", text: thought },
    { ...first, text: rest.join(closing).trimStart() },
  );
}

/** Wraps `onText` so that it is not given the block that `splitThinking` takes out, however the stream cuts its tags. */
export function withoutThinking(onText: (text: string) => void): (text: string) => void {
  let state: "start" | "thinking" | "closed" | "answer" = "start";
  let closing = "";
  let held = "";
  return (text) => {
    held += text;
    if (state === "start") {
      const start = held.trimStart();
      const opening = findOpeningTag(start);
      if (!opening && OPENING_TAGS.some((tag) => tag.startsWith(start))) return;
      state = opening ? "thinking" : "answer";
      closing = toClosingTag(opening ?? "");
    }
    if (state === "thinking") {
      const end = held.indexOf(closing);
      held = end < 0 ? held.slice(-closing.length) : held.slice(end + closing.length);
      if (end < 0) return;
      state = "closed";
    }
    if (state === "closed") held = held.trimStart();
    if (!held) return;
    state = "answer";
    onText(held);
    held = "";
  };
}
