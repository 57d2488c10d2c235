import { type Rating, rateName } from "../../base/credential-names.ts";
import { isDescription, isStandIn, looksLikePassword, looksRandom } from "./values.ts";

export type Span = [start: number, end: number];

/** In code a bare word after `password =` is a variable, in settings it is the value, and in prose it may be either. */
export type Syntax = "code" | "settings" | "prose";

/** The end of a name that may mark a credential. */
export const NAME_END = /(?:pass|pw|psk|secret|token|key|auth|cred|cookie|salt|pepper|\bsig\b|_pat\b)[\w-]{0,40}/i;

/**
 * A way to give a name its value: what stands `before` the name on its line, and what `joins` the two. `bare` matches a
 * value without quotes, if this form leaves no doubt that it is text. `rating` replaces the name's own.
 */
type Form = { before?: RegExp; name?: RegExp; joins: RegExp; bare?: RegExp; only?: Syntax; rating?: Rating };

const WORD = /^[^\s"'`]+?(?=[.,;)}\]]{0,3}([\s"'`]|$)|[,;&]\w+=|\\[n"]|<\/|&&)/;
const REST_OF_LINE = /^(?!#[a-zA-Z]*\s)\S+( +[^\s#;]\S*)*/;
const ELEMENT_TEXT = /^[^<\r\n]*?[^<\s](?=\s*(\]\]>)?<\/)/;

const AUTHORIZATION_SCHEME = /^(?! \w)\W{1,8}(Bearer|Basic|Token|Api-?Key|Bot) +/i;
const LINKING_WORDS = /^( (for|of|to|on) [\w .-]{1,40}?)?( is( now)?:?|:| to|'s) /;
const CONNECTION_FIELD = /\b(server|source|host|user|id|uid|database|\w+name|endpoint) ?=[^;"]*; ?$/i;
const START_OF_ARGUMENT = /\b(host|user|dbname|port)=\S*[^\s,] $|(^|[\s"'])--?$|\b(export|-e) $|(^|[\s([,])["']$/;
const CALL_WITH_NAME =
  /(define|flag\.String|env\w*|get|fetch|config|\.option|\b(set|put|add|get)\w*)\(\s*["':]$|["']--$/i;

/** A formatter may move a string to the line after its operator. */
const OPERATOR =
  /^(\\?["']\]?|\]|\*\*|`)?[ \t]*(=>|[!=]==?|(:|\?\??|\|\|)?=|<-|:(?!:)(\*\*)?)([ \t]*\\?\r?\n\s*(?=["'][^"'\n]*["'](?!\s*:)))?[ \t]*/;

/** The first form that fits is taken. */
const FORMS: Form[] = [
  // Authorization: Basic value
  { name: /authorization$/i, joins: AUTHORIZATION_SCHEME, bare: WORD, rating: "certain" },
  // ${PASSWORD:-value}, ?password=value&, Server=db;Password=value; and "--password=value"
  { before: /\$\{$/, joins: /^:[-=]?(?![?+])/, bare: /^[^\s}]+(?=\})/ },
  { before: /[\w/}](\?|&|&amp;)$/, name: /^[\w-]+$/, joins: /^=(?!=)/, bare: /^[^\s"'`&#<>\\),;]+/ },
  { before: CONNECTION_FIELD, joins: /^=(?=\S)/, bare: /^[^\s"'`;<]+( [^"'`;<\r\n]*(?=;))?/ },
  { before: START_OF_ARGUMENT, joins: /^=(?![=>])/, bare: WORD },
  // <password>value</password>, <string name="password">value</string> and <key>password</key><string>value</string>
  { before: /<(\w+:)?$|<\w+ (name|key)="$/, joins: /^("| [^<>\n]*)?>(<!\[CDATA\[)?\s*/, bare: ELEMENT_TEXT },
  { before: /<(key|name)>$/i, joins: /^<\/\w+>\s*<(string|value)>/i, bare: ELEMENT_TEXT },
  // A field `name` and a field `value`, and Terraform's variable with a default
  { before: /\b(name|key): ["']?$/, joins: /^["']?\s+value: +/, bare: REST_OF_LINE, only: "settings" },
  { before: /(name|key)["']? ?[:=] ?["']?$/i, joins: /^["']?,?\s+["']?[\w:]*value["']? *[:=] */i },
  { before: /variable "$/, joins: /^" \{[^{}]*?\bdefault *= */ },
  // getenv("PASSWORD", "value"), env.PASSWORD || "value", setPassword("value") and BasicAuth("user", "value")
  { before: CALL_WITH_NAME, joins: /^["']?,\s*((\w+=\w+, )?default ?[=:] ?)?(?!["']-)/ },
  { joins: /^["']?[\])]?\s*(\|\||\?\?|\?:|or\b|\.unwrap_or(_else)?\((\|_\|)?)\s*(?=["'`])/ },
  { name: /\b((set|with)\w*(password|secret|key|token)|password)$/i, joins: /^\((?=["'][^"']+["']\))/ },
  { name: /(auth|credentials?)$/i, joins: /^(?=\(["'])/ },
  // password: string = "value", var password string = "value", char password[] = "value" and string password("value")
  { joins: /^(\??: ?[\w&'[\]|.? ]{1,40}?| (As )?[sS]tring|\[\d*\]| \{ get;.*?\}) =\s+|^: ?\w+=(?=["'])/, only: "code" },
  { before: /string $/, joins: /^[({](?=")/ },
  // JSX's password={"value"}
  { joins: /^=\{(?=["'][^"']+["']\})/, only: "code" },
  // YAML's block after `password: |`, a whole line of settings, PASSWORD=value in a command, and { password: value }
  { joins: /^: [|>][+-]?\r?\n +|^:\r?\n +(?=\w*\d\w*\r?\n)/, bare: /^\S+(\r?\n +[\w+/=-]+(?=\r?\n|$))*(?=\r?\n|$)/ },
  { before: /^[\s-]*$/, joins: /^([ \t]*:[ \t]+|[ \t]+[:?]?=[ \t]*)(&\w+ )?/, bare: REST_OF_LINE, only: "settings" },
  { before: /^$/, name: /\./, joins: /^[=:] */, bare: REST_OF_LINE, only: "settings" },
  { joins: /^=(?![=~])/, bare: /^[^\s"'`]\S*?(?=[;"']?(\s|$)|["'][,\]]|&&)/, only: "settings" },
  { before: /[{,] ?$/, joins: /^: (?=\S+ ?[,}])/, bare: WORD, only: "settings" },
  // user, password = "name", "value"; password = "value"; "password": "value", and their like
  { before: /^\s*\w+, $/, joins: /^ = ["'][^"'\n]*["'], (?=["'])/ },
  { joins: OPERATOR },
  // ENV PASSWORD value, requirepass value, --password value, #define PASSWORD "value" and WITH PASSWORD 'value'
  { before: /^(ENV|setenv|set -\w+) $|- --$/, joins: /^ +|^\r?\n +- (?!-)/, bare: WORD },
  { before: /^\s*$/, name: /^[a-z_]*(pass(word)?|auth)$/, joins: /^ +(?=\S+(?![ \S]))/, bare: WORD, only: "settings" },
  { before: /\s--$/, joins: /^ (?!-|[a-z]+ [a-z]+\b)/, bare: WORD, only: "settings" },
  { before: /(^|\s)--?$/, joins: /^ (?!-)/ },
  { before: /(#define|with|encrypted|login) +$|^\s*@?$/i, joins: /^[ \t]+(?=["']\S+["'][;,]?(\s*\n|$| [A-Z/#]))/ },
  // "The password of the database is value", and a value so mixed that a space is enough
  { name: /^(?!pass$)/i, joins: LINKING_WORDS, only: "prose", rating: "likely" },
  { name: /(word|secret|key|token)$/i, joins: /^("? to| \|)? (?=\S*\d)(?=\S*[A-Z])(?=\S{8})/, rating: "likely" },
];

/** What may stand before a string: a call such as `[]byte(`, or a variable for which the string is the default. */
const WRAPPER = /(\[\]byte|String::from|Some|Secret(Str)?|Buffer\.from|new String|Field|new TextEncoder\(\)\.encode)\(/;
const VARIABLE = /[\w.]*(env|environ\.get|ENV\.fetch)(\(["']\w+["'], ?|\.\w+ (\|\||\?\?) )/;
const QUOTE = /([bruf@LN]|r#)?(?<quote>"""|'{3}|\\?["']|`)/;

/** A quoted string. It also ends where the text that is looked at does. */
const LITERAL = new RegExp(
  `^(?<opening>(${WRAPPER.source}(default=)?|${VARIABLE.source}|ConvertTo-SecureString )?${QUOTE.source})` +
    String.raw`(?<value>(\\.|''|'(?!')|[^'\\\r\n])*?)(\k<quote>(?!')|$)`,
);

/** What has no quotes and is still no text: a collection, a placeholder, a tag or alias of YAML's, or a call. */
const EXPRESSION =
  /^[[{(]["'\s]|^<[^<>\n]+>|^\[[\w ,]+\]|^[!*&][a-zA-Z_:-]+(\s|$)|^[a-zA-Z_.:]{3,}[([](["'\s]|[\w.,]*([\s)\]]|$))/;

/** A name is judged by this much text on each side of it, so that the time for each has a bound. */
const CONTEXT_LENGTH = 200;
const MAX_VALUE_LENGTH = 20_000;
const MAX_STRINGS = 50;

/** No secret lies further than this from its name. */
export const MAX_REACH = MAX_STRINGS * (MAX_VALUE_LENGTH + CONTEXT_LENGTH);

/** What a value must look like to be a secret. The less its name says, the more the value has to. */
const VALUE_TESTS: Record<Rating, (value: string) => boolean> = {
  certain: (value) => value.length >= 3,
  likely: looksLikePassword,
  possible: looksRandom,
};

/** In settings a `GITHUB_TOKEN` is no token of a lexer, and in prose a "first pass" is no password. */
function rateInSyntax(name: string, syntax: Syntax): Rating | undefined {
  const rating = rateName(name);
  if (rating && syntax === "settings" && name.endsWith("_TOKEN")) return "certain";
  return syntax === "prose" && /^pass$/i.test(name) ? "likely" : rating;
}

/** Whether a word that has no quotes is meant as text, and is not a variable or the start of a sentence. */
function isText(word: string, following: string, syntax: Syntax): boolean {
  if (syntax === "code") return /^\d{6,}$/.test(word) || (/^(?!0x)(?=.*\d)[\w+/=-]+$/.test(word) && looksRandom(word));
  if (/^[a-zA-Z_.:]{3,}[([]/.test(word) || (/^[a-z_]+(\.[a-z_]\w*)+$/i.test(word) && !looksRandom(word))) return false;
  return (
    looksLikePassword(word) || /^\d{6,}$/.test(word) || (/^[a-z\d-]+$/.test(word) && /^ *(\r?\n|$)/.test(following))
  );
}

/** The value at the start of `rest`, how far in it starts, and its quote if it has one. */
function readValue(rest: string, { bare }: Form, syntax: Syntax): { value: string; offset: number; quote?: string } {
  const { opening = "", quote, value = (bare ?? WORD).exec(rest)?.[0] ?? "" } = LITERAL.exec(rest)?.groups ?? {};
  // In a script, backticks run a command.
  if (quote) return { value: quote === "`" && syntax === "settings" ? "" : value, offset: opening.length, quote };
  const isValue = !EXPRESSION.test(rest) && (bare || isText(value, rest.slice(value.length), syntax));
  return { value: isValue ? value : "", offset: 0 };
}

/** Where the secrets lie that are given to the name which ends at `nameEnd`. */
export function* findAssigned(text: string, nameEnd: number, syntax: Syntax): Generator<Span> {
  const read = (from: number, length = CONTEXT_LENGTH): string => text.slice(Math.max(from, 0), from + length);
  let nameStart = nameEnd;
  while (nameEnd - nameStart < 80 && /[\w.-]/.test(text[nameStart - 1] ?? "")) nameStart--;
  while (/[.-]/.test(text[nameStart] ?? "")) nameStart++;
  const lastWord = text.slice(nameStart, nameEnd);
  // A name may be two words, as "API key" is.
  const firstWord = /^key$/i.test(lastWord) && /\b(api|secret|access|license) $/i.exec(read(nameStart - 9, 9))?.[0];
  const name = (firstWord || "") + lastWord;
  const nameRating = rateInSyntax(name, syntax);
  if (!nameRating) return;

  const lines = read(nameStart - CONTEXT_LENGTH);
  const before = lines.slice(lines.lastIndexOf("\n") + 1);
  const after = read(nameEnd);
  // The colon assigns nothing in `shown ? "password" : "text"`, in `case "password":` and in `arn:aws:secret:name`.
  if (/^["']? ?:/.test(after) && /(\? +["']?|case ["']|arn:\S*)$/.test(before)) return;
  // In a template, `:password="form.value"` and `[password]="value"` bind an expression.
  if (/^\]?="/.test(after) && /(\s|v-\w+)[:[]$/.test(before)) return;
  const fits = (form: Form): boolean =>
    form.joins.test(after) && form.name?.test(name) !== false && form.before?.test(before) !== false;
  const form = FORMS.find((each) => (each.only ?? syntax) === syntax && fits(each));
  if (!form) return;

  let start = nameEnd + (form.joins.exec(after)?.[0].length ?? 0);
  // A list holds other things too, such as a user's name, so each of its items must look like a secret.
  const list = /^[[(]\s*(?=["'])/.exec(read(start))?.[0] ?? "";
  const rating = nameRating === "possible" ? nameRating : list ? "likely" : (form.rating ?? nameRating);
  const isComment = /^\s*(#|\/\/) [\w ]*$/.test(before) && after.startsWith(":");
  start += list.length;
  for (let strings = 0; strings < MAX_STRINGS; strings++) {
    const { value, offset, quote } = readValue(read(start), form, isComment ? "prose" : syntax);
    // In `"password=" + value + "&"` the quote ends a string.
    if (quote && /^[\s+,.);\]}]/.test(value) && (before + text.slice(nameEnd, start)).split(quote).length % 2 === 0)
      return;
    const isSecret = VALUE_TESTS[rating](value) && !isStandIn(value) && !isDescription(value, name);
    const whole = (isSecret && readValue(read(start, MAX_VALUE_LENGTH), form, syntax).value) || value;
    const end = start + offset + whole.length;
    if (isSecret) yield [start + offset, end];
    const toNextString = quote && (list ? /^["'][\s,+]+(?=["'])/ : /^["']\s*\+\s*(?=["'])/).exec(read(end));
    if (!toNextString) return;
    start = end + toNextString[0].length;
  }
}
