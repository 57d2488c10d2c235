import * as v from "valibot";
import type { JsonObject } from "../../base/json.ts";

const textResource = v.object({ type: v.literal("resource"), resource: v.object({ text: v.string() }) });

const resourceLink = v.object({
  type: v.literal("resource_link"),
  uri: v.string(),
  name: v.nullish(v.string()),
  description: v.nullish(v.string()),
});

const signInRequest = v.object({
  elicitations: v.array(v.object({ url: v.string(), message: v.nullish(v.string()) })),
});

/** The links in the data of the error -32042, by which a server asks its user to sign in, each on a line of its own. */
export function describeSignInLinks(data: unknown): string {
  if (!v.is(signInRequest, data)) return "";
  return data.elicitations.map(({ url, message }) => `\n${message ?? "Open"} <${url}>`).join("");
}

function convertBlock(block: unknown): unknown {
  if (v.is(textResource, block)) return { type: "text", text: block.resource.text };
  if (!v.is(resourceLink, block)) return block;
  const { name, uri, description } = block;
  return { type: "text", text: [name, `<${uri}>`, description].filter(Boolean).join(" ") };
}

/**
 * Turns the parts of a remote's result that can be read as text into text blocks. Everything else is left as it is,
 * so audio and blobs still fail closed when the result is checked.
 */
export function convertRemoteResult({ content = [], structuredContent, isError }: JsonObject): JsonObject {
  const hasNoContent = content == null || (Array.isArray(content) && content.length === 0);
  // A server that sends both repeats the structured part in its text, as the specification advises.
  const blocks =
    hasNoContent && structuredContent != null ? [{ type: "text", text: JSON.stringify(structuredContent) }] : content;
  return { content: Array.isArray(blocks) ? blocks.map(convertBlock) : blocks, isError: isError ?? false };
}
