// Runs an `agent_ask` that has passed the gate. docs/agent-loop.md follows one from the wire to the model and back.
import { basename } from "node:path";
import { fitJson, measureJsonItem } from "../../base/clip.ts";
import type { Attached } from "../../files/attach.ts";
import { findProject } from "../../memory/projects.ts";
import type { Project } from "../../policy/authority.ts";
import { isAllowed } from "../../policy/gate.ts";
import { createAnswerMark } from "../../sessions/transcript.ts";
import { deriveTitle } from "../../store/sessions.ts";
import { ToolError } from "../../tools/result.ts";
import type { StartedTurn } from "../../turn/active-requests.ts";
import { findRecipients, type Recipient, startTurns, type TurnProgress } from "../../turn/run-turns.ts";
import { inProject, quoteLatestAnswer } from "../../turn/sessions.ts";
import type { AskArguments } from "./agent-ask.ts";
import type { RequestContext } from "./definition.ts";
import { type Answer, toAnswer } from "./prompts.ts";

/** The turns that one call has started, and what was attached for them, once for each project among them. */
export type Consultation = { turns: StartedTurn[]; attached: Attached[] };

/** What `agent_ask` returns. An answer that is still pending has no `usage`. */
export type AskResult = {
  answers: (Answer & {
    agent: string;
    model: string | null;
    usage?: { input_tokens: number; output_tokens: number; cost: number | null };
  })[];
  skipped?: Attached["skipped"];
  held_back?: number;
  redacted?: number;
};

async function findSharedProject(context: RequestContext, path: string): Promise<Project | undefined> {
  const folder = await (await import("../../files/view.ts")).findSharedFolder(path, context);
  return findProject(context.services.store, folder, { orFolder: true });
}

/** Gives each recipient the diff and the files, as they are in the named project or else in its own. */
async function attachToEach(
  context: RequestContext,
  { diff, files }: AskArguments,
  recipients: Recipient[],
  named: Project | undefined,
): Promise<Attached[]> {
  if (!diff && !files?.length) return [];
  const { attachFiles } = await import("../../files/attach.ts");
  const byFolder = new Map<string | undefined, Attached>();
  for (const recipient of recipients) {
    const project = named ?? recipient.project;
    const attached =
      byFolder.get(project?.folder) ??
      (await attachFiles({ diff: diff ?? undefined, files: files ?? undefined }, inProject(context, project)));
    byFolder.set(project?.folder, attached);
    recipient.attachments = [...attached.attachments];
  }
  return [...byFolder.values()];
}

async function addOthersAnswers({ services: { store } }: RequestContext, recipients: Recipient[]): Promise<void> {
  const answers = await store.read(() =>
    recipients.flatMap(({ session }) => (session ? quoteLatestAnswer(store, session) : [])),
  );
  for (const [index, { attachments }] of recipients.entries()) attachments.push(...answers.toSpliced(index, 1));
}

/** For example `acme/shop · gemini · diff main · Is the rounding right?` */
function createTitle({ prompt, diff }: AskArguments, { project, agent, attachments }: Recipient): string {
  const subject = diff ? `diff ${diff}` : basename(attachments.find(({ path }) => path)?.path ?? "");
  return [project?.name ?? "", agent, subject, prompt].map(deriveTitle).filter(Boolean).join(" · ");
}

/** Gathers all that the models get, and only then starts their turns, so that no turn starts after an error. */
export async function startConsultation(
  connection: RequestContext,
  args: AskArguments,
  progress: TurnProgress,
): Promise<Consultation> {
  const { services, requests, request } = connection;
  const agents = args.agents ?? ["main"];
  const sessionIds = args.session_ids ?? (args.session_id ? [args.session_id] : []);
  if (args.diff && !isAllowed(services.policy, await services.registry.find("git_diff"))) {
    const fix = "The owner allows it with `openprogram tools expose git_diff`, and no deny or ask rule may match it.";
    throw new ToolError("DIFF_NOT_EXPOSED", `No diff can be attached. ${fix} Until then, attach the changed files.`);
  }
  using slots = requests.reserve(request, sessionIds.length || agents.length);
  const named = args.project ? await findSharedProject(connection, args.project) : undefined;
  const context = named ? inProject(connection, named) : connection;
  const recipients = await findRecipients(context, agents, sessionIds);
  const attached = await attachToEach(context, args, recipients, named);
  if (args.compare) await addOthersAnswers(context, recipients);
  for (const recipient of recipients) if (!recipient.session) recipient.title = createTitle(args, recipient);
  return { attached, turns: await startTurns(context, { prompt: args.prompt, recipients, slots }, progress) };
}

/** A long list of skipped files must not crowd the answers out of a small result, so its last item counts the rest. */
function fitSkipped(skipped: Attached["skipped"], bytes: number): Attached["skipped"] {
  let room = bytes;
  const kept = skipped.filter((item) => {
    room -= measureJsonItem(item);
    return room >= 0;
  });
  const rest = skipped.length - kept.length;
  return rest > 0 ? [...kept, { path: "…", reason: `${rest} more, for which this result has no room` }] : kept;
}

/** The JSON that the caller gets. */
export function formatConsultation({ services, caller }: RequestContext, { turns, attached }: Consultation): string {
  const answers = turns.map((started) => {
    const { turn, output } = started;
    const { input_tokens = 0, output_tokens = 0, cost = null } = output?.usage ?? {};
    const usage = output && { input_tokens, output_tokens, cost };
    return { agent: turn.agent, model: turn.model ?? null, ...toAnswer(started), usage };
  });
  const sum = (key: "heldBack" | "redacted"): number | undefined =>
    attached.reduce((total, each) => total + each[key], 0) || undefined;
  const byPath = new Map(attached.flatMap((each) => each.skipped).map((file) => [file.path, file]));
  const skipped = [...byPath.values()].slice(0, 50);
  const room = Math.max(caller.resultBytes - measureJsonItem(answers) - 100, caller.resultBytes / 5);
  const result: AskResult = {
    answers,
    skipped: skipped.length > 0 ? fitSkipped(skipped, room) : undefined,
    held_back: sum("heldBack"),
    redacted: sum("redacted"),
  };
  const fitted = fitJson(result, caller.resultBytes, createAnswerMark(services.config));
  if (fitted.startsWith('{"answers"')) return fitted;
  // Not even the clipped answers fit. They are paid for, so the caller must at least learn where they are.
  const sessions = answers.map(({ agent, session_id }) => ({ agent, session_id }));
  return fitJson(
    { answers: sessions, notice: "No room for the answers. Read each with session_get." },
    caller.resultBytes,
  );
}
