import type { Pacer } from "../base/async.ts";
import { MASK, redactKnownSecrets } from "../base/log.ts";
import { findAssigned, MAX_REACH, NAME_END, type Span, type Syntax } from "./secrets/assignments.ts";
import { isDescription, isStandIn, looksLikePassword, looksRandom } from "./secrets/values.ts";

type Redaction = { text: string; count: number };

/** How the tokens of vendors start. The lengths are left open, as vendors change them. */
const TOKEN_PREFIXES = [
  /gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|cbt|ft|oas|soat|agent)-|ATATT|ATBB/, // GitHub, GitLab, Atlassian
  /sk-|gsk_|xai-|pplx-|hf_|r8_(?=[^\W_]{37})/, // Anthropic, OpenAI, OpenRouter, Groq, xAI, Perplexity, Hugging Face, Replicate
  /AIza|GOCSPX-|ya29\.|do[opr]_v1_|cf(?:k|ut|at)_|vc[piark]_|dapi(?=[\da-f]{32})/, // Google, DigitalOcean, Cloudflare, Vercel, Databricks
  /npm_|pypi-|rubygems_|dckr_pat_/, // Package registries
  /xox[abeoprs]-|xapp-|SG\.|lin_api_|ntn_|figd_|PMAK-/, // Slack, SendGrid, Linear, Notion, Figma, Postman
  /[sr]k_(?:live|test)_|whsec_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-/, // Stripe, Shopify, Square
  /hv[sbr]\.|tskey-|glsa_|sbp_|sb_secret_|AGE-SECRET-KEY-/, // Vault, Tailscale, Grafana, Supabase, age
].map(({ source }) => source);

const VENDOR_TOKEN = new RegExp(
  // The lookahead only saves time. A token may follow an escape such as `\n` or `%3D`.
  `\\b(?=[\\w.-]{22})(?:n|3D)?((?:${TOKEN_PREFIXES.join("|")})[\\w-]{20,2000}(?:\\.[\\w.-]{7,9000}[\\w-])?)`,
);

/** A name such as `hf_tokenizerConfigurationLoader` has a vendor's prefix too, but goes on in words. */
function isToken(token: string): boolean {
  const withoutWords = token.replace(/_[a-z]{3,15}([A-Z][a-z]{2,15}){2,9}\b/, "");
  return !/[xX]{8}|0{16}/.test(token) && (looksRandom(token) || /[a-z\d]{20}/i.test(withoutWords));
}

const isPassword = (password: string): boolean => !isStandIn(password) && !isDescription(password, "my password");
const isBearerToken = (token: string): boolean => (isToken(token) || looksLikePassword(token)) && isPassword(token);

/** Secrets that their own form gives away. The first group of a pattern is the secret, if it passes the test. */
const SHAPES: [pattern: RegExp, test: (value: string) => boolean][] = [
  [VENDOR_TOKEN, isToken],
  // AWS; Grafana, 1Password, Sentry and a private key in base64; Telegram; webhooks; a JWT; a bearer token
  [/\b(?:n|3D)?(A[KS]IA[A-Z\d]{16})\b/, isToken],
  [/((?:glc_|ops_ey|sntrys_|LS0tLS1CRUdJTiB(?:SU0EgUFJJ|QUklW|FQyBQUklW|PUEVOU1NI))[\w+/=]{32,20000})/, isToken],
  [/(\d{8,10}:AA[\w-]{33})\b/, isToken],
  [/(?:hooks\.slack\.com\/services|discord\.com\/api\/webhooks)\/([\w/-]{30,200})/, isToken],
  [/(eyJ[\w-]{8,500}\.e[wy][\w-]{8,20000}\.[\w-]{0,2000})/, () => true],
  [/[Bb]earer {1,8}([\w.~+/=|-]{7,20000}[\w=])/, isBearerToken],
  // scheme://user:password@host, and the addresses of Go's MySQL driver and of Oracle's
  [/:\/\/[^\s:/?#"'`[]{0,128}:(?!\d{1,5}[/?#,])([^\s/"'`]{1,256}|[\w+/=]{1,128})@(?=[\w[$%{</])/, isPassword],
  [/:([^\s:"'`]{1,128})@(?=tcp\(|unix\()/, isPassword],
  [/oracle:thin:\w{1,128}\/([^\s"'@]{1,128})@/, isPassword],
  // Commands and calls that take a password without naming it
  [/curl [^\n|]{0,200}?(?:-u|--user) ["']?[^\s:]{1,128}:([^\s"'`]{1,256})/, isPassword],
  [/(?:mysql\w{0,5}|mariadb)(?= -)[^\n|&;]{0,200}? -p(?!rint|\d+:)["']?([^\s"'`]{1,256})/, isPassword],
  [/(?:(?:sshpass|docker login)[^\n|]{0,200}? -p|redis-cli[^\n|]{0,200}? -a) ["']?([^\s"'`]{1,256})/, isPassword],
  [/(?:\.login|getConnection)\([^()\n]{0,200}["'], ?["']([^\n"']{1,256})["']\)/, isPassword],
  [/(?:IDENTIFIED (?:WITH \w{1,40} )?BY|' identified by) ["']([^\n"']{1,256})/, isPassword],
];

const KEY_HEADER = /BEGIN [A-Z\d ]{0,40}PRIVATE KEY|Private-Lines: \d/g;
const KEY_LINE = /[A-Za-z\d+/][A-Za-z\d+/\\]{39,}=*/g;
const WORDS_OR_HASH = /^([A-Z]?[a-z]{2,20}\/?){6}|^[\da-fA-F]+$/;
const MAX_KEY_LENGTH = 20_000;

const CODE =
  /\.([cm]?[jt]sx?|py[iw]?|ipynb|go|rs|java|kts?|scala|groovy|gradle|cs|fs|vb|[ch](pp)?|cc|mm?|swift|dart|rb|rake|erb|php|p[lm]|lua|r|exs?|erl|hs|clj|zig|sol|vue|svelte|astro|html?|s?css|sql|tf|hcl|proto|graphql|prisma|json[c5l]?|map|ps1|nix|python|(java|type)script|ruby|rust|csharp|kotlin)$/i;
const SETTINGS =
  /(\.(ya?ml|ini|cfg|conf|cnf|config|properties|toml|env|(ba|z)?sh|shell|bat|cmd|service|mk|xml)|Dockerfile|Makefile)(\.\w+)?$/i;

/** In prose, a fenced block has the syntax of the language that it names. */
const FENCE = /```(\w*)/g;

const getSyntax = (path: string): Syntax => (CODE.test(path) ? "code" : SETTINGS.test(path) ? "settings" : "prose");

/** A long text is searched in windows. Each reaches into the next by a margin, which is longer than any pattern. */
const WINDOW_LENGTH = 64_000;
const MARGIN = 25_000;
const SENTINEL = "\0".repeat(16);

/**
 * The matches that start in a window, which ends in `SENTINEL`. JavaScriptCore gives up on a search that takes too many
 * steps, and reports that as no match. So the pattern also matches that, and a search that stops short throws.
 */
function* findAll(window: string, { source, flags }: RegExp): Generator<RegExpExecArray> {
  for (const match of window.matchAll(new RegExp(`${source}|\\0{16}$`, `${flags}g`))) {
    if (match[0] === SENTINEL || match.index >= WINDOW_LENGTH) return;
    yield match;
  }
  throw new Error("The text could not be searched for secrets to its end.");
}

/** Where the key material lies that follows each header of a private key. */
function* findPrivateKeys(text: string): Generator<Span> {
  if (!text.includes("PRIVATE KEY") && !text.includes("Private-Lines")) return;
  for (const header of text.matchAll(KEY_HEADER)) {
    const start = header.index + header[0].length;
    const following = text.slice(start, start + MAX_KEY_LENGTH);
    const boundary = /(BEGIN|END) [A-Z]|Private-[LM]/.exec(following);
    const body = following.slice(0, boundary?.index);
    const lines = [...body.matchAll(KEY_LINE)].filter(([line]) => !WORDS_OR_HASH.test(line));
    const [first, last] = [lines[0], lines.at(-1)];
    // Between the header and the material stand only the key's own fields, and the code that joins its lines.
    const between = body.slice(0, first?.index).replace(/[A-Z][\w-]{1,20}: [^\n\\]*/g, "");
    if (!first || !last || (between.match(/[a-z]{2,}/gi) ?? []).length > 6) continue;
    // The last line of a key is shorter than the others. It ends before the footer, or else in padding.
    const end = last.index + last[0].length;
    const lastLine =
      (boundary?.[1] === "END" ? /^.*[\w+/=]/s : /^\s+[\w+/]+=+/).exec(body.slice(end, end + 200))?.[0] ?? "";
    yield [start + first.index, start + end + lastLine.length];
  }
}

/** Whether key material follows a PEM header. Code that only mentions the header holds no key. */
export function holdsPrivateKey(text: string): boolean {
  return !findPrivateKeys(text).next().done;
}

/** Where the secrets lie, a window at a time. */
function* findSecrets(text: string, path: string): Generator<Span[]> {
  yield [...findPrivateKeys(text)];
  let syntax = getSyntax(path);
  const fences = syntax === "prose" ? [...text.matchAll(FENCE)].reverse() : [];
  for (let from = 0; from < text.length; from += WINDOW_LENGTH) {
    const window = `${text.slice(from, from + WINDOW_LENGTH + MARGIN)}\n${SENTINEL}`;
    const spans: Span[] = [];
    for (const { index, 0: nameEnd } of findAll(window, NAME_END)) {
      while ((fences.at(-1)?.index ?? text.length) < from + index) syntax = getSyntax(`.${fences.pop()?.[1]}`);
      const isInSecret = from + index < (spans.at(-1)?.[1] ?? 0);
      if (!isInSecret) spans.push(...findAssigned(text, from + index + nameEnd.length, syntax));
    }
    for (const [pattern, test] of SHAPES)
      for (const { index, 0: whole, 1: secret = "" } of findAll(window, pattern)) {
        const start = from + index + whole.lastIndexOf(secret);
        if (test(secret)) spans.push([start, start + secret.length]);
      }
    yield spans;
  }
}

/** Masks the spans of `text`, which is `original` without our own tokens and keys. Spans that overlap count as one. */
function maskSpans(original: string, text: string, spans: Span[]): Redaction {
  let count = text === original ? 0 : text.split(MASK).length - original.split(MASK).length;
  let masked = "";
  let copied = 0;
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    if (end <= copied) continue;
    if (start >= copied) count++;
    masked += text.slice(copied, start) + text.slice(Math.max(start, copied), end).replace(/\S.*/g, MASK);
    copied = end;
  }
  return { text: masked + text.slice(copied), count };
}

/**
 * Replaces each secret by `[redacted]`, and counts them. Line numbers and the rest of each line stay. `path` tells
 * code from settings, and a text without one is taken for prose.
 */
export function redactSecrets(original: string, path = ""): Redaction {
  const text = redactKnownSecrets(original);
  return maskSpans(original, text, [...findSecrets(text, path)].flat());
}

/** The same for a text that may be huge, which must not hold up a ping. */
export async function redactSecretsPaced(original: string, path: string, pace: Pacer): Promise<Redaction> {
  const text = redactKnownSecrets(original);
  const found: Span[][] = [];
  for (const spans of findSecrets(text, path)) {
    found.push(spans);
    await pace();
  }
  return maskSpans(original, text, found.flat());
}

/** Redacts the whole lines from `start` to `end`, and scans only as much around them as can decide what is a secret. */
export async function redactLines(text: string, [start, end]: Span, path: string, pace: Pacer): Promise<string[]> {
  const from = Math.max(start - MAX_REACH, 0);
  const before = `${text.slice(0, from).match(FENCE)?.at(-1) ?? ""}\n${text.slice(from, start)}`;
  const redacted = await redactSecretsPaced(before + text.slice(start, end + MARGIN), path, pace);
  const first = before.split("\n").length - 1;
  const count = start < end ? text.slice(start, end - 1).split("\n").length : 0;
  return redacted.text.split(/\r?\n/, first + count).slice(first);
}
