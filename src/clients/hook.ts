import { OwnerError } from "../base/errors.ts";
import { asObject, getAtPath } from "../base/json.ts";
import type { Home } from "../config/home.ts";
import type { ClientApp } from "./catalogue.ts";
import { getOwnCommand, quoteForShell } from "./own-command.ts";
import { type FileChange, readSettings, readText } from "./settings.ts";

const HOOKS_PATH = ["hooks", "SessionStart"];
/** Our hook's command, up to its flags. */
const OWN_START = /^OPENPROGRAM_HOME=.* memory brief\b/s;

const getCommand = (hook: unknown): string => String(asObject(hook).command);
const isOwn = (hook: unknown): boolean => OWN_START.test(getCommand(hook));
const listHooks = (group: unknown): unknown[] => [asObject(group).hooks ?? []].flat();

/**
 * The change that adds, renews or removes the hook which prints `memory brief` at the start of a client's session.
 * To renew is to point a hook that is there at this installation. The owner's own hooks, keys and flags stay.
 */
export function listHookChanges(home: Home, { hook }: ClientApp, action: "add" | "renew" | "remove"): FileChange[] {
  if (!hook || (action !== "add" && !readText(hook.file()).includes(" memory brief"))) return [];
  const file = hook.file();
  const groups = getAtPath(readSettings(file), HOOKS_PATH) ?? [];
  if (!Array.isArray(groups)) throw new OwnerError(`In ${file}, ${HOOKS_PATH.join(".")} is not a list.`);

  const program = getOwnCommand().map(quoteForShell).join(" ");
  const start = `OPENPROGRAM_HOME=${quoteForShell(home.directory)} ${program} memory brief`;
  const update = (own: unknown): object[] =>
    action === "remove" ? [] : [{ ...asObject(own), command: getCommand(own).replace(OWN_START, () => start) }];
  const updated = groups.flatMap((group) => {
    if (!listHooks(group).some(isOwn)) return [group];
    const hooks = listHooks(group).flatMap((each) => (isOwn(each) ? update(each) : [each]));
    return hooks.length > 0 ? [{ ...group, hooks }] : [];
  });
  // A client takes some exit codes as an order to stop, so a hook that fails must never pass its code on.
  if (action === "add" && !groups.flatMap(listHooks).some(isOwn))
    updated.push({ hooks: [{ type: "command", command: `${start} --hook || true`, timeout: hook.timeout }] });
  return [{ file, path: HOOKS_PATH, value: updated.length > 0 ? updated : undefined }];
}
