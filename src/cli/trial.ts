import { getErrorMessage } from "../base/errors.ts";
import type { ServerConnection } from "../clients/launch.ts";
import type { Answer } from "../mcp/tools/prompts.ts";
import type { Store } from "../store/database.ts";
import { createSession, deleteSession } from "../store/sessions.ts";

export const TRIAL_PROMPT = "Say hello in one short sentence, and use no tool.";

/** Sends one prompt to an agent through a running server. Its session is deleted again, even after Ctrl-C. */
export async function tryAgent(
  store: Store,
  server: ServerConnection,
  agent: string,
): Promise<Pick<Answer, "text" | "failed">> {
  const { id } = await store.write(() => createSession(store, { agent, source: "cli", title: "A trial prompt" }));
  const deleteTrial = (): Promise<unknown> => store.write(() => deleteSession(store, id));
  const onInterrupt = (): Promise<never> => deleteTrial().then(() => process.exit(130));
  process.once("SIGINT", onInterrupt);
  try {
    const args = { prompt: TRIAL_PROMPT, session_id: id };
    // A local model may take minutes to load. While the server's heartbeats arrive, only its own limits end the wait.
    return await server.call<Answer>("prompt_send", args, { onprogress() {}, resetTimeoutOnProgress: true });
  } catch (error) {
    return {
      failed: true,
      text: `No answer came (${getErrorMessage(error)}). Check agents.${agent} and its provider.`,
    };
  } finally {
    process.off("SIGINT", onInterrupt);
    await deleteTrial();
  }
}
