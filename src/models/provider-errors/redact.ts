import { redact, toPrintable } from "../../base/log.ts";
import { listSecrets, type Provider } from "../../config/providers.ts";

const MASK = "[redacted]";
const FRAGMENT_LENGTH = 6;
const MAX_SENTENCE_LENGTH = 400;

const STACK_TRACE = /traceback \(most|", line \d|^\s+at .+:\d+|\.(py|[cm]?[jt]s|go|java|rs|cpp|rb):\d+/im;

/** The runs of characters by which a part of a secret is recognised. A plain word, as in "no-key-required", is not one. */
function listFragments(secret: string): string[] {
  const text = secret.replace(/^(https?:\/\/|Bearer )/i, "");
  const starts = Array.from({ length: text.length - FRAGMENT_LENGTH + 1 }, (_, at) => at);
  return starts.map((at) => text.slice(at, at + FRAGMENT_LENGTH)).filter((run) => !/^[A-Z]?[a-z]+$/.test(run));
}

/** A provider may quote a secret whole, masked or cut short, so any word that shares a fragment with one is removed. */
export function redactSecrets(text: string, provider: Provider): string {
  const secrets = listSecrets(provider);
  const fragments = secrets.flatMap(listFragments);
  const isSecret = (word: string): boolean =>
    word.includes("***") || fragments.some((fragment) => word.includes(fragment));
  const withoutWhole = secrets
    .filter(({ length }) => length >= 8)
    .reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
  return redact(withoutWhole).replace(/[^\s"'`]+/g, (word) => (isSecret(word) ? MASK : word));
}

/** A provider's message as a caller may see it. It is empty if the message is a stack trace, a page or a dump. */
export function toPublicSentence(message: string, provider: Provider): string {
  if (STACK_TRACE.test(message) || /^\s*[<{]/.test(message)) return "";
  const sentence = toPrintable(redactSecrets(message, provider).replace(/\s+/g, " ").trim());
  return sentence.length > MAX_SENTENCE_LENGTH ? `${sentence.slice(0, MAX_SENTENCE_LENGTH).toWellFormed()}…` : sentence;
}
