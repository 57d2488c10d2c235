import type { Home } from "../config/home.ts";
import { memoryTools } from "../memory/tools.ts";
import { createPairedAuthority } from "../policy/authority.ts";
import { sessionRead } from "../sessions/read.ts";
import { auditOrDefer } from "../store/audit.ts";
import { readPrincipalId } from "../store/installation.ts";
import { createRecorder } from "../store/transitions.ts";
import { createRegistry } from "../tools/registry.ts";

import type { Services } from "../tools/services.ts";

type Parts = Pick<Services, "config" | "store" | "clientId" | "resultBytes"> & { home: Home };

export async function createServices({ home, ...parts }: Parts): Promise<Services> {
  const { config, store, clientId, resultBytes } = parts;
  const authority = createPairedAuthority(clientId, await store.read(() => readPrincipalId(store)));
  const builtIns = [...memoryTools(store, authority.speaker_id, resultBytes), sessionRead(store, resultBytes)];
  return {
    ...parts,
    authority,
    policy: { permissions: config.permissions, working_dirs: config.working_dirs, stateDirectory: home.directory },
    registry: createRegistry(home, config, builtIns, () =>
      auditOrDefer(store, { event: "question.declined", client_id: clientId }),
    ),
    recordTransition: createRecorder(store),
  };
}
