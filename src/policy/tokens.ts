import {
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  fsyncSync,
  linkSync,
  openSync,
  readFileSync,
  rmSync,
  writeSync,
} from "node:fs";
import { getErrorCode, getErrorMessage, OwnerError } from "../base/errors.ts";
import { createHome, type Home } from "../config/home.ts";

export const TOKEN_VARIABLE = "OPENPROGRAM_MCP_TOKEN";

const RECREATE = "Run `openprogram mcp token revoke`, then `openprogram mcp token create`.";

const generateRandomText = (bytes: number): string =>
  Buffer.from(crypto.getRandomValues(new Uint8Array(bytes))).toString("base64url");

/** Makes the token. Gives nothing, and changes nothing, if there is one. */
export function createToken(home: Home): string | undefined {
  createHome(home);
  const temporary = `${home.token}.${generateRandomText(9)}.tmp`;
  try {
    const file = openSync(temporary, "wx", 0o600);
    fchmodSync(file, 0o600);
    writeSync(file, `${generateRandomText(32)}\n`);
    fsyncSync(file);
    closeSync(file);
    // link, not rename: rename would overwrite a token that another process has just made.
    linkSync(temporary, home.token);
  } catch (error) {
    if (getErrorCode(error) === "EEXIST") return undefined;
    throw new OwnerError(
      `Cannot write the token (${getErrorMessage(error)}). Make ${home.directory} writable for you.`,
    );
  } finally {
    rmSync(temporary, { force: true });
  }
  return readToken(home);
}

function openToken(path: string): number {
  try {
    // Checking the open file leaves no moment in which to swap it. O_NONBLOCK keeps a FIFO from hanging us.
    return openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch (error) {
    const code = getErrorCode(error);
    if (code === "ENOENT") {
      throw new OwnerError(
        `There is no token at ${path}. Run \`openprogram mcp token create\`, or correct OPENPROGRAM_HOME.`,
      );
    }
    if (code === "ELOOP") throw new OwnerError(`${path} is a symbolic link, not a regular file. ${RECREATE}`);
    throw new OwnerError(`${path} cannot be read (${code}). Make it yours, with mode 0600.`);
  }
}

/** The stored token, provided that nobody else could have read or planted it. */
export function readToken(home: Home): string {
  const file = openToken(home.token);
  try {
    const stats = fstatSync(file);
    const mode = (stats.mode & 0o7777).toString(8).padStart(4, "0");
    if (!stats.isFile()) throw new OwnerError(`${home.token} is not a regular file. ${RECREATE}`);
    if (stats.uid !== process.getuid?.()) throw new OwnerError(`${home.token} belongs to another user. ${RECREATE}`);
    if (mode !== "0600") throw new OwnerError(`${home.token} has mode ${mode}, not 0600. Run \`chmod 600\` on it.`);
    const token = readFileSync(file, "utf8").trim();
    if (!token) throw new OwnerError(`${home.token} is empty. ${RECREATE}`);
    return token;
  } finally {
    closeSync(file);
  }
}

function describeMismatch(given: string): string {
  if (!given) return "is not set";
  return /^(\$|\{env:|%)/.test(given)
    ? "holds a placeholder that the client did not expand"
    : "does not match the stored token";
}

/** Who a client has proved to be. The default token has no `name`. */
export type Identity = { token: string; clientId: string; name?: string };

/** Returns the identity that belongs to the presented token, or throws. */
export function authenticate(home: Home, presented = ""): Identity {
  try {
    const token = readToken(home);
    const given = presented.trim();
    // Digests have one length, so the comparison's time tells nothing of the token's.
    if (timingSafeEqual(Bun.SHA256.hash(token), Bun.SHA256.hash(given)))
      return { token, clientId: deriveClientId(token) };
    throw new OwnerError(
      `${TOKEN_VARIABLE} ${describeMismatch(given)}. Run \`openprogram mcp config <client> --install\` to renew the client's entry.`,
    );
  } catch (error) {
    throw new OwnerError(`MCP server authentication failed\n${getErrorMessage(error)}`);
  }
}

/** Bun has this on the global `crypto`, which spares start-up the loading of `node:crypto`. */
function timingSafeEqual(a: ArrayBufferView, b: ArrayBufferView): boolean {
  return (crypto as unknown as { timingSafeEqual: typeof timingSafeEqual }).timingSafeEqual(a, b);
}

export function deriveClientId(token: string): string {
  return Bun.SHA256.hash(token, "hex").slice(0, 16);
}
