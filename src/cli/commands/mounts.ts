import { resolve } from "node:path";
import { OwnerError, UsageError } from "../../base/errors.ts";
import { toPrintable } from "../../base/log.ts";
import { expandTilde } from "../../base/paths.ts";
import { editConfig } from "../../config/edit.ts";
import { findHome } from "../../config/home.ts";
import type { Change } from "../../config/jsonc-edit.ts";
import { loadConfig } from "../../config/load.ts";
import { CAPABILITIES, type Config, type MountConfig } from "../../config/schema.ts";
import { isPairedCapability } from "../../policy/authority.ts";
import { getReservedCapability } from "../../policy/hard-constraints.ts";
import { redactConfig } from "../../policy/secrets/config.ts";
import { redactSecrets } from "../../policy/secrets.ts";
import type { RemoteTool } from "../../tools/mounts/connection.ts";
import { listGrants, toRegisteredName } from "../../tools/mounts/grants.ts";
import { type Command, defineCommand } from "../command.ts";
import { JSON_FLAG, print, printList, RESTART, withProgress } from "../output.ts";

/** No `__`, and no `_` at the end, so that `<server>__<tool>` can be read in one way only. */
const SERVER_NAME = /^(?!.*__)[\w-]{0,60}[A-Za-z0-9]$/;

function requireMount({ mcp_servers }: Config, server: string): MountConfig {
  if (Object.hasOwn(mcp_servers, server)) return mcp_servers[server] as MountConfig;
  throw new OwnerError(`No server is mounted as ${server}. \`openprogram mcp list\` shows the names.`);
}

async function fetchRemoteTools(config: Config, server: string, mount: MountConfig): Promise<RemoteTool[]> {
  const { listRemoteTools } = await import("../../tools/mounts/connection.ts");
  return withProgress(`Starting ${server}…`, () => listRemoteTools(config, server, mount));
}

const listArguments = (remoteTool: RemoteTool): string[] => Object.keys(remoteTool.inputSchema.properties ?? {});

function printRemoteTools(remoteTools: RemoteTool[], { tools }: MountConfig, json?: true): Promise<void> {
  const listed = remoteTools.map(({ name, description, inputSchema }) => {
    return { name, description, inputSchema, grant: Object.hasOwn(tools, name) ? tools[name] : null };
  });
  return printList(listed, {
    json,
    empty: "It offers no tools.",
    columns: {
      TOOL: ({ name }) => name,
      GRANT: ({ grant }) => (grant ? `${grant.capability ?? "no label"}${grant.read_only ? ", read-only" : ""}` : "-"),
      ARGUMENTS: (remoteTool) => listArguments(remoteTool).join(",") || "-",
      DESCRIPTION: ({ description }) => description,
    },
  });
}

/** A mount starts in `/` with whatever PATH a client left us, so its program is found here and now. */
function locateProgram(program: string): string {
  const path = Bun.which(expandTilde(program));
  if (path) return resolve(path);
  throw new OwnerError(
    `There is no program ${redactSecrets(program, "command.sh").text}. Give the path of an executable file, and each argument apart.`,
  );
}

function parseVariable(flag: string): [string, string] {
  const [, name, value = name && process.env[name]] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(flag) ?? [];
  if (name && value !== undefined) return [name, value];
  throw new UsageError("--env takes NAME=VALUE, or the NAME of a variable that is set.");
}

function assertUnmounted({ mcp_servers }: Config, server: string): void {
  if (Object.hasOwn(mcp_servers, server))
    throw new OwnerError(`${server} is mounted already. Choose another name, or \`openprogram mcp remove\` it.`);
}

/** Why a tool cannot be granted as its server offers it. */
function findOfferProblem(server: string, name: string, offered: RemoteTool[], writes: string[]): string | undefined {
  const remoteTool = offered.find((each) => each.name === name);
  if (!remoteTool)
    return `${server} has no tool ${name}. \`openprogram mcp list ${server}\` shows what it has. If it announces the tool only later, add --late`;
  const unknown = writes.find((key) => !listArguments(remoteTool).includes(key));
  return unknown === undefined ? undefined : `${name} has no argument ${unknown}`;
}

/** Why these grants would never run, or would take the name, and so the exposure, of another. */
function findNameProblem(config: Config, server: string, names: string[]): string | undefined {
  const reserved = names.find((name) => getReservedCapability(toRegisteredName(server, name)));
  if (reserved) return `${reserved} is a reserved name, which never runs for a client`;
  const mount = requireMount(config, server);
  const added = Object.fromEntries(names.map((name) => [name, { read_only: false, writes: [] }]));
  const mcp_servers = { ...config.mcp_servers, [server]: { ...mount, tools: { ...mount.tools, ...added } } };
  const wanted = names.map((name) => toRegisteredName(server, name));
  const lost = listGrants({ mcp_servers }).find(({ name, problem }) => problem && wanted.includes(name));
  return lost && `${lost.remoteName} would be left out, as ${lost.problem}`;
}

/** The changes that take back the named grants of a server, or unmount it if none is named. */
function computeRemoval(config: Config, server: string, names: string[]): Change[] {
  const { tools } = requireMount(config, server);
  const unknown = names.find((name) => !Object.hasOwn(tools, name));
  if (unknown !== undefined)
    throw new OwnerError(`${server} has no grant ${unknown}. \`openprogram mcp list\` shows the grants.`);

  // A later tool of the same name must not inherit this one's exposure or its allow rule.
  const grants = listGrants(config);
  const removed = grants.filter((each) => each.server === server && (!names.length || names.includes(each.remoteName)));
  const kept = grants.filter((grant) => !removed.includes(grant) && !grant.problem).map(({ name }) => name);
  const isFreed = (name: string): boolean => removed.some((grant) => grant.name === name) && !kept.includes(name);
  const withdraw = (path: string[], list: string[]): Change[] =>
    list.some(isFreed) ? [{ path, value: list.filter((name) => !isFreed(name)) }] : [];

  const paths =
    names.length > 0 ? names.map((name) => ["mcp_servers", server, "tools", name]) : [["mcp_servers", server]];
  return [
    ...paths.map((path) => ({ path, value: undefined })),
    ...withdraw(["mcp_server", "exposed_tools"], config.mcp_server.exposed_tools),
    ...withdraw(["permissions", "allow"], config.permissions.allow),
  ];
}

export const commands: Command[] = [
  defineCommand({
    name: "mcp add",
    summary: "Mount a stdio MCP server and show what it offers. Nothing is granted yet.",
    details: `The server is started once, and added only if it answers. Its program, and arguments that start with ./ or ../,
are stored as full paths.

  openprogram mcp add graph -- npx -y @modelcontextprotocol/server-memory`,
    operands: ["<server>", "<program>", "[argument…]"],
    flags: {
      env: { value: "NAME[=VALUE]", repeats: true, help: "A variable for it. A bare NAME copies yours. Repeatable." },
    },
    async run([server, program, given], flags) {
      if (!SERVER_NAME.test(server))
        throw new UsageError(`A server's name is a short word of letters, digits, "-" and single "_", such as docs.`);
      const env = Object.fromEntries((flags.env ?? []).map(parseVariable));
      const home = findHome();
      const config = loadConfig(home);
      assertUnmounted(config, server);
      const args = given.map((argument) => (/^\.\.?(\/|$)/.test(argument) ? resolve(argument) : argument));
      const mount = { command: locateProgram(program), args, env, tools: {} };
      const remoteTools = await fetchRemoteTools(config, server, mount);
      editConfig(home, (current) => {
        // Another command may have taken the name while the server was starting.
        assertUnmounted(current, server);
        return [{ path: ["mcp_servers", server], value: mount }];
      });
      await printRemoteTools(remoteTools, mount);
      await print(
        `\nAdded ${server}, with nothing granted. Next: openprogram mcp grant ${server} <tool…> --capability <C> [--read-only]`,
      );
    },
  }),
  defineCommand({
    name: "mcp grant",
    summary: "Grant tools of a mounted server, with your labels. Each is then called <server>__<tool>.",
    details: `A label is your own claim, and nothing checks it: a file reader labelled reply gives your keys to every client.
Granting a tool again replaces its labels. Clients see it only after \`openprogram tools expose\`.

  openprogram mcp grant graph search_nodes open_nodes --capability memory.read --read-only`,
    operands: ["<server>", "<tool…>"],
    flags: {
      capability: {
        value: "C",
        help: "Required. What a caller gains. Clients hold reply, memory.read and memory.source.append.",
      },
      "read-only": { help: "It changes nothing. Any other tool needs a rule in permissions.allow." },
      writes: { value: "ARGUMENT", repeats: true, help: "An argument that is a path to write to. Repeatable." },
      late: { help: "The server announces it only later, as after a sign-in, so do not look for it now." },
    },
    async run([server, names], { capability = "", "read-only": read_only, writes, late }) {
      if (!CAPABILITIES.some((each) => each === capability))
        throw new UsageError(`Say what a caller gains with --capability, one of ${CAPABILITIES.join(", ")}.`);
      if (read_only && writes) throw new UsageError("A tool that writes is not read-only. Drop one of the two flags.");
      const home = findHome();
      const config = loadConfig(home);
      const offered = late ? undefined : await fetchRemoteTools(config, server, requireMount(config, server));
      const value = { capability, read_only, writes, late };
      editConfig(home, (current) => {
        const [asked, mounted] = [config, current].map((each) => ({ ...requireMount(each, server), tools: {} }));
        const problem = [
          !Bun.deepEquals(asked, mounted) && `${server} was changed while it was starting. Try again`,
          ...names.map((name) => offered && findOfferProblem(server, name, offered, writes ?? [])),
          findNameProblem(current, server, names),
        ].find(Boolean);
        if (problem) throw new OwnerError(`Nothing was granted: ${problem}.`);
        return names.map((name) => ({ path: ["mcp_servers", server, "tools", name], value }));
      });
      const next = isPairedCapability(capability)
        ? `Next: openprogram tools expose ${names.map((name) => toRegisteredName(server, name)).join(" ")}`
        : `No client holds ${capability}, so the gate will refuse every call.`;
      await print(toPrintable(`Granted ${names.join(", ")}. ${next}`));
    },
  }),
  defineCommand({
    name: "mcp list",
    summary: "List the mounted servers, or start one and list all that it offers.",
    operands: ["[server]"],
    flags: JSON_FLAG,
    async run([server], { json }) {
      const config = loadConfig(findHome());
      const mount = server !== undefined && requireMount(config, server);
      if (mount) return printRemoteTools(await fetchRemoteTools(config, server, mount), mount, json);
      const mounts = Object.entries(redactConfig(config).mcp_servers).map(([name, { command, args, env, tools }]) => {
        return { name, command, args, variables: Object.keys(env), tools };
      });
      return printList(mounts, {
        json,
        empty: "No server is mounted. `openprogram mcp add` mounts one.",
        columns: {
          SERVER: ({ name }) => name,
          GRANTED: ({ tools }) => Object.keys(tools).join(",") || "-",
          COMMAND: ({ command, args }) => [command, ...args].join(" "),
        },
      });
    },
  }),
  defineCommand({
    name: "mcp remove",
    summary: "Unmount a server, or take back only the grants that are named.",
    details: "The tools' names also leave mcp_server.exposed_tools and permissions.allow.",
    operands: ["<server>", "[tool…]"],
    run([server, names]) {
      editConfig(findHome(), (config) => computeRemoval(config, server, names));
      const removed = names.map((name) => toRegisteredName(server, name)).join(", ") || server;
      return print(toPrintable(`Removed ${removed}. ${RESTART}`));
    },
  }),
];
