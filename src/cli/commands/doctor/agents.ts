import type { ServerConnection } from "../../../clients/launch.ts";
import type { Config } from "../../../config/schema.ts";
import type { Store } from "../../../store/database.ts";
import type { Finding } from "../../report.ts";
import { tryAgent } from "../../trial.ts";

export async function checkAgent(
  config: Config,
  store: Store,
  server: ServerConnection,
  name: string,
): Promise<Finding> {
  const model = config.agents[name]?.model;
  // A server that only shares tools is a whole installation.
  if (!model && name === "main" && config.mcp_server.exposed_tools.length > 0)
    return ["note", "agent", "main has no model, so prompts fail. Run `openprogram init --model <provider>/<model>`."];
  const { failed, text } = await tryAgent(store, server, name);
  return failed ? ["failed", "agent", `${name}: ${text}`] : ["ok", "agent", `${name}: ${model} answers.`];
}
