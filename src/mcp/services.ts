import type { Home } from "../config/home.ts";
import { memoryTools } from "../memory/tools.ts";
import { pairedAuthority } from "../policy/authority.ts";
import { sessionRead } from "../sessions/read.ts";
import { auditAnyway } from "../store/audit.ts";
import { principalId } from "../store/installation.ts";
import { createRecorder } from "../store/transitions.ts";
import { createRegistry } from "../tools/registry.ts";

import type { Runtime } from "../tools/services.ts";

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
