import { isCredentialName } from "../../base/credential-names.ts";
import { MASK } from "../../base/log.ts";
import type { Config, MountConfig } from "../../config/schema.ts";
import { redactSecrets } from "../secrets.ts";
import { looksRandom } from "./values.ts";

const maskUrl = (url: string): string => url.replace(/(?<=\/\/)[^/]+(?=@)|(?<=\?).+/g, MASK);

function maskValues(values: Record<string, string> = {}): void {
  for (const name of Object.keys(values)) values[name] = MASK;
}

/** Hides a credential's value in `--name value`, `--name=value` and `Name: value`, and a key that stands alone or in a URL. */
function redactArgument(argument: string, previous = ""): string {
  if (/^--?[\w.-]+$/.test(previous) && isCredentialName(previous) && !argument.startsWith("--")) return MASK;
  const [start = "", name = ""] = /^(?:--[\w-]+=(?=[\w-]+(?:=|:(?!\/))))?([\w.-]+)(?:=|: ?)(?=.)/.exec(argument) ?? [];
  if (isCredentialName(name) && !argument.startsWith("//", start.length)) return start + MASK;
  const word = /^https?:/.test(argument) ? /[\w-]{20,}/g : /^\w[\w-]{19,}$/g;
  return argument.replace(word, (found) => (looksRandom(found) ? MASK : found));
}

export const redactArguments = (args: string[]): string[] =>
  args.map((argument, at) => redactSecrets(redactArgument(argument, args[at - 1])).text);

/** Redacts what a mounted server said, in which it may repeat its variables and arguments. */
export function redactMountOutput(text: string, { args, env }: MountConfig): string {
  const shown = redactArguments(args);
  const hidden = args.flatMap((argument, at) => {
    const [before = "", ...after] = shown[at]?.split(MASK) ?? [];
    return after.length > 0 ? argument.slice(before.length, argument.length - (after.at(-1)?.length ?? 0)) : [];
  });
  const variables = Object.entries(env).flatMap(([name, value]) => (isCredentialName(name) ? value : []));
  const secrets = [...hidden, ...variables].filter(({ length }) => length >= 6);
  return redactSecrets(secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text)).text;
}

/** A copy of a JSON value in which every string is redacted, and masked whole if its key marks a credential. */
function redactJson<Value>(value: Value): Value {
  const redactString = (key: string, item: unknown): unknown =>
    typeof item !== "string" ? item : item && isCredentialName(key) ? MASK : redactSecrets(item).text;
  return JSON.parse(JSON.stringify(value, redactString));
}

/** The config as the owner's commands print it. What they print gets pasted into issues and read by agents. */
export function redactConfig(config: Config): Config {
  const copy = redactJson(config);
  for (const provider of Object.values(copy.providers)) {
    provider.base_url &&= maskUrl(provider.base_url);
    maskValues(provider.headers);
  }
  for (const mount of Object.values(copy.mcp_servers)) {
    mount.args = redactArguments(mount.args);
    maskValues(mount.env);
  }
  copy.network.proxy &&= maskUrl(copy.network.proxy);
  return copy;
}
