/** Words that may follow a credential's name and leave it one, as in `DB_PASSWORD_PROD` or `secretKeyBase`. */
const SUFFIXES =
  /( (\d+|v|prod|production|dev|staging|test|live|local|old|new|default|value|string|str|base|b|hex|plain|raw|confirm|confirmation))+$/;

/** A name that is about a credential, such as `showPassword`, `existingSecret` or `INVALID_API_KEY`. */
const ABOUT =
  /\b(is|has|use|show|hide|forgot|reset|change|update|get|require|allow|enable|invalid|wrong|missing|bad|no|err|error|label|enter|existing|pull|on|for|of|without)\b/;

const CERTAIN =
  /(pass ?(word|wd|phrase|code)|pwd|secret|\bpw|\bpsk|(^|\b(db|pg|mysql|redis|smtp|mail|email|ftp|user|admin|root|wifi|default|auth|become|ssh) ?|require|store|key|ssh)pass|masterauth|(api|access|secret|private|signing|encryption|master|license|account|auth|app|hmac|jwt|subscription) ?key|(api|access|auth|refresh|bearer|bot|session|secret|private|admin) ?token)$/;

const POSSIBLE =
  /(token|key|\b(pass|auth|authorization|credentials?|cookie|salt|pepper|sig|pat|passwords|secrets|tokens|(api|access) keys))$/;

/** Keys and tokens that are no secret, however random they look. */
const PUBLIC =
  /\b(public|pub|publishable|site|cache|primary|foreign|sort|partition|idempotency|object|gpg|host|page|next) ?(key|token)$/;

/** The words of a name in any style, in lower case: "db password 2" for `dbPassword2` and `DB_PASSWORD_2`. */
export function toWords(name: string): string {
  return (name.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? []).join(" ").toLowerCase();
}

/** How surely a name marks a credential. `password` is certain, but a `token` or a `key` is often something else. */
export function rateName(name: string): "certain" | "possible" | undefined {
  const words = toWords(name).replace(SUFFIXES, "");
  if (CERTAIN.test(words)) return ABOUT.test(words) ? "possible" : "certain";
  return POSSIBLE.test(words) && !PUBLIC.test(words) ? "possible" : undefined;
}

export const isCredentialName = (name: string): boolean => rateName(name) !== undefined;
