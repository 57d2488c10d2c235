import type { Home } from "../config/home.ts";
import type { Config } from "../config/schema.ts";
import { fileTools } from "../files/tools.ts";
import { memoryTools } from "../memory/tools.ts";
import { createCompatCache } from "../models/compat.ts";
import { sessionTools } from "../sessions/tools.ts";
import { auditOrDefer, type Origin } from "../store/audit.ts";
import type { Store } from "../store/database.ts";
import { createRecorder } from "../store/transitions.ts";
import type { BuiltInTool } from "../tools/built-in.ts";
import { createRegistry } from "../tools/registry.ts";
import type { TurnServices } from "../turn/effects.ts";
import { defineAgentAsk } from "./tools/agent-ask.ts";

/** Every built-in tool, exposed or not. Listing them reads no file and starts nothing. */
export function listBuiltInTools(config: Config): BuiltInTool[] {
  return [defineAgentAsk(config), ...memoryTools, ...sessionTools, ...fileTools];
}

/** Assembles a process's services. `origin` is recorded for a mount's question that belongs to no single call. */
export function createServices(home: Home, config: Config, store: Store, origin: Origin): TurnServices {
  const onQuestion = (): void => auditOrDefer(store, { ...origin, event: "question.declined" });
  return {
    home,
    config,
    store,
    policy: {
      permissions: config.permissions,
      working_dirs: config.working_dirs,
      shared_dirs: config.shared_dirs,
      stateDirectory: home.directory,
    },
    registry: createRegistry(home, config, listBuiltInTools(config), onQuestion),
    compatCache: createCompatCache(),
    recordTransition: createRecorder(store),
  };
}
