import { MASK, redact } from "../base/log.ts";
import { findAssigned, NAME_END, type Syntax } from "./secrets/assignments.ts";
import { isStandIn, looksLikePassword, looksRandom } from "./secrets/values.ts";

type Span = [start: number, end: number];

const VENDOR_TOKENS = {
  GitHub: /gh[pousr]_[A-Za-z\d]{30,255}|github_pat_\w{40,255}/,
  GitLab: /gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-[\w.-]{19,255}\w/,
  AWS: /A[KS]IA[A-Z\d]{16}\b/,
  Slack: /(?:xox[abeoprs]|xapp)-\d[\w-]{15,255}/,
  Stripe: /[sr]k_live_\w{16,255}|whsec_[A-Za-z\d+/]{24,255}/,
  "Anthropic, OpenAI and OpenRouter": /sk-(?:(?:ant|proj|svcacct|admin|or|None)-[\w-]{20,255}|[A-Za-z\d]{32,255})/,
  Google: /AIza[\w-]{35}|GOCSPX-[\w-]{24,255}|ya29\.[\w.-]{30,2048}/,
  npm: /npm_[A-Za-z\d]{36,255}/,
  JWT: /eyJ[\w-]{8,2048}\.ey[\w-]{8,8192}\.[\w-]{0,2048}/,
};

const VENDOR_TOKEN = new RegExp(
  `\\b(${Object.values(VENDOR_TOKENS)
    .map(({ source }) => source)
    .join("|")})`,
  "dg",
);

/** Secrets that their surroundings give away. The first group of each pattern is the secret. */
const SHAPES: [RegExp, (value: string) => boolean][] = [
  [VENDOR_TOKEN, (token) => !/[xX]{8}|0{12}|YOUR|your/.test(token)],
  [
    /[Bb]earer +([\w.~+/=|-]{8,4096})/dg,
    (token) => (looksRandom(token) || looksLikePassword(token)) && !isStandIn(token),
  ],
  [/:\/\/[^\s:/?#"'`]{0,128}:([^\s/"'`]{1,256})@[\w[$%{<]/dg, (password) => !isStandIn(password)],
];

const KEY_HEADER = /BEGIN [A-Z\d ]{0,40}PRIVATE KEY/g;
const KEY_MATERIAL = /[A-Za-z\d+/][A-Za-z\d+/\\]{39,}=*/g;
const MAX_KEY_LENGTH = 20_000;

/** Where the key material lies that follows each PEM header. */
function* findPrivateKeys(text: string): Generator<Span> {
  if (!text.includes("PRIVATE KEY")) return;
  for (const header of text.matchAll(KEY_HEADER)) {
    const start = header.index + header[0].length;
    const following = text.slice(start, start + MAX_KEY_LENGTH);
    const boundary = /(BEGIN|END) [A-Z]/.exec(following);
    const body = following.slice(0, boundary?.index);
    const lines = [...body.matchAll(KEY_MATERIAL)].filter(([line]) => /[a-z]/.test(line) && /[A-Z]/.test(line));
    const [first] = lines;
    if (!first || first.index > 400 || !looksRandom(lines.slice(0, 3).join(""))) continue;
    const last = lines.at(-1) ?? first;
    const end = boundary?.[1] === "END" ? body.search(/\W{0,80}$/) : last.index + last[0].length;
    yield [start + first.index, start + end];
  }
}

/** Whether key material follows a PEM header. Code that only mentions the header holds no key. */
export function holdsPrivateKey(text: string): boolean {
  return !findPrivateKeys(text).next().done;
}

const CODE =
  /\.([cm]?[jt]sx?|py[iw]?|ipynb|go|rs|java|kts?|scala|groovy|gradle|cs|fs|vb|c|h|cc|cpp|hpp|mm?|swift|dart|rb|php|pl|pm|lua|r|exs?|erl|hs|clj|zig|vue|svelte|html?|s?css|sql|tf|hcl|proto|graphql|prisma|json[c5l]?|map|ps1|nix)$/i;
const SETTINGS =
  /(\.(ya?ml|ini|cfg|conf|cnf|config|properties|toml|env|sh|bash|zsh|bat|cmd|service|mk|xml)|Dockerfile|Makefile)(\.[\w.]+)?$/i;

function getSyntax(path: string): Syntax {
  return CODE.test(path) ? "code" : SETTINGS.test(path) ? "settings" : "prose";
}

function* findSecrets(text: string, syntax: Syntax): Generator<Span> {
  yield* findPrivateKeys(text);
  for (const [pattern, isSecret] of SHAPES)
    for (const match of text.matchAll(pattern)) if (isSecret(match[1] as string)) yield match.indices?.[1] as Span;
  for (const match of text.matchAll(NAME_END)) {
    const span = findAssigned(text, match, syntax);
    if (span) yield span;
  }
}

/**
 * Replaces each secret by `[redacted]`, and counts them. Line numbers and the rest of each line stay. `path` tells
 * code from settings, and a text without one is taken for prose.
 */
export function redactSecrets(original: string, path = ""): { text: string; count: number } {
  const text = redact(original);
  let count = text === original ? 0 : text.split(MASK).length - original.split(MASK).length;
  let redacted = "";
  let copied = 0;
  for (const [start, end] of [...findSecrets(text, getSyntax(path))].sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    if (start >= copied) {
      redacted += text.slice(copied, start) + text.slice(start, end).replace(/\S.*/g, MASK);
      count++;
    } else redacted += text.slice(copied, end).replace(/.+/g, "");
    copied = Math.max(copied, end);
  }
  return { text: redacted + text.slice(copied), count };
}
