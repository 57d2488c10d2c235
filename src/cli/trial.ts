import { getErrorMessage } from "../base/errors.ts";
import type { ServerConnection } from "../clients/launch.ts";
import type { Answer } from "../mcp/tools/prompt-send.ts";
import type { Store } from "../store/database.ts";
import { createSession, deleteSession } from "../store/sessions.ts";

export const TRIAL_PROMPT = "Say hello in one short sentence, and use no tool.";

/** Long enough for a local model to load. */
const TRIAL_SECONDS = 120;

/** Sends one prompt to an agent through a running server. Its session is deleted again, even after Ctrl-C. */
export async function tryAgent(
  store: Store,
  server: ServerConnection,
  agent: string,
): Promise<Pick<Answer, "text" | "failed">> {
  const { id } = await store.write(() => createSession(store, { agent, source: "cli", title: "A trial prompt" }));
  const forget = (): Promise<unknown> => store.write(() => deleteSession(store, id));
  const interrupted = (): Promise<never> => forget().then(() => process.exit(130));
  process.once("SIGINT", interrupted);
  try {
    const args = { prompt: TRIAL_PROMPT, session_id: id };
    return await server.call<Answer>("prompt_send", args, { timeout: TRIAL_SECONDS * 1000 });
  } catch (error) {
    return {
      failed: true,
      text: `No answer came (${getErrorMessage(error)}). Check agents.${agent} and its provider.`,
    };
  } finally {
    process.off("SIGINT", interrupted);
    await forget();
  }
}
