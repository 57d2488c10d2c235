import type { Part } from "../store/messages.ts";

/** A block that opens a text: its opening tag, its content and its closing tag. One that is never closed takes all. */
const THINKING = /^\s*(?<opening><(?<name>think|thinking)>)(?<thought>.*?)(?<closing><\/\k<name>>|$)\s*/s;

/** Turns a `<think>` block that opens a reply's text into reasoning. */
export function splitThinking(parts: Part[]): Part[] {
  const first = parts.find((part) => part.type === "text" && part.text.trim());
  if (first?.type !== "text") return parts;
  const thought = THINKING.exec(first.text)?.groups?.thought;
  if (thought === undefined) return parts;
  const answer = { ...first, text: first.text.replace(THINKING, "") };
  return parts.toSpliced(parts.indexOf(first), 1, { type: "reasoning", text: thought }, answer);
}

/** Wraps `onText` so that it is not given the block that `splitThinking` takes out, however the stream cuts its tags. */
export function withoutThinking(onText: (text: string) => void): (text: string) => void {
  /** The text that is held back, until the answer has begun. */
  let held: string | undefined = "";
  return (text) => {
    if (held === undefined) return onText(text);
    held += text;
    const start = held.trimStart();
    if ("<think>".startsWith(start) || "<thinking>".startsWith(start)) return;
    const { opening = "", thought = "", closing = "" } = THINKING.exec(held)?.groups ?? {};
    const answer = held.replace(THINKING, "");
    // Only the end of a thought can begin its closing tag, so the rest is not kept and searched again.
    held = answer ? undefined : opening + thought.slice(-"</thinking>".length) + closing;
    if (answer) onText(answer);
  };
}
