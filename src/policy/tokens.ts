import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  linkSync,
  openSync,
  readFileSync,
  rmSync,
  unlinkSync,
} from "node:fs";
import { dirname } from "node:path";
import { getErrorCode, getErrorMessage, OwnerError } from "../base/errors.ts";
import { createPrivateFile } from "../base/files.ts";
import { createHome, type Home } from "../config/home.ts";
import { DEFAULT_TOKEN_NAME, getTokenPath, listTokenNames, readTokenFiles } from "../store/token-files.ts";

export const TOKEN_VARIABLE = "OPENPROGRAM_MCP_TOKEN";

/** Who a client has proved to be. The default token has no `name`. */
export type Identity = { token: string; clientId: string; name?: string };

/** Makes a token and returns it. If the name already has one, it changes nothing and returns undefined. */
export function createToken(home: Home, name = DEFAULT_TOKEN_NAME): string | undefined {
  const path = getTokenPath(home, name);
  const temporary = `${path}.${crypto.randomUUID()}.tmp`;
  const token = crypto.getRandomValues(Buffer.alloc(32)).toString("base64url");
  createHome(home);
  try {
    createPrivateFile(temporary, `${token}\n`);
    // A rename would overwrite a token that another process has just made, and a link fails instead.
    linkSync(temporary, path);
  } catch (error) {
    if (getErrorCode(error) === "EEXIST" && existsSync(temporary)) return undefined;
    throw new OwnerError(
      `Cannot write the token (${getErrorMessage(error)}). Make ${dirname(path)} a folder that you can write.`,
    );
  } finally {
    if (existsSync(temporary)) rmSync(temporary);
  }
  return readToken(home, name);
}

/** Deletes a token. Returns false if the name has none. */
export function revokeToken(home: Home, name: string): boolean {
  const path = getTokenPath(home, name);
  try {
    unlinkSync(path);
    return true;
  } catch (error) {
    if (getErrorCode(error) === "ENOENT") return false;
    throw new OwnerError(`Cannot delete the token (${getErrorMessage(error)}). Delete ${path} by hand.`);
  }
}

/** Returns a stored token, provided that nobody else could have read or planted it. */
export function readToken(home: Home, name = DEFAULT_TOKEN_NAME): string {
  const path = getTokenPath(home, name);
  const create = `\`openprogram mcp token create${name === DEFAULT_TOKEN_NAME ? "" : ` ${name}`}\``;
  const createUnusableError = (problem: string): OwnerError =>
    new OwnerError(`${path} ${problem}. Run \`openprogram mcp token revoke ${name}\`, then ${create}.`);

  let file: number;
  try {
    // The checks below are made on the open file, so it cannot be swapped. O_NONBLOCK keeps a FIFO from blocking.
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch (error) {
    const code = getErrorCode(error);
    if (code === "ENOENT")
      throw new OwnerError(`There is no token at ${path}. Run ${create}, or correct OPENPROGRAM_HOME.`);
    if (code === "ELOOP") throw createUnusableError("is a symbolic link, not a regular file");
    throw new OwnerError(`${path} cannot be read (${code}). Make it yours, with mode 0600.`);
  }
  using _ = { [Symbol.dispose]: () => closeSync(file) };
  const stats = fstatSync(file);
  const mode = (stats.mode & 0o7777).toString(8).padStart(4, "0");
  if (!stats.isFile()) throw createUnusableError("is not a regular file");
  if (stats.uid !== process.getuid?.()) throw createUnusableError("belongs to another user");
  if (mode !== "0600") throw new OwnerError(`${path} has mode ${mode}, not 0600. Run \`chmod 600\` on it.`);
  const token = readFileSync(file, "utf8").trim();
  if (!token) throw createUnusableError("is empty");
  return token;
}

function describeMismatch(given: string): string {
  if (!given) return "is not set";
  return /^(\$|\{env:|%)/.test(given)
    ? "holds a placeholder that the client did not expand"
    : "does not match any stored token";
}

/** The name of the token file that holds this token, whether or not that file is usable. */
export function findTokenName(home: Home, token = ""): string | undefined {
  return [...readTokenFiles(home)].find(([, stored]) => isSameToken(stored, String(token).trim()))?.[0];
}

/** Returns the identity that belongs to the presented token, or throws. */
export function authenticate(home: Home, presented = ""): Identity {
  const token = presented.trim();
  try {
    // The file is found first and checked second, so that a refusal names the problem of this client's own file.
    const name = findTokenName(home, token);
    if (name && isSameToken(readToken(home, name), token))
      return { token, clientId: deriveClientId(token), name: name === DEFAULT_TOKEN_NAME ? undefined : name };
    // With no named token, a missing or unusable default token is the cause to report.
    if (listTokenNames(home).every((each) => each === DEFAULT_TOKEN_NAME)) readToken(home);
    throw new OwnerError(
      `${TOKEN_VARIABLE} ${describeMismatch(token)}. Run \`openprogram mcp config <client> --install\` to renew the client's entry.`,
    );
  } catch (error) {
    throw new OwnerError(`MCP server authentication failed\n${getErrorMessage(error)}`);
  }
}

/** Whether a running server has lost its access, because its token's file is gone, unusable or holds another. */
export function isRevoked(home: Home, { name, token }: Identity): boolean {
  try {
    return !isSameToken(readToken(home, name), token);
  } catch {
    return true;
  }
}

/** Compares digests, which have one length, so that the time it takes reveals nothing about either token. */
function isSameToken(a: string, b: string): boolean {
  // Bun has this on the global `crypto`, which spares start-up the loading of `node:crypto`.
  const bunCrypto = crypto as unknown as { timingSafeEqual(a: ArrayBufferView, b: ArrayBufferView): boolean };
  return bunCrypto.timingSafeEqual(Bun.SHA256.hash(a), Bun.SHA256.hash(b));
}

export function deriveClientId(token: string): string {
  return Bun.SHA256.hash(token, "hex").slice(0, 16);
}
