import { encodeGguf } from "./gguf.ts";

/**
 * A Llama model that real servers can load, and whose replies are fixed. Its only layer has zero weights, so each token
 * is predicted from the one before it and nothing else: the embedding says which token that was, and the output matrix
 * says which one follows.
 *
 * A reply is a chain of tokens. A chain that starts with a cue is chosen by a message that ends in the cue, because the
 * cue and the template's closing text form one token. Other text is read a byte at a time, so N letters are N tokens.
 */

const END_OF_MESSAGE = "<|im_end|>";
const REPLY_PREFIX = `${END_OF_MESSAGE}\n<|im_start|>assistant\n`;

export const GREETING = "Good day to you.";
export const TRAINED_WINDOW = 16_384;

const DEFAULT_CHAIN = ["Good day", " to you.", END_OF_MESSAGE];
const CUED_CHAINS = {
  "[call]": [
    "<tool_call>",
    '\n{"name": "lookup", "arguments": ',
    '{"city": "Oslo"}}\n',
    "</tool_call>",
    END_OF_MESSAGE,
  ],
  "</tool_response>": ["It rains", " there.", END_OF_MESSAGE],
  "[think]": ["<think>", "Let me see.", "</think>", "Forty-two.", END_OF_MESSAGE],
  "[silence]": [END_OF_MESSAGE],
  "[forever]": ["on and ", "on, ", "on and "],
};

/** ChatML with Qwen's tool calls, for llama-server. */
const JINJA_TEMPLATE = [
  "{% if tools %}<|im_start|>system\n<tools>{% for tool in tools %}{{ tool | tojson }}{% endfor %}</tools><|im_end|>\n{% endif %}",
  "{% for message in messages %}",
  "{% if message.role == 'tool' %}<|im_start|>user\n<tool_response>{{ message.content }}</tool_response>",
  "{% else %}<|im_start|>{{ message.role }}{{ '\\n' }}{{ message.content or '' }}{% endif %}",
  "{% for call in message.tool_calls or [] %}",
  '<tool_call>\n{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}\n</tool_call>',
  "{% endfor %}<|im_end|>\n{% endfor %}",
  "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}",
].join("");

/** The same for Ollama, which offers tools only to a model whose template mentions `.Tools`. */
export const OLLAMA_TEMPLATE = [
  "{{ if .Tools }}<|im_start|>system\n<tools>{{ range .Tools }}{{ .Function }}{{ end }}</tools><|im_end|>\n{{ end }}",
  "{{ range .Messages }}",
  '{{ if eq .Role "tool" }}<|im_start|>user\n<tool_response>{{ .Content }}</tool_response>',
  "{{ else }}<|im_start|>{{ .Role }}\n{{ .Content }}{{ end }}",
  "{{ if .ToolCalls }}<tool_call>\n{{ range .ToolCalls }}",
  '{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}\n',
  "{{ end }}</tool_call>{{ end }}<|im_end|>\n{{ end }}<|im_start|>assistant\n",
].join("");

/** The size of an embedding. Dimension 0 stands for every token that no chain continues from. */
const DIMENSIONS = 32;
/** The next token's logit is about 70 above the others, which no sampling setting overcomes. */
const WEIGHT = 12;

const TOKEN_KINDS = { unknown: 2, control: 3, userDefined: 4, byte: 6 };

export function buildScriptedModel(): Buffer {
  const chains = [DEFAULT_CHAIN, ...Object.entries(CUED_CHAINS).map(([cue, chain]) => [cue + REPLY_PREFIX, ...chain])];
  const steps = [
    ["", DEFAULT_CHAIN[0]],
    ...chains.flatMap((chain) => chain.slice(1).map((next, at) => [chain[at], next])),
  ];

  const bytes = Array.from({ length: 256 }, (_, byte) => `<0x${Buffer.of(byte).toString("hex").toUpperCase()}>`);
  const kinds = new Map([
    ...chains.flat().map((token) => [token, TOKEN_KINDS.userDefined]),
    ...bytes.map((token) => [token, TOKEN_KINDS.byte]),
    ...["<s>", "<|im_start|>", END_OF_MESSAGE].map((token) => [token, TOKEN_KINDS.control]),
    ["<unk>", TOKEN_KINDS.unknown],
  ]);
  const tokens = [...kinds.keys()];

  const vector = (valueAt) => Array.from({ length: DIMENSIONS }, (_, dimension) => valueAt(dimension));
  const findStep = (token) =>
    Math.max(
      0,
      steps.findIndex(([from]) => from === token),
    );
  const zeroMatrix = vector(() => vector(() => 0));
  const tensors = {
    token_embd: tokens.map((token) => vector((dimension) => Number(dimension === findStep(token)))),
    output: tokens.map((token) => vector((dimension) => (steps[dimension]?.[1] === token ? WEIGHT : 0))),
  };
  for (const name of ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]) tensors[name] = [vector(() => 1)];
  for (const name of "attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down".split(" "))
    tensors[`blk.0.${name}`] = zeroMatrix;

  return encodeGguf(
    [
      ["general.architecture", "string", "llama"],
      ["general.file_type", "uint32", 0],
      ["llama.context_length", "uint32", TRAINED_WINDOW],
      ["llama.block_count", "uint32", 1],
      ["llama.embedding_length", "uint32", DIMENSIONS],
      ["llama.feed_forward_length", "uint32", DIMENSIONS],
      ["llama.attention.head_count", "uint32", 1],
      ["llama.attention.head_count_kv", "uint32", 1],
      ["llama.attention.layer_norm_rms_epsilon", "float32", 1e-6],
      ["tokenizer.chat_template", "string", JINJA_TEMPLATE],
      ["tokenizer.ggml.model", "string", "llama"],
      ["tokenizer.ggml.tokens", "string", tokens],
      ["tokenizer.ggml.token_type", "int32", [...kinds.values()]],
      ["tokenizer.ggml.scores", "float32", tokens.map(() => 0)],
      ["tokenizer.ggml.bos_token_id", "uint32", tokens.indexOf("<s>")],
      ["tokenizer.ggml.eos_token_id", "uint32", tokens.indexOf(END_OF_MESSAGE)],
      ["tokenizer.ggml.unknown_token_id", "uint32", tokens.indexOf("<unk>")],
      ["tokenizer.ggml.add_bos_token", "bool", false],
      ["tokenizer.ggml.add_space_prefix", "bool", false],
    ],
    Object.entries(tensors).map(([name, rows]) => ({ name: `${name}.weight`, rows })),
  );
}
