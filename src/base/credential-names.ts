/** Words that may follow a credential's name and leave it one, as in `DB_PASSWORD_PROD` or `secretKeyBase`. */
const SUFFIXES =
  /( (\d+|v|prod|production|dev|staging|test|live|local|admin|root|old|new|default|value|string|base|b|hex|plain|confirm(ation)?))+$/;

/** Names that only look like a credential's, however random their value is. */
const NOT_SECRET =
  /\b(public key token|(existing|pull) secret)$|\b(pub|public|publishable|site|cache|foreign|sort|partition|idempotency|object|s 3|gpg) ?key$|\b(client|request|change|page|pagination|next|starting|continuation|idempotency|lock) token$|\b(id|name|file|path|dir|url|uri|arn|ref|env|hash|digest|type|algorithm|chars|alphabet|pattern|regex|prefix|address)$/;

/** A name that is about a credential, such as `showPassword` or `INVALID_API_KEY`. */
const ABOUT = /^(is|has|use|show|hide|forgot|reset|change|get|load|allow|invalid|wrong|missing|no|err|error|label|on) /;

/** How surely a name marks a credential. A `password` is one, but a `token` or a `key` is often something else. */
const RATINGS = {
  certain:
    /(pass ?(word|wd|phrase|code)|pwd|secret|\bpw|(^|wpa |wifi )psk|(^|\b(db|pg|mysql|redis|smtp|e?mail|ftp|user|admin|root|wifi|default|auth|become|ssh|require|store|key) ?)pass|masterauth|(api|access|secret|private|signing|encryption|master|license|account|auth|app|hmac|jwt|shared|subscription) ?key|(api|access|auth|refresh|bearer|bot|session|secret|private|admin) ?token)$/,
  likely: /(token|\b(pass|psk|auth|authorization|credentials?|creds|passwords|api (keys|tokens)))$/,
  possible: /key$|\b(cookie|salt|pepper|sig|pat|secrets|key data)$|\b(password|secret|api key|token) /,
};

export type Rating = keyof typeof RATINGS;

/** The words of a name in any style, in lower case: "db password 2" for `dbPassword2` and `DB_PASSWORD_2`. */
export function toWords(name: string): string {
  return (name.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? []).join(" ").toLowerCase();
}

export function rateName(name: string): Rating | undefined {
  const words = toWords(name).replace(SUFFIXES, "");
  const rating = (Object.keys(RATINGS) as Rating[]).find((each) => RATINGS[each].test(words));
  if (!rating || NOT_SECRET.test(words)) return undefined;
  return rating === "certain" && ABOUT.test(words) ? "likely" : rating;
}

export const isCredentialName = (name: string): boolean => rateName(name) !== undefined;
