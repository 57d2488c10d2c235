import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { OwnerError, UsageError } from "../../base/errors.ts";
import { toPrintable } from "../../base/log.ts";
import { expandTilde, isWithin, resolveLinks } from "../../base/paths.ts";
import { findHome, type Home } from "../../config/home.ts";
import { isOwnPage, writePage } from "../../inspect/page.ts";
import { toMove } from "../../inspect/steps.ts";
import type { Store } from "../../store/database.ts";
import { type RecordedTransition, readLastTransitionId, readTransitions } from "../../store/transitions.ts";
import { type Command, defineCommand } from "../command.ts";
import { formatCount, formatLocalTime, hasReader, paint, print, toOneLine } from "../output.ts";
import { findDefaultPage, requireSession, withStore } from "../with-store.ts";

const POLL_MS = 100;

/** The widths are fixed, because a transition that is yet to come must line up too. */
const formatRow = (time: string, session: string, turn: string, state: string, event: string): string =>
  `${time.padEnd(12)}  ${session.padEnd(36)}  ${turn.padStart(5)}  ${state.padEnd(20)}  ${event}`;

function formatTransition(record: RecordedTransition): string {
  const { state, event, tool, reason, tone } = toMove(record);
  const ms = Math.floor(record.time * 1000);
  const time = `${formatLocalTime(Math.floor(ms / 1000)).slice(11)}.${String(ms % 1000).padStart(3, "0")}`;
  const details = [event, tool && `tool=${tool}`, reason && `reason=${reason}`].filter(Boolean).join(" ");
  const line = formatRow(time, record.sessionId, String(record.turnId), state, toOneLine(details));
  if (tone === "denied") return paint("yellow", line);
  return tone === "error" || state.startsWith("cancelling") ? paint("red", line) : line;
}

async function followTransitions(store: Store, sessionId?: string): Promise<void> {
  let after = await store.read(() => readLastTransitionId(store));
  await print(paint("bold", formatRow("TIME", "SESSION", "TURN", "STATE", "EVENT")));
  for (; hasReader(); await Bun.sleep(POLL_MS)) {
    const news = await store.read(() => ({
      records: readTransitions(store, { after, sessionId }),
      cursor: readLastTransitionId(store),
    }));
    after = news.cursor;
    if (news.records.length > 0) await print(news.records.map(formatTransition).join("\n"));
  }
}

/** The page takes the place of what is at `path`, so that must be nothing, an empty file or an earlier page. */
async function assertReplaceable(path: string, home: Home): Promise<void> {
  const advice = "Give --out a new name, such as turns.html.";
  const folders = [resolveLinks(dirname(path)), dirname(resolveLinks(path))];
  if (folders.some((folder) => isWithin(folder, resolveLinks(home.directory))) && !path.endsWith(".html"))
    throw new OwnerError(`${path} is part of the state directory. ${advice}`);
  if (!existsSync(path)) return;
  const stats = statSync(path);
  if (!stats.isFile()) throw new OwnerError(`${path} is not a file. ${advice}`);
  if (stats.size > 0 && !(await isOwnPage(path)))
    throw new OwnerError(`${path} exists, and is not a page that inspect wrote. ${advice}`);
}

export const commands: Command[] = [
  defineCommand({
    name: "inspect",
    summary: "Write a page that draws the turn machine and replays recent turns on it.",
    flags: {
      session: { value: "ID", help: "Only the turns of this session." },
      out: { value: "FILE", help: "Where to write the page. The default is inspect.html in the state directory." },
      follow: { help: "Write no page, but print transitions as they are recorded, until interrupted." },
    },
    async run(_, { session, out, follow }) {
      if (follow && out !== undefined) throw new UsageError("--follow writes no page. Leave out --out or --follow.");
      if (out?.endsWith("/")) throw new UsageError("--out takes the name of a file, such as turns.html.");
      const path = out === undefined ? findDefaultPage() : resolve(expandTilde(out));
      if (out !== undefined) await assertReplaceable(path, findHome());
      if (session !== undefined) await withStore((store) => store.read(() => requireSession(store, session)));
      if (follow) return withStore((store) => followTransitions(store, session));
      const turns = await writePage(findHome(), path, session);
      // The path stands alone on stdout, for `open "$(openprogram inspect)"`.
      console.warn(`Wrote the chart and ${formatCount(turns, "turn")}. Open this file in a browser:`);
      return print(toPrintable(path));
    },
  }),
];
