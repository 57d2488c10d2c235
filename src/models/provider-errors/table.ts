import type { ErrorKind } from "./recovery.ts";

type KnownError = {
  kind: ErrorKind;
  /** A provider that is known to send it. The row holds for every provider that says the same. */
  provider: string;
  /** The statuses that it may come with, where 0 is an error inside a stream. */
  statuses: number[];
  /** Matched against the error's message and its codes, which are one to a line. */
  pattern: RegExp;
};

/** Servers disagree on the status of a request that they cannot take. */
const INVALID = [400, 0, 404, 413, 415, 422];
/** llama.cpp, Ollama and some gateways even use 500, so only a precise pattern may be given these. */
const INVALID_OR_500 = [...INVALID, 500];
const LIMITED = [429, 0, 400, 402, 403];

/** The first row that matches, and whose recovery applies to the request, decides. The tests have a sample of each. */
// biome-ignore format: one line for each row
export const KNOWN_ERRORS: KnownError[] = [
  { kind: "no-such-api", provider: "llama.cpp", statuses: [404, 405], pattern: /^(?!.*\bmodel\b)/i },
  { kind: "no-such-api", provider: "LM Studio", statuses: [0], pattern: /unexpected endpoint/i },
  { kind: "wrong-path", provider: "LM Studio", statuses: [0], pattern: /unexpected endpoint/i },

  { kind: "bad-call", provider: "Groq", statuses: INVALID, pattern: /^tool_use_failed$/m },
  { kind: "bad-call", provider: "Ollama", statuses: [500, 0], pattern: /^error parsing tool call/ },

  { kind: "loading", provider: "llama.cpp", statuses: [503, 500, 0], pattern: /loading model|model.{0,40} is (currently |still )?loading/i },
  { kind: "context-shared", provider: "llama.cpp", statuses: [500, 0], pattern: /^context size has been exceeded/i },

  { kind: "output-unaffordable", provider: "OpenRouter", statuses: [402], pattern: /can only afford \d+/ },
  { kind: "credit-reserved", provider: "OpenRouter", statuses: [402], pattern: /^/ },
  { kind: "quota-spent", provider: "DeepSeek", statuses: [402], pattern: /^/ },
  { kind: "quota-spent", provider: "OpenAI", statuses: LIMITED, pattern: /insufficient.(quota|balance|credit)|billing.hard.limit/i },
  { kind: "quota-spent", provider: "Anthropic", statuses: LIMITED, pattern: /credit balance|spend_limit|reached your.{0,30}usage limit/i },
  { kind: "quota-spent", provider: "Google", statuses: LIMITED, pattern: /^(?!.*per.?min).*per.?(day|month)/im },
  { kind: "over-minute-limit", provider: "Groq", statuses: [413, 429, 0], pattern: /per min.{0,20}Limit \d+, Requested \d+/i },
  { kind: "minute-limit", provider: "OpenAI", statuses: [429, 413, 0], pattern: /per.?min|\b[RT]PM\b/i },

  { kind: "moderated", provider: "OpenRouter", statuses: [403, 400, 0], pattern: /moderation|flagged|content.(policy|filter)/i },
  { kind: "bad-key", provider: "Anthropic", statuses: [401], pattern: /^/ },
  { kind: "bad-key", provider: "Google", statuses: [400, 403, 0], pattern: /API_KEY_INVALID|(invalid|incorrect).api.key|api key (not valid|expired)/i },

  { kind: "max-completion-tokens", provider: "OpenAI", statuses: INVALID, pattern: /use .?max_completion_tokens|unsupported parameter: .?max_tokens/i },
  { kind: "no-stream-options", provider: "Mistral", statuses: INVALID, pattern: /stream_options/ },
  { kind: "no-reasoning-effort", provider: "OpenAI", statuses: INVALID, pattern: /reasoning.?effort|effort parameter|does not support '(none|low|medium|x?high|max)'|thinking.?(level|budget|config)|only works in thinking mode/i },
  { kind: "no-reasoning-effort", provider: "Ollama", statuses: INVALID, pattern: /does not support thinking|think value/i },
  { kind: "needs-reasoning", provider: "DeepSeek", statuses: INVALID, pattern: /reasoning_content.{0,40}(passed back|is missing)|missing .?reasoning_content/i },
  { kind: "no-reasoning", provider: "Groq", statuses: INVALID, pattern: /reasoning(_content|_details)?\W.{0,60}(unsupported|not permitted)/i },
  { kind: "no-reasoning", provider: "OpenAI", statuses: INVALID, pattern: /encrypted content is not supported/i },
  { kind: "stale-reasoning", provider: "Anthropic", statuses: INVALID, pattern: /signature|thinking.{0,40}block/i },
  { kind: "stale-reasoning", provider: "OpenAI", statuses: INVALID, pattern: /encrypted.content|of type .?reasoning|item with id .?rs_/i },
  { kind: "no-tools", provider: "Ollama", statuses: INVALID_OR_500, pattern: /(not|n't) support (tools|(tool|function) (use|call))/i },
  { kind: "no-tools", provider: "OpenRouter", statuses: INVALID, pattern: /support tool use/i },
  { kind: "no-tools", provider: "Google", statuses: INVALID, pattern: /(\btools|(tool|function) (use|calling))\W+(is|are) (not (enabled|supported)|unsupported)/i },
  { kind: "no-tools", provider: "vLLM", statuses: INVALID_OR_500, pattern: /requires --(enable-auto-tool-choice|jinja)/ },
  { kind: "bad-schema", provider: "llama.cpp", statuses: INVALID_OR_500, pattern: /schema conversion|pattern must start|parse grammar/i },
  { kind: "bad-schema", provider: "OpenAI", statuses: INVALID, pattern: /invalid (json )?schema|schema is invalid|function_?declarations|unmarshal.{0,80}tools\./i },

  // Each of these speaks of the whole request, because a tool's name or `max_tokens` can be "too long" as well.
  { kind: "too-long", provider: "OpenAI", statuses: INVALID_OR_500, pattern: /context.?(length|window|size|limit).{0,20}exceed|reduce the length of the messages/i },
  { kind: "too-long", provider: "Ollama", statuses: INVALID_OR_500, pattern: /(exceed|greater than|longer than|overflow).{0,40}context.?(length|window|size|limit)/i },
  { kind: "too-long", provider: "vLLM", statuses: INVALID_OR_500, pattern: /max(imum)?.(context|prompt|input).length|maximum model length/i },
  { kind: "too-long", provider: "Anthropic", statuses: INVALID_OR_500, pattern: /\b(prompt|input|request|conversation)( is)?[ _]too[ _](long|large)/i },
  { kind: "too-long", provider: "Google", statuses: INVALID_OR_500, pattern: /input token count.{0,40}exceeds|exceeded model token limit/i },
  { kind: "too-long", provider: "LM Studio", statuses: INVALID_OR_500, pattern: /n_keep.{0,20}>= n_ctx/ },
  // This limits the sum of input and output. Read as an output limit, it would yield the size of the input.
  { kind: "too-long", provider: "Together", statuses: INVALID, pattern: /\b(inputs?|prompt)\W+tokens.{0,40}max_\w*tokens/i },

  { kind: "output-limit", provider: "Anthropic", statuses: INVALID, pattern: /max_?(completion_|output_?|new_)?tokens|(output|completion) tokens/i },
  { kind: "bad-image", provider: "llama.cpp", statuses: INVALID_OR_500, pattern: /image input/i },
  // A server without vision may instead object to the list of blocks, or to the message, that carries an image.
  { kind: "bad-image", provider: "Mistral", statuses: INVALID, pattern: /image|\bvision|multi-?modal|content.{0,30}(type|string)|role .?user.? after/i },
  { kind: "too-long", provider: "nginx", statuses: [413], pattern: /^/ },
];
