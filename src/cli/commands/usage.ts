import { now } from "../../base/async.ts";
import { UsageError } from "../../base/errors.ts";
import { DAY_SECONDS, isGrouping, sumUsage, type UsageTotal } from "../../store/usage.ts";
import { type Command, defineCommand } from "../command.ts";
import { formatLocalTime, JSON_FLAG, printList } from "../output.ts";
import { withStore } from "../with-store.ts";

const UNIT_SECONDS: Record<string, number> = { h: 3600, d: DAY_SECONDS, w: 7 * DAY_SECONDS };

/** `Date` rolls 30 February over into March, so a day is real only if it comes back unchanged. */
const isRealDay = (day: string): boolean => new Date(day).toJSON()?.startsWith(day) ?? false;

/** Returns Unix seconds. A date without a time zone is local, as the days of `--by day` are. */
function parseSince(text: string): number {
  const [, count, unit = ""] = /^(\d{1,9})([hdw])$/.exec(text) ?? [];
  if (count) return now() - Number(count) * (UNIT_SECONDS[unit] ?? 0);
  const [, day, time = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](.+))?$/.exec(text) ?? [];
  const seconds = day && isRealDay(day) ? Date.parse(`${day}T${time}`) / 1000 : Number.NaN;
  if (!Number.isNaN(seconds)) return seconds;
  throw new UsageError("--since takes a span such as 12h, 7d or 4w, or a date such as 2026-03-01.");
}

function addTotalRow(rows: UsageTotal[]): UsageTotal[] {
  if (rows.length < 2) return rows;
  const total = rows.reduce((sum, row) => ({
    key: "(total)",
    turns: sum.turns + row.turns,
    input_tokens: sum.input_tokens + row.input_tokens,
    cached_tokens: sum.cached_tokens + row.cached_tokens,
    output_tokens: sum.output_tokens + row.output_tokens,
    cost: row.cost === null ? sum.cost : (sum.cost ?? 0) + row.cost,
    estimated: sum.estimated ?? row.estimated,
  }));
  return [...rows, total];
}

const formatNumber = (count: number): string => count.toLocaleString("en-US");

export const commands: Command[] = [
  defineCommand({
    name: "usage",
    summary: "Sum the turns, tokens and cost, including those of deleted sessions.",
    details: "Input includes cached tokens. A cost marked ~ is estimated from list prices, in US dollars.",
    flags: {
      since: { value: "7d|DATE", help: "A span in h, d or w, or a local date such as 2026-03-01. The default is 30d." },
      by: { value: "client|agent|model|day", help: "What to sum by. The default is model." },
      ...JSON_FLAG,
    },
    async run(_, { since = "30d", by = "model", json }) {
      if (!isGrouping(by)) throw new UsageError("--by takes client, agent, model or day.");
      const start = parseSince(since);
      const rows = await withStore((store) => store.read(() => sumUsage(store, start, by)));
      return printList(json ? rows : addTotalRow(rows), {
        json,
        empty: `No turn has finished since ${formatLocalTime(Math.max(start, 0))}.`,
        columns: {
          [by.toUpperCase()]: ({ key }) => key,
          TURNS: ({ turns }) => formatNumber(turns),
          INPUT: ({ input_tokens }) => formatNumber(input_tokens),
          CACHED: ({ cached_tokens }) => formatNumber(cached_tokens),
          OUTPUT: ({ output_tokens }) => formatNumber(output_tokens),
          COST: ({ cost, estimated }) => `${estimated ? "~" : ""}${cost?.toFixed(4) ?? "-"}`,
        },
      });
    },
  }),
];
