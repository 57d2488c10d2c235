import type { Home } from "../config/home.ts";
import type { Config } from "../config/schema.ts";
import type { Policy } from "../policy/gate.ts";
import type { Store } from "../store/database.ts";
import type { Registry } from "./registry.ts";

/** What every request of one process shares, whoever the caller is. */
export type Services = { home: Home; config: Config; store: Store; policy: Policy; registry: Registry };
