import type { Config } from "../config/schema.ts";
import type { Authority } from "../policy/authority.ts";
import type { Policy } from "../policy/gate.ts";
import type { Store } from "../store/database.ts";
import type { Transition } from "../store/transitions.ts";
import type { Registry } from "./registry.ts";

/** What every request of one process shares. */
export type Services = {
  config: Config;
  store: Store;
  clientId: string;
  authority: Authority;
  policy: Policy;
  registry: Registry;
  /** The size that a result's text must fit. */
  resultBytes: number;
  recordTransition(transition: Transition): void;
};
