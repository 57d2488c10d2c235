import { rateName } from "../../base/credential-names.ts";
import { isDescription, isStandIn, looksLikePassword, looksRandom } from "./values.ts";

/** In code a bare word after `password =` is a variable, in settings it is the value, and in prose it may be either. */
export type Syntax = "code" | "settings" | "prose";

/** The end of a name that may mark a credential. */
export const NAME_END =
  /(?:pass|pw|psk|secret|token|key|auth|credential|cookie|salt|pepper|[_?&]sig|_pat)[\w-]{0,40}/gi;

/** A way to give a name its value: what stands `before` the name, what `joins` the two, and where a `bare` value ends. */
type Form = { before?: RegExp; joins: RegExp; bare?: RegExp; inCode?: true };

const WORD = /^[^\s"'`;&|]+/;
const REST_OF_LINE = /^[^\s#].*?(?=\s+[#;]|\s*$)/m;

const FORMS: Form[] = [
  // ${DB_PASSWORD:-value}
  { before: /\$\{$/, joins: /^:[-=]?(?![?+])/, bare: /^[^\s}]+(?=\})/, inCode: true },
  // ?password=value&
  { before: /\w(\?|&|&amp;)$/, joins: /^=/, bare: /^[^\s"'`&#<>\\),;]+/, inCode: true },
  // Server=db;Password=value;
  {
    before: /\b(server|source|host|user|id|uid|username|database|\w+name|endpoint)=[^;"]*;[\w =;.,-]*$/i,
    joins: /^=/,
    bare: /^[^\s"'`;<][^"'`;<\r\n]*/,
    inCode: true,
  },
  // host=db password=value
  { before: /\b(host|user|dbname|port)=[^\s,]+ $/, joins: /^=/, bare: WORD, inCode: true },
  // <password>value</password>, <string name="api_key">value</string>
  {
    before: /<(\w+:)?$|<\w+ (name|key)="$/,
    joins: /^("| [^<>\n]*)?>(<!\[CDATA\[)?\s*/,
    bare: /^[^<\r\n]+?(?=\s*(\]\]>)?<\/)/,
    inCode: true,
  },
  // <key>password</key> <string>value</string>
  { before: /<(key|name)>$/i, joins: /^<\/\w+>\s*<(string|value)>/i, bare: /^[^<\r\n]+/, inCode: true },
  // name: DB_PASSWORD, and then value: value
  { before: /\b(name|key)["']? ?[:=] ?["']?$/i, joins: /^["']?,?\s+["']?value["']? *[:=] */i, bare: REST_OF_LINE },
  // variable "db_password" { default = "value" }
  { before: /variable "$/, joins: /^" \{[^{}]*?\bdefault *= */ },
  // define("PASSWORD", "value"), getenv("PASSWORD", "value"), ["--password", "value"]
  {
    before: /(define|env|getenv|get|fetch|config|\b(set|put|add|get)\w*)\(\s*["':]$|["']--$/i,
    joins: /^["']?,\s*(default ?[=:] ?)?/,
  },
  // env.PASSWORD || "value"
  { joins: /^["']?[\])]?\s*(\|\||\?\?|\?:|or\b|\.unwrap_or(_else)?\((\|_\|)?)\s*/ },
  // setPassword("value")
  { joins: /^\((?=["'][^"']+["']\))/, before: /[.>]$/ },
  // password: string = "value", var password string = "value", char password[] = "value"
  { joins: /^(\??: ?[\w&'[\]<>|.?, ]{1,40}?| (As )?[sS]tring|\[\d*\]) ?= *(?=\w?["'`])|^: [\w[\]|. ]{1,40} =\s+/ },
  // password: |, and the value on the next lines
  { joins: /^: [|>][+-]?\r?\n +/, bare: /^\S+(\r?\n +[\w+/=-]+(?=\r?\n|$))*(?=\r?\n|$)/ },
  // A whole line of a settings file
  { before: /^[\s#;-]*$/, joins: /^([ \t]*:[ \t]+|[ \t]+[:?]?=[ \t]*)(&\w+ )?/, bare: REST_OF_LINE },
  { before: /^[\s-]*$/, joins: /^=/, bare: /^\S+?(?=;?(\s|$))/ },
  // password = value, "password": "value", and the other operators
  {
    joins:
      /^(\\?["']\]?|\]|\*\*|`)?[ \t]*(=>|[:?]?=|[!=]==?|\|\|=|<-|:(?!:)(\*\*)?)([ \t]*\(?\r?\n\s*(?=["'][^"'\n]*["'](?!\s*:)))?[ \t]*/,
    bare: WORD,
  },
  // --password value, ENV PASSWORD value, requirepass value
  { before: /(^|\s)--$|^(ENV|ARG|setenv|set -\w+) $/, joins: /^ +(?!-)|^\r?\n +- (?!-)/, bare: WORD },
  // #define PASSWORD "value", WITH PASSWORD 'value'
  { before: /(#define|\bwith|\bencrypted|\blogin) +$|^\s*@?$/i, joins: /^[ \t]+(?=["'])/ },
];

/** A quoted string, which may have a prefix such as `b` or be wrapped as in `[]byte("value")`. */
const LITERAL =
  /^(?<opening>(?:(?:\[\]byte|String::from|Some|SecretStr|Secret|Buffer\.from|new String|Field)\((?:default=)?|ConvertTo-SecureString )?(?:[bruf@LN]|r#)?(?<quote>"""|'''|\\?["']|`))(?<value>(?:\\.|''|[^\\\r\n])*?)\k<quote>(?!')/;

const MAX_CONTEXT = 200;
const MAX_VALUE = 4096;

function isSecret(value: string, name: string, isCertain: boolean): boolean {
  const isToken = /(token|pass)$/i.test(name) && value.length >= 8 && looksLikePassword(value);
  if (!isCertain && !isToken && !looksRandom(value)) return false;
  return value.length >= 3 && !isStandIn(value) && !isDescription(value, name);
}

/** Whether a value without quotes is meant as text, and is not a variable, an expression or the start of a sentence. */
function isBareLiteral(value: string, following: string, syntax: Syntax): boolean {
  if (/^[[{(*!&|>]|^[\w.:$-]+[([]/.test(value) && (!looksRandom(value) || /^[a-zA-Z_.]{4,}[([]/.test(value)))
    return false;
  if (/^[a-z_]+(\.[a-z_]\w*)+[,)]*$/i.test(value) && !looksRandom(value)) return false;
  if (syntax === "settings") return true;
  if (syntax === "code") return looksRandom(value) && /^(?=.*\d)[\w+/=-]+$/.test(value) && !value.startsWith("0x");
  return (
    looksLikePassword(value) || looksRandom(value) || (/^[a-z\d-]+$/i.test(value) && /^[ \t]*(\r?\n|$)/.test(following))
  );
}

/** Where the secret lies that is assigned to the name which ends in `match`, if there is one. */
export function findAssigned(text: string, match: RegExpExecArray, syntax: Syntax): [number, number] | undefined {
  const nameEnd = match.index + match[0].length;
  const after = text.slice(nameEnd, nameEnd + MAX_CONTEXT);
  let nameStart = match.index;
  while (match.index - nameStart < 80 && /[\w.-]/.test(text[nameStart - 1] ?? "")) nameStart--;
  while (/[-.?&]/.test(text[nameStart] ?? "")) nameStart++;
  const name = text.slice(nameStart, nameEnd);
  const rating = rateName(name);
  if (!rating) return undefined;
  const context = text.slice(Math.max(0, nameStart - MAX_CONTEXT), nameStart);
  const before = context.slice(context.lastIndexOf("\n") + 1);
  // In `shown ? "text" : "password"` the colon assigns nothing.
  if (/\?\s+["']?$/.test(before)) return undefined;

  const form = FORMS.find(({ joins, before: lead }) => joins.test(after) && (lead?.test(before) ?? true));
  if (!form) return undefined;
  const start = nameEnd + (form.joins.exec(after)?.[0].length ?? 0);
  const rest = text.slice(start, start + MAX_VALUE);
  const { opening, quote, value = form.bare?.exec(rest)?.[0] } = LITERAL.exec(rest)?.groups ?? {};
  if (!value) return undefined;
  if (quote) {
    // In `"password=" + value + "&"` the quote ends a string.
    if (/^\W/.test(value) && (before + text.slice(nameEnd, start)).split(quote).length % 2 === 0) return undefined;
  } else if (!isBareLiteral(value, rest.slice(value.length), form.inCode ? "settings" : syntax)) return undefined;
  const from = start + (opening?.length ?? 0);
  return isSecret(value, name, rating === "certain") ? [from, from + value.length] : undefined;
}
