// What a turn takes from the session that it starts or continues: its project, and what goes ahead of its prompt.
import { raceAbort } from "../base/async.ts";
import { ProtocolError, RPC } from "../base/errors.ts";
import type { FileContext } from "../files/view.ts";
import { findProject } from "../memory/projects.ts";
import type { Project } from "../policy/authority.ts";
import { describeBranch, findGap } from "../sessions/branch.ts";
import {
  type Attachment,
  type AttachmentSource,
  listPromptsWithAttachments,
  readAttachmentSources,
} from "../store/attachments.ts";
import type { Store } from "../store/database.ts";
import { getToolCalls, readBranch } from "../store/messages.ts";
import { findSession, type Session } from "../store/sessions.ts";
import { readTurnStatus } from "../store/turns.ts";
import { isRejected } from "./history.ts";

export function requireSession(store: Store, id: string): Session {
  const session = findSession(store, id);
  if (session) return session;
  const message = "session_id names no session. Take one from sessions_list, or omit it to start one.";
  throw new ProtocolError(RPC.INVALID_PARAMS, message);
}

/** The same context, for a caller who works in `project`. */
export const inProject = <Context extends FileContext>(context: Context, project: Project | undefined): Context => ({
  ...context,
  caller: { ...context.caller, findProject: async () => project },
});

/** A session keeps the project that it began in. One that has none takes its caller's. */
export async function findSessionProject(
  { services, caller, signal }: FileContext,
  { project: name, project_folder: folder }: Partial<Session> = {},
): Promise<Project | undefined> {
  if (name && !folder) return { name };
  const callers = await raceAbort(signal, caller.findProject());
  if (!name || !folder || callers?.folder === folder) return callers;
  // The repository may have a new name by now. If it is gone, the one around its folder must not take its place.
  const current = await findProject(services.store, folder, { orFolder: true });
  return current?.folder === folder ? current : { name, folder };
}

/** The sources of what the model has been given on the active branch, oldest first. Call it inside a read. */
function listSources(store: Store, session: Session): AttachmentSource[] {
  const prompts = listPromptsWithAttachments(store, session.id);
  if (prompts.length === 0) return [];
  const branch = describeBranch(store, session);
  return prompts
    .filter(({ id, turnId }) => !findGap(branch, id) && !isRejected(store, session.id, turnId))
    .flatMap(({ id }) => readAttachmentSources(store, id));
}

/** A notice of the session's attached files that have changed since, but for those that are `attached` again now. */
export async function describeChangedFiles(
  context: FileContext,
  session: Session,
  attached: Attachment[],
): Promise<Attachment[]> {
  const { store } = context.services;
  const again = new Set(attached.map(({ path }) => path));
  const files = (await store.read(() => listSources(store, session))).filter(({ path }) => path && !again.has(path));
  if (files.length === 0) return [];
  const changed = await (await import("../files/attach.ts")).findChangedFiles(files, context);
  const text = `[These files have changed or gone since they were attached, so your copies are out of date: ${changed.map((path) => JSON.stringify(path)).join(", ")}]\n\n`;
  return changed.length > 0 ? [{ type: "text", text }] : [];
}

/** The session's latest answer, as the other agents of a comparison get it. Call it inside a read. */
export function quoteLatestAnswer(store: Store, { agent, head }: Session): Attachment {
  const answer = readBranch(store, head).find(
    (message) =>
      message.role === "assistant" &&
      getToolCalls(message).length === 0 &&
      readTurnStatus(store, message.turnId) === "answered",
  );
  const name = JSON.stringify(agent);
  if (!answer) return { type: "text", text: `[The agent ${name} has given no answer.]\n\n` };
  // An answer must not be able to end its own element and pose as another agent's, or as the prompt.
  const quoted = answer.text.replace(/<(?=\/?other_answer)/gi, "&lt;");
  return { type: "text", text: `<other_answer agent=${name}>\n${quoted}\n</other_answer>\n\n` };
}
