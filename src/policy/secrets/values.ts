import { isCredentialName, toWords } from "../../base/credential-names.ts";

/** `${NAME}`, `{{ name }}`, `{name}`, `$(command)`, `$NAME`, `%NAME%`, `%s`, `<your key>` and their like. */
const REFERENCE =
  /[$#%]\{[^}]*\}?|\{\{.*|\{%.*|<%.*|\{[\w.[\]'"()!:]*\}|[$\\]\([a-z][^)]*\)?|\$([A-Z_][A-Z\d_]*|[a-z][a-zA-Z_:]*|\d)\b|%\w+%|%(\(\w+\))?[sdvq]|<[^<>]+>|\[[a-zA-Z _-]+\]/g;

const PLACEHOLDER =
  /\b(your|here|example|placeholder|redacted|replace|insert|todo|tbd|change ?(me|this))\b|^(your|dummy$|fake$)|xxxx|^x+$/;

/** What stands where a value could: a type, a keyword or a switch. */
const KEYWORD =
  /^(true|false|yes|no|on|off|null|nil|none|undefined|empty|unset|string|str|text|bytes|number|int|integer|bool|boolean|object|function|any|required|optional|hidden|include|inherit|read|write|auto|default|env|value|unknown|ok|passed)$/i;

/** A path, an address, a selector, or a pointer into a secret store. */
const LOCATION =
  /^([a-z][\w+.-]*:\/\/|(arn|urn|env|file|vault|secret):|os\.environ\/|@[\w-]+\/|ENC[[(]|(~|\.{0,2})\/[a-z_.:-]+(\/|$)|[A-Z]:\\)|^[\w./-]+\.(pem|key|json|txt|p12|crt|ya?ml|[jt]s|html)$/;

const NAMES_A_CREDENTIAL = /\b(pass(word|phrase|wort)?s?|secrets?|tokens?|keys?|credentials?|contrase|passe|senha)\b/;
const COMMON_WORD = /\b(the|a|an|is|are|to|of|for|in|or|and|not|be|must|if|with|this|from|at|see|use)\b/;

/** Whether a machine made the value up: it changes between digits, capitals and small letters as no words do. */
export function looksRandom(value: string): boolean {
  const runs = value.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g) ?? [];
  const { length } = runs.join("");
  return length >= 14 && !/\s/.test(value) && length / runs.length < (length < 24 ? 3 : 3.5);
}

/** Whether the value has letters with a digit or a symbol, which an ordinary word or name has not. */
export const looksLikePassword = (value: string): boolean =>
  /^\S{6,}$/.test(value) && /[a-z]/i.test(value) && /\d|[!@#$%^&*+]/.test(value);

/** Whether the value only stands for a secret, which is kept elsewhere or is yet to be filled in. */
export function isStandIn(value: string): boolean {
  const rest = value.replace(REFERENCE, "");
  if (rest !== value && /^[\w\s:./,;=@|"'{}()\\-]*$/.test(rest) && !looksRandom(rest)) return true;
  if (!/[\p{L}\d]/u.test(value) || /\.\.\.|…|\*{3}|[xX]{6}|\[redacted\]/.test(value)) return true;
  return KEYWORD.test(value) || (!looksRandom(value) && PLACEHOLDER.test(toWords(value)));
}

/** Whether the value describes the credential called `name`: it is its label, its location or another name for it. */
export function isDescription(value: string, name: string): boolean {
  if (LOCATION.test(value) || !/[a-z\d]/i.test(value)) return true;
  if (looksRandom(value)) return false;
  const words = toWords(value);
  if (/\s/.test(value))
    return NAMES_A_CREDENTIAL.test(words) || COMMON_WORD.test(words) || /^\p{Lu}[\p{Ll}\s]+[.:?!]?$/u.test(value);
  if (/^(required|nullable|sometimes)\|/.test(value)) return true;
  if (/\d|[!@%^&*+]/.test(value.replace(/^[A-Z][A-Z\d]*_/, "")) || !NAMES_A_CREDENTIAL.test(words)) return false;
  const squashed = words.replace(/^(x|new|current) | /g, "");
  const isVariable = /^[A-Z\d]+(_[A-Z]+)+$|[./:#[]/.test(value) && isCredentialName(value);
  return isVariable || toWords(name).replaceAll(" ", "").includes(squashed) || squashed === "passwort";
}
