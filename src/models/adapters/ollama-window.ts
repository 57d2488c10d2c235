import { asObject, type JsonObject } from "../../base/json.ts";
import type { Agent } from "../agents.ts";
import { asCount, asObjects, asString } from "../fields.ts";
import { queryServer } from "../http.ts";

/** Versions that do not report their window ran with this one by default. */
const LEGACY_WINDOW = 4096;

const toFullName = (model: string): string => (/:[^/]+$/.test(model) ? model : `${model}:latest`).toLowerCase();

const showModel = ({ provider, modelId }: Agent, signal: AbortSignal): Promise<JsonObject> =>
  queryServer(provider, "/api/show", { body: { model: modelId }, signal });

function describeWeights({ details }: JsonObject): string {
  const { family, parameter_size, quantization_level } = asObject(details);
  return [family, parameter_size, quantization_level].join("");
}

/** The window that the agent's model is loaded with right now. */
export async function findLoadedWindow(agent: Agent, signal: AbortSignal): Promise<number | undefined> {
  const models = asObjects((await queryServer(agent.provider, "/api/ps", { signal })).models);
  let loaded = models.find(({ name }) => toFullName(asString(name)) === toFullName(agent.modelId));
  if (!loaded && models.length > 0) {
    // Models that are made from the same weights are loaded once, under the name that was asked for first.
    const weights = describeWeights(await showModel(agent, signal));
    loaded = models.find((model) => weights && describeWeights(model) === weights);
  }
  return loaded && (asCount(loaded.context_length) || LEGACY_WINDOW);
}

async function findTrainedWindow(agent: Agent, signal: AbortSignal): Promise<number | undefined> {
  const info = asObject((await showModel(agent, signal)).model_info);
  return asCount(info[`${info["general.architecture"]}.context_length`]) || undefined;
}

/** The window that Ollama will give the agent's requests, or `undefined` if it does not say. */
export async function findOllamaWindow(agent: Agent, signal: AbortSignal): Promise<number | undefined> {
  const options = asObject(agent.options?.options);
  const requested = asCount(options.num_ctx) || agent.context_window;
  if (requested) {
    // Ollama silently lowers a requested window to the one that the model was trained with.
    return Math.min(requested, (await findTrainedWindow(agent, signal)) ?? requested);
  }
  // A request without a prompt only loads the model, or reloads it if another program asked for another window.
  await queryServer(agent.provider, "/api/generate", {
    body: { model: agent.modelId, options, stream: false },
    signal,
  });
  // A cloud model is never loaded, and runs with its whole window.
  return (await findLoadedWindow(agent, signal)) ?? findTrainedWindow(agent, signal);
}
