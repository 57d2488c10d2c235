import { strictObject } from "../../base/validation.ts";
import { defineMcpTool, type McpTool, READER_HINTS, toJsonResult } from "./definition.ts";

export const toolsList: McpTool = defineMcpTool({
  name: "tools_list",
  description: "List the tools that tool_call can run, as {name, description, inputSchema}.",
  input: strictObject({}),
  annotations: READER_HINTS,
  async handle(_, { services, caller }) {
    const tools = await services.registry.listOffered();
    return toJsonResult(
      tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
      caller,
    );
  },
});
