import { isAbsolute } from "node:path";
import * as v from "valibot";
import { expandTilde } from "../base/paths.ts";
import { anyObject, strictObject, string, text } from "../base/validation.ts";

export const PROVIDER_TYPES = ["openai-compatible", "openai", "anthropic", "google", "ollama"] as const;

export const CAPABILITIES = [
  "reply",
  "memory.read",
  "memory.source.append",
  "memory.trusted.promote",
  "fs.read",
  "fs.write",
  "process.exec",
  "network.send",
  "runtime.control",
] as const;

const count = v.pipe(
  v.number("must be a number, without quotes"),
  v.safeInteger("must be a whole number"),
  v.minValue(1, "must be at least 1"),
);

/** The maximum is about the longest delay that a timer can hold. A longer one would fire at once. */
export const seconds = v.pipe(
  v.number("must be a number of seconds, without quotes"),
  v.gtValue(0, "must be more than 0"),
  v.maxValue(2_000_000, "must be at most 2000000"),
);

const boolean = v.boolean("must be true or false");

const absolutePath = v.pipe(string, v.transform(expandTilde), v.check(isAbsolute, "must be an absolute path"));

const oneOf = <const Options extends readonly string[]>(options: Options) =>
  v.picklist(options, `must be one of ${options.join(", ")}`);

const list = <Item extends v.GenericSchema>(item: Item) =>
  v.optional(v.array(item, 'must be a list of strings, such as ["a", "b"]'), []);

const named = <Value extends v.GenericSchema>(value: Value) =>
  v.optional(v.pipe(anyObject, v.record(v.string(), value)), {});

const httpUrl = v.pipe(
  string,
  v.check(
    (url) => /^https?:$/.test(URL.parse(url)?.protocol ?? ""),
    "must be a URL that starts with http:// or https://",
  ),
);

const headers = v.pipe(
  anyObject,
  v.record(
    v.pipe(string, v.regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not a header's name; use letters, digits and -")),
    v.pipe(string, v.regex(/^[ -~]*$/, "must be one line of ASCII text")),
  ),
);

const provider = strictObject({
  type: v.optional(oneOf(PROVIDER_TYPES)),
  base_url: v.optional(httpUrl),
  headers: v.optional(headers),
  api_key: v.optional(string),
  api_key_env: v.optional(v.pipe(string, v.regex(/^[A-Za-z_]\w*$/, "must be the name of a variable, without a $"))),
});

const agent = strictObject({
  model: v.optional(v.pipe(string, v.regex(/^[^/\s]+\/\S/, 'must be "<provider>/<model id>", such as "ollama/qwen3"'))),
  instructions: v.optional(string, ""),
  context_window: v.optional(count),
  max_output_tokens: v.optional(count),
  reasoning_effort: v.optional(oneOf(["none", "low", "medium", "high", "xhigh", "max"])),
  options: v.optional(anyObject),
  description: v.optional(string),
  tools: v.optional(v.array(string, 'must be a list of tool names, such as ["memory_search"]')),
  summarise: v.optional(boolean, true),
  briefing: v.optional(boolean, true),
});

const grant = strictObject({
  capability: v.optional(oneOf(CAPABILITIES)),
  read_only: v.optional(boolean, false),
  writes: list(text),
  late: v.optional(boolean),
});

const mount = strictObject({ command: text, args: list(string), env: named(string), tools: named(grant) });

export const configSchema = strictObject({
  mcp_server: v.optional(strictObject({ exposed_tools: list(string) }), {}),
  providers: named(provider),
  agents: named(agent),
  permissions: v.optional(strictObject({ deny: list(text), ask: list(text), allow: list(text) }), {}),
  working_dirs: list(absolutePath),
  shared_dirs: list(absolutePath),
  memory: v.optional(strictObject({ semantic: v.optional(boolean, true) }), {}),
  network: v.optional(
    strictObject({ proxy: v.optional(httpUrl), no_proxy: v.optional(string), ca_file: v.optional(absolutePath) }),
    {},
  ),
  mcp_servers: named(mount),
  limits: v.optional(
    strictObject({
      turn_seconds: v.optional(seconds, 900),
      turn_steps: v.optional(count, 25),
      tool_seconds: v.optional(seconds, 60),
      model_idle_seconds: v.optional(seconds, 300),
      concurrent_requests: v.optional(count, 64),
      daily_tokens: v.optional(count),
    }),
    {},
  ),
});

export type Config = v.InferOutput<typeof configSchema>;
export type AgentConfig = v.InferOutput<typeof agent>;
export type MountConfig = v.InferOutput<typeof mount>;
export type Capability = (typeof CAPABILITIES)[number];
export type ProviderType = (typeof PROVIDER_TYPES)[number];
