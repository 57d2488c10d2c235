import type { Home } from "../config/home.ts";
import type { Config } from "../config/schema.ts";
import { type Authority, pairedAuthority } from "../policy/authority.ts";
import type { Policy } from "../policy/gate.ts";
import { auditAnyway } from "../store/audit.ts";
import type { Store } from "../store/database.ts";
import { principalId } from "../store/installation.ts";
import { createRecorder, type Transition } from "../store/transitions.ts";
import { memoryTools } from "./memory.ts";
import { createRegistry, type Registry } from "./registry.ts";
import { sessionRead } from "./session-read.ts";

/** What every request of one process shares. */
export type Runtime = {
  config: Config;
  store: Store;
  clientId: string;
  authority: Authority;
  policy: Policy;
  registry: Registry;
  /** The size that a result's text must fit. */
  resultBytes: number;
  record(transition: Transition): void;
};

type Parts = Pick<Runtime, "config" | "store" | "clientId" | "resultBytes"> & { home: Home };

export async function createRuntime({ home, ...parts }: Parts): Promise<Runtime> {
  const { config, store, clientId, resultBytes } = parts;
  const authority = pairedAuthority(clientId, await store.read(() => principalId(store)));
  const builtIns = [...memoryTools(store, authority.speaker_id, resultBytes), sessionRead(store, resultBytes)];
  return {
    ...parts,
    authority,
    policy: { permissions: config.permissions, working_dirs: config.working_dirs, stateDirectory: home.directory },
    registry: createRegistry(home, config, builtIns, () =>
      auditAnyway(store, { event: "question.declined", client_id: clientId }),
    ),
    record: createRecorder(store),
  };
}
