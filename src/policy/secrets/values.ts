import { toWords } from "../../base/credential-names.ts";

/** `${NAME}`, `$(command)`, `{{ name }}`, `{name}`, `$NAME`, `%NAME%`, `%s`, `<your key>` and their like. */
const REFERENCE =
  /^(\$[({]|\{[{%]|<[%?]|#\{).*|[$#%]\{[^{}]*\}|\{\{.*|\{[\w .[\]'"()!:-]*\}|\B[$\\]\([\w .]+\)|\B\$([A-Z_][A-Z\d_]*|[a-zA-Z][a-zA-Z_:>-]*|\d)\b|^%[\w():]+%$|^@[a-z._]+@$|^\(\(.+\)\)$|^\$[a-zA-Z]+_\w+$|\B%(\(\w+\))?[sdvq]\b|<[^<>]+>|\[[a-zA-Z _-]+\]/g;

const PLACEHOLDER = /\b(your|here|example|placeholder|redacted|replace|insert|todo|tbd|change ?(me|this))\b|^your|^x+$/;

/** What stands where a value could: a type, a keyword, a switch, a version or the name of an algorithm. */
const KEYWORD =
  /^(true|false|yes|no|on|off|null|nil|none|undefined|empty|unset|string|str|text|bytes|number|int|integer|bool|boolean|object|function|any|required|optional|hidden|include|inherit|read|write|auto|default|env|value|unknown|ok|passed|dummy|missing|plain|lock|n\/a|1password|#[\da-f]{6}|[~^>=v]*\d+(\.\d+)+|(base64|sha-?\d+|md5|utf-?8|oauth2|k8s|2fa|argon2\w*|\d+-(bit|byte|char))[a-z/-]*)$/i;

/** A path, an address, a pointer into a store of secrets, a regular expression or the rules of a validator. */
const LOCATION_OR_PATTERN =
  /^([a-z][\w+.-]*:\/\/|(arn|urn|env|file|vault|secret):|projects\/|@[\w-]+\/|ENC[[(]|(~|\.{0,2})\/[A-Z]?[a-z_.:-]+(\/|$)|[A-Z]:\\|required\||\\(033|x1b|e)\[)|^[\w./:-]+\.(pem|key|json|txt|p12|crt|zip|png|svg|ya?ml|[jt]s|html)$|\w@[\w.-]+\.(com|org|net)$|\[\^|\(\?[=:!]|[[z](A-Z|a-z|0-9)|\\[wds][*+{]/;

const CREDENTIAL_WORD = /\b(pass(word|wd|phrase)?s?|pwd?|secrets?|tokens?|keys?|apikey|credentials?)\b/;
const TRANSLATED_LABEL =
  /^\D*\b(passwort|kennwort|senha|wachtwoord|salasana|adgangskode|passord|heslo|parola|mot de passe)\b\D*$/;
const VARIABLE_OR_HEADER = /^[A-Z][A-Z\d]*(_[A-Z]+)+$|^[Xx](-[A-Za-z]+)+$/;
const FILLER_WORD = /^(x|id|aws|new|current|user|access|token|key|pass(word|wd)?)$/;
const MESSAGE_TO_USER =
  /^[A-Z][a-z]*:? [a-z']+\b|: +$|(^| )(must|should|required|invalid|not|enter|least|too|see|ask|for|of)\b/;
const IDENTIFIER_WITH_DIGITS = /^([a-zA-Z\d]+[_:.-]{1,2}){3}[\w:.-]*$|^[A-Z]+(_[A-Z\d]+)+$|^[a-z_-]+[_-]v\d$/;

/** Whether a machine made the value up: it changes between digits, capitals and small letters as no words do. */
export function looksRandom(value: string): boolean {
  if (!/^(?=.*[a-z])(?=.*[^._:,=-]{12})[^\s\\;]{16,}$/i.test(value)) return false;
  const runs = value.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g) ?? [];
  return runs.join("").length / runs.length < 3.4 || /[\da-f]{16}|\d[a-z]+\d+[a-z]+\d/i.test(value);
}

/** Whether the value is random, or its letters touch digits or symbols and it is no name such as `use_s3_for_logs`. */
export function looksLikePassword(value: string): boolean {
  const isMixed = /^\S{6,}$/.test(value) && /[a-z][\d!@#$%^&*+]|[\d!@#$%^&*+][a-z]|\d[!@#$%^&*]/i.test(value);
  return (isMixed && !IDENTIFIER_WITH_DIGITS.test(value)) || looksRandom(value);
}

/** Whether the value only stands for a secret, which is kept elsewhere or is yet to be filled in. */
export function isStandIn(value: string): boolean {
  if (!/[\p{L}\d]/u.test(value) || /\.\.\.|…|\*{4}|[xX]{6}|\[redacted/.test(value) || KEYWORD.test(value)) return true;
  const rest = value.replace(REFERENCE, " ");
  if (rest.split(" ").some(looksLikePassword)) return false;
  return rest === value ? PLACEHOLDER.test(toWords(value)) : !/[!#$%^*+~]/.test(rest);
}

/** Whether the value describes the credential called `name`: it is its label, its location or another name for it. */
export function isDescription(value: string, name: string): boolean {
  const words = toWords(value);
  const isForeignLabel = TRANSLATED_LABEL.test(words) || /^\D*[^\0-\x7f]\D*$/.test(value);
  if (isForeignLabel || LOCATION_OR_PATTERN.test(value)) return true;
  // A plain `key` with a short random value or a UUID identifies a row.
  if (/^key$/i.test(name) && (value.length < 24 || /^\w{8}(-\w{4}){3}-\w{12}$/.test(value))) return true;
  const mentionsOne = CREDENTIAL_WORD.test(words);
  if (/\s/.test(value)) return MESSAGE_TO_USER.test(value) || (mentionsOne && /^[A-Z]\D*$/.test(value));
  if (!mentionsOne || value.length > 80 || looksRandom(value)) return false;
  if (VARIABLE_OR_HEADER.test(value) || /^[a-z]*([./:#[][a-z_-]+\]?)+$/i.test(value)) return true;
  const nameLetters = toWords(name).replaceAll(" ", "");
  return words.split(" ").every((word) => nameLetters.includes(word) || FILLER_WORD.test(word));
}
