import type { ErrorKind } from "./recovery.ts";

export type KnownError = {
  kind: ErrorKind;
  /** A provider that is known to send it. The row holds for every provider that says the same. */
  provider: string;
  /** The statuses that it may come with. The first is the sample's, and 0 is an error inside a stream. */
  statuses: number[];
  /** Matched against the error's message and its codes, which are one to a line. */
  pattern: RegExp;
  /** The body's `error`, shortened. The tests classify each one. */
  sample: string | object;
};

/** Servers disagree on the status of a request that they cannot take. */
const INVALID = [400, 0, 404, 413, 415, 422];
/** llama.cpp, Ollama and some gateways even use 500, so only a precise pattern may be given these. */
const INVALID_OR_500 = [...INVALID, 500];
const LIMITED = [429, 0, 400, 402, 403];

/** The first row that matches, and whose recovery applies to the request, decides. */
// biome-ignore format: two or three lines for each row
export const KNOWN_ERRORS: KnownError[] = [
  { kind: "no-such-api", provider: "llama.cpp", statuses: [404, 405], pattern: /^(?!.*\bmodel\b)/i,
    sample: "File Not Found" },
  { kind: "no-such-api", provider: "LM Studio", statuses: [0], pattern: /unexpected endpoint/i,
    sample: "Unexpected endpoint or method. (POST /api/chat)" },
  { kind: "wrong-path", provider: "LM Studio", statuses: [0], pattern: /unexpected endpoint/i,
    sample: "Unexpected endpoint or method. (POST /chat/completions)" },

  { kind: "bad-call", provider: "Groq", statuses: INVALID, pattern: /^tool_use_failed$/m,
    sample: { code: "tool_use_failed", message: "tool call validation failed: parameters for tool look did not match schema" } },
  { kind: "bad-call", provider: "Ollama", statuses: [500, 0], pattern: /^error parsing tool call/,
    sample: "error parsing tool call: raw='{\"q\":', err=unexpected end of JSON input" },

  { kind: "loading", provider: "llama.cpp", statuses: [503, 500, 0], pattern: /loading model|model.{0,40} is (currently |still )?loading/i,
    sample: { code: 503, type: "unavailable_error", message: "Loading model" } },
  { kind: "context-shared", provider: "llama.cpp", statuses: [500, 0], pattern: /^context size has been exceeded/i,
    sample: { code: 500, type: "server_error", message: "Context size has been exceeded." } },

  { kind: "output-unaffordable", provider: "OpenRouter", statuses: [402], pattern: /can only afford \d+/,
    sample: "This request requires more credits, or fewer max_tokens. You requested up to 8192 tokens, but can only afford 3919." },
  { kind: "credit-reserved", provider: "OpenRouter", statuses: [402], pattern: /^/,
    sample: "This request would exceed your available credits given your current in-flight requests." },
  { kind: "quota-spent", provider: "DeepSeek", statuses: [402], pattern: /^/,
    sample: "Insufficient Balance" },
  { kind: "quota-spent", provider: "OpenAI", statuses: LIMITED, pattern: /insufficient.(quota|balance|credit)|billing.hard.limit/i,
    sample: { code: "insufficient_quota", message: "You exceeded your current quota, please check your plan and billing details." } },
  { kind: "quota-spent", provider: "Anthropic", statuses: LIMITED, pattern: /credit balance|spend_limit|reached your.{0,30}usage limit/i,
    sample: { type: "rate_limit_error", message: "You have reached your API usage limits.", details: { error_code: "enforced_spend_limit_reached" } } },
  { kind: "quota-spent", provider: "Google", statuses: LIMITED, pattern: /^(?!.*per.?min).*per.?(day|month)/im,
    sample: { message: "You exceeded your current quota.", details: [{ violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }] }] } },
  { kind: "over-minute-limit", provider: "Groq", statuses: [413, 429, 0], pattern: /per min.{0,20}Limit \d+, Requested \d+/i,
    sample: "Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested 8264, please reduce your message size." },
  { kind: "minute-limit", provider: "OpenAI", statuses: [429, 413, 0], pattern: /per.?min|\b[RT]PM\b/i,
    sample: "Rate limit reached for m on requests per min (RPM): Limit 3, Used 3, Requested 1." },

  { kind: "moderated", provider: "OpenRouter", statuses: [403, 400, 0], pattern: /moderation|flagged|content.(policy|filter)/i,
    sample: 'm requires moderation on OpenAI. Your input was flagged for "harassment".' },
  { kind: "bad-key", provider: "Anthropic", statuses: [401], pattern: /^/,
    sample: { type: "authentication_error", message: "invalid x-api-key" } },
  { kind: "bad-key", provider: "Google", statuses: [400, 403, 0], pattern: /API_KEY_INVALID|(invalid|incorrect).api.key|api key (not valid|expired)/i,
    sample: { message: "API key not valid. Please pass a valid API key.", details: [{ reason: "API_KEY_INVALID" }] } },

  { kind: "max-completion-tokens", provider: "OpenAI", statuses: INVALID, pattern: /use .?max_completion_tokens|unsupported parameter: .?max_tokens/i,
    sample: "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead." },
  { kind: "no-stream-options", provider: "Mistral", statuses: INVALID, pattern: /stream_options/,
    sample: { detail: [{ type: "extra_forbidden", loc: ["body", "stream_options"], msg: "Extra inputs are not permitted" }] } },
  { kind: "no-reasoning-effort", provider: "OpenAI", statuses: INVALID, pattern: /reasoning.?effort|effort parameter|does not support '(none|low|medium|x?high|max)'|thinking.?(level|budget|config)/i,
    sample: { param: "reasoning.effort", message: "Unsupported parameter: 'reasoning.effort' is not supported with this model." } },
  { kind: "no-reasoning-effort", provider: "Ollama", statuses: INVALID, pattern: /does not support thinking|think value/i,
    sample: '"llama3.2" does not support thinking' },
  { kind: "needs-reasoning", provider: "DeepSeek", statuses: INVALID, pattern: /reasoning_content.{0,40}(passed back|is missing)|missing .?reasoning_content/i,
    sample: "The `reasoning_content` in the thinking mode must be passed back to the API." },
  { kind: "no-reasoning", provider: "Groq", statuses: INVALID, pattern: /reasoning(_content|_details)?\W.{0,60}(unsupported|not permitted)/i,
    sample: "'messages.1': property 'reasoning_content' is unsupported" },
  { kind: "no-reasoning", provider: "OpenAI", statuses: INVALID, pattern: /encrypted content is not supported/i,
    sample: { param: "include", message: "Encrypted content is not supported with this model." } },
  { kind: "stale-reasoning", provider: "Anthropic", statuses: INVALID, pattern: /signature|thinking.{0,40}block/i,
    sample: "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation." },
  { kind: "stale-reasoning", provider: "OpenAI", statuses: INVALID, pattern: /encrypted.content|of type .?reasoning/i,
    sample: { code: "invalid_encrypted_content", message: "The encrypted content could not be verified." } },
  { kind: "no-tools", provider: "Ollama", statuses: INVALID_OR_500, pattern: /(not|n't) support (tools|(tool|function) (use|call))/i,
    sample: "registry.ollama.ai/library/gemma3:1b does not support tools" },
  { kind: "no-tools", provider: "OpenRouter", statuses: INVALID, pattern: /support tool use/i,
    sample: "No endpoints found that support tool use." },
  { kind: "no-tools", provider: "Google", statuses: INVALID, pattern: /(\btools|(tool|function) (use|calling))\W+(is|are) (not (enabled|supported)|unsupported)/i,
    sample: "Function calling is not enabled for models/gemma-3-27b-it" },
  { kind: "no-tools", provider: "vLLM", statuses: INVALID_OR_500, pattern: /requires --(enable-auto-tool-choice|jinja)/,
    sample: '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set' },
  { kind: "bad-schema", provider: "llama.cpp", statuses: INVALID_OR_500, pattern: /schema conversion|pattern must start|parse grammar/i,
    sample: "JSON schema conversion failed:\nPattern must start with '^' and end with '$'" },
  { kind: "bad-schema", provider: "OpenAI", statuses: INVALID, pattern: /invalid schema|schema is invalid|function_?declarations|unmarshal.{0,80}tools\./i,
    sample: "Invalid schema for function 'look': 'uri' is not a valid format." },

  // Each of these speaks of the whole request, because a tool's name or `max_tokens` can be "too long" as well.
  { kind: "too-long", provider: "OpenAI", statuses: INVALID_OR_500, pattern: /context.?(length|window|size|limit).{0,20}exceed|reduce the length of the messages/i,
    sample: { code: "context_length_exceeded", message: "Your input is too big for this model." } },
  { kind: "too-long", provider: "Ollama", statuses: INVALID_OR_500, pattern: /(exceed|greater than|longer than|overflow).{0,40}context.?(length|window|size|limit)/i,
    sample: "the input length exceeds the context length" },
  { kind: "too-long", provider: "vLLM", statuses: INVALID_OR_500, pattern: /max(imum)?.(context|prompt|input).length|maximum model length/i,
    sample: "This model's maximum context length is 131072 tokens. However, you requested 138192 tokens" },
  { kind: "too-long", provider: "Anthropic", statuses: INVALID_OR_500, pattern: /\b(prompt|input|request|conversation)( is)?[ _]too[ _](long|large)/i,
    sample: "prompt is too long: 213462 tokens > 200000 maximum" },
  { kind: "too-long", provider: "Google", statuses: INVALID_OR_500, pattern: /input token count.{0,40}exceeds|exceeded model token limit/i,
    sample: "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)" },
  { kind: "too-long", provider: "LM Studio", statuses: INVALID_OR_500, pattern: /n_keep.{0,20}>= n_ctx/,
    sample: "Cannot truncate prompt with n_keep (135169) >= n_ctx (131072)" },

  { kind: "output-limit", provider: "Anthropic", statuses: INVALID, pattern: /max_?(completion_|output_?|new_)?tokens|(output|completion) tokens/i,
    sample: "max_tokens: 8192 > 4096, which is the maximum allowed number of output tokens for claude-3-haiku-20240307" },
  { kind: "bad-image", provider: "llama.cpp", statuses: INVALID_OR_500, pattern: /image input/i,
    sample: "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj" },
  // A server without vision may instead object to the list of blocks, or to the message, that carries an image.
  { kind: "bad-image", provider: "Mistral", statuses: INVALID, pattern: /image|\bvision|multi-?modal|content.{0,30}(type|string)|role .?user.? after/i,
    sample: "Unexpected role 'user' after role 'tool'" },
  { kind: "too-long", provider: "nginx", statuses: [413], pattern: /^/,
    sample: "" },
];
