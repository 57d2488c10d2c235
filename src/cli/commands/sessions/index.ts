import { OwnerError, UsageError } from "../../../base/errors.ts";
import { log, toPrintable } from "../../../base/log.ts";
import { findHome } from "../../../config/home.ts";
import { loadConfig } from "../../../config/load.ts";
import { describeBranch, readRowsBackward } from "../../../sessions/branch.ts";
import { updateIndex } from "../../../sessions/message-index.ts";
import { searchSessions } from "../../../sessions/search.ts";
import type { Store } from "../../../store/database.ts";
import { StoreError } from "../../../store/errors.ts";
import { formatMessageId, readAllMessages } from "../../../store/messages.ts";
import {
  createSession,
  hideSession,
  listHiddenSessions,
  listSessions,
  moveHead,
  type Session,
} from "../../../store/sessions.ts";
import { hasLiveTurn, recoverSession } from "../../../store/turns.ts";
import { type Command, defineCommand, parseLimit } from "../../command.ts";
import { formatLocalTime, JSON_FLAG, paint, print, printJson, printList, toOneLine } from "../../output.ts";
import { eraseDeletedSessions, requireSession, withStore } from "../../with-store.ts";
import { otherTips, toExport, toMarkdown, toSummary } from "./export.ts";

/** Call it in the write that changes the session, so that no turn can start in between. */
function requireIdleSession(store: Store, id: string): Session {
  if (!hasLiveTurn(store, id)) return requireSession(store, id);
  throw new OwnerError(`The session ${id} has a live turn. Wait for its answer, or cancel it in its client.`);
}

function readSession<Result>(id: string, read: (store: Store, session: Session) => Result): Promise<Result> {
  return withStore(async (store) => {
    await recoverSession(store, id);
    return store.read(() => read(store, requireSession(store, id)));
  });
}

/** On a full disk the index cannot grow, but what it holds can still be searched. */
async function updateIndexOrWarn(store: Store): Promise<void> {
  try {
    await updateIndex(store);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    log(`the newest messages could not be indexed, so this search may miss them. ${error.message}`);
  }
}

export const commands: Command[] = [
  defineCommand({
    name: "sessions list",
    summary: "List the sessions, most recently updated first.",
    flags: { ...JSON_FLAG, limit: { value: "N", help: "List only this many." } },
    async run(_, { json, limit }) {
      const count = parseLimit(limit);
      const sessions = await withStore((store) => store.read(() => listSessions(store, count)));
      return printList(sessions.map(toSummary), {
        json,
        empty: "There are no sessions yet. A client's prompt_send starts one.",
        columns: {
          ID: ({ id }) => id,
          UPDATED: ({ updated_at }) => formatLocalTime(updated_at),
          AGENT: ({ agent }) => agent,
          TITLE: ({ title }) => title,
        },
      });
    },
  }),
  defineCommand({
    name: "sessions search",
    summary: "Search the prompts and answers on every session's active branch, best match first.",
    operands: ["<query…>"],
    flags: {
      ...JSON_FLAG,
      session: { value: "ID", help: "Search only this session." },
      limit: { value: "N", help: "The most messages to list. The default is 10." },
    },
    async run([words], { json, session: sessionId, limit = "10" }) {
      const search = { query: words.join(" "), sessionId, limit: parseLimit(limit) };
      if (!search.query.trim()) throw new UsageError("The query is blank. Give the words to search for.");
      const hits = await withStore(async (store) => {
        if (sessionId !== undefined) await store.read(() => requireSession(store, sessionId));
        await updateIndexOrWarn(store);
        return searchSessions(store, search);
      });
      return printList(hits, {
        json,
        empty: "No message matches.",
        columns: {
          SESSION: ({ session_id }) => session_id,
          MESSAGE: ({ id }) => id,
          TIME: ({ timestamp }) => formatLocalTime(timestamp),
          EXCERPT: ({ excerpt }) => excerpt,
        },
      });
    },
  }),
  defineCommand({
    name: "sessions show",
    summary: "Print a session's active branch as a client sees it, with the messages' ids.",
    operands: ["<id>"],
    flags: JSON_FLAG,
    async run([id], { json }) {
      const { title, rows, tips } = await readSession(id, (store, session) => ({
        title: session.title,
        rows: [...readRowsBackward(store, describeBranch(store, session))].reverse(),
        tips: otherTips(readAllMessages(store, id), session.head),
      }));
      if (json) return printJson(rows);
      // The indent keeps a message's text from posing as the next one's heading.
      const blocks = rows.map(
        ({ id, role, content, timestamp }) =>
          `${paint("cyan", role)} ${paint("dim", `${id} ${formatLocalTime(timestamp)}`)}\n${toPrintable(content).replace(/^(?=.)/gm, "  ")}`,
      );
      if (tips.length > 0) blocks.push(`Other branches end at ${tips.join(", ")}. \`sessions rewind\` goes to one.`);
      return print([paint("bold", toOneLine(title) || id), ...blocks].join("\n\n"));
    },
  }),
  defineCommand({
    name: "sessions export",
    summary: "Print all of a session as Markdown: every branch, and the tool traffic.",
    operands: ["<id>"],
    flags: { json: { help: "Print one JSON object, which also holds the images." } },
    async run([id], { json }) {
      const whole = await readSession(id, (store, session) => toExport(session, readAllMessages(store, id)));
      return json ? printJson(whole) : print(toPrintable(toMarkdown(whole)));
    },
  }),
  defineCommand({
    name: "sessions new",
    summary: "Make an empty session, and print its id for a client to send prompts to.",
    flags: {
      agent: { value: "A", help: "The agent that answers in it. The default is main." },
      title: { value: "T", help: "Its title. The default is the start of its first prompt." },
    },
    async run(_, { agent = "main", title = "" }) {
      const agents = new Set(["main", ...Object.keys(loadConfig(findHome()).agents)]);
      if (!agents.has(agent)) {
        throw new OwnerError(
          `There is no agent ${agent}, only ${[...agents].join(", ")}. Define it with \`openprogram config set agents.${agent}.model <provider>/<model>\`.`,
        );
      }
      const { id } = await withStore((store) =>
        store.write(() => createSession(store, { agent, source: "cli", title: toOneLine(title) }), { durable: true }),
      );
      return print(id);
    },
  }),
  defineCommand({
    name: "sessions rewind",
    summary: "Make a message the session's last, so that the next turn branches off there.",
    details: "The old branch is kept, and rewinding to its last message goes back to it. Refused during a live turn.",
    operands: ["<id>", "<message>"],
    async run([id, message]) {
      const rewind = (store: Store): number => {
        const { head } = requireIdleSession(store, id);
        const target = readAllMessages(store, id).find((each) => formatMessageId(each.id) === message);
        if (!target || head === null)
          throw new OwnerError(`The session has no message ${message}. \`openprogram sessions show\` prints the ids.`);
        moveHead(store, id, target.id);
        return head;
      };
      const former = await withStore((store) => store.write(() => rewind(store), { durable: true }));
      return print(
        `The next turn follows ${message}. To undo: openprogram sessions rewind ${id} ${formatMessageId(former)}`,
      );
    },
  }),
  defineCommand({
    name: "sessions delete",
    summary: "Delete sessions for good, with all their branches. Their audit records stay.",
    details: "If one is unknown or has a live turn, none is deleted.",
    operands: ["<id…>"],
    async run([given]) {
      const ids = [...new Set(given)];
      const hide = (store: Store): void => {
        // Running an interrupted command again names sessions that are hidden already.
        const hidden = new Set(listHiddenSessions(store));
        for (const id of ids) if (!hidden.has(id)) hideSession(store, requireIdleSession(store, id).id);
      };
      await withStore((store) =>
        store.write(() => hide(store), { durable: true }).finally(() => eraseDeletedSessions(store)),
      );
      return print(`Deleted ${ids.join(", ")}.`);
    },
  }),
];
