import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { findProject as findProjectAt } from "../memory/projects.ts";
import type { Caller, Project } from "../policy/authority.ts";
import type { Store } from "../store/database.ts";
import type { StdioTransport } from "./stdio/transport.ts";

/** Where a connection's project comes from, as `serve --scope` says. */
export type ProjectSource =
  { kind: "none" } | { kind: "named"; name: string } | { kind: "auto"; startDirectory: string };

const ROOTS_TIMEOUT_MS = 2000;
const ROOTS_NOTIFICATIONS = ["notifications/initialized", "notifications/roots/list_changed"];

/** The SDK's own schema refuses a root that is a plain path, which some clients send, and would load zod. */
const ANY_RESULT = { safeParse: (data: unknown) => ({ success: true, data }) } as unknown as typeof ResultSchema;

export const offersRoots = (server: Server): boolean => server.getClientCapabilities()?.roots !== undefined;

/** Returns nothing if the client has no root, answers with an error or stays silent. */
async function requestFirstRoot(server: Server): Promise<string | undefined> {
  if (!offersRoots(server)) return undefined;
  try {
    const { roots } = await server.request({ method: "roots/list" }, ANY_RESULT, { timeout: ROOTS_TIMEOUT_MS });
    const [{ uri }] = roots as [{ uri: string }];
    return uri.startsWith("/") ? uri : Bun.fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

/** Creates a caller's `findProject`. An automatic project is looked up once, and again when the client's roots change. */
export function createProjectFinder(
  server: Server,
  transport: StdioTransport,
  store: Store,
  source: ProjectSource,
): Caller["findProject"] {
  if (source.kind === "none") return async () => undefined;
  if (source.kind === "named") return async () => ({ name: source.name });

  let project: Promise<Project | undefined> | undefined;
  const findProject = (): Promise<Project | undefined> => {
    project ??= requestFirstRoot(server).then((root) => findProjectAt(store, root ?? source.startDirectory));
    return project;
  };
  // Asking for the roots ahead of need means that the first call rarely has to wait for them.
  transport.onnotification = (method) => {
    if (!ROOTS_NOTIFICATIONS.includes(method) || !offersRoots(server)) return;
    project = undefined;
    void findProject();
  };
  return findProject;
}
