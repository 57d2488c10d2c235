import { expect, spyOn, test } from "bun:test";
import * as fc from "fast-check";
import { Tokenizer } from "marked";
import { splitMarkdown } from "../../src/memory/import/markdown.ts";
import { texts } from "./support.ts";

const split = (markdown: string) => texts(splitMarkdown(markdown, "/docs/Page.md"));
const lines = (count: number, line: (at: number) => string) =>
  Array.from({ length: count }, (_, at) => line(at)).join("\n");

test.each([
  ["no title", "one\nwrapped\n\ntwo", ["Page: one\nwrapped", "Page: two"]],
  ["a title after the first words", "one\n# A\n## B ##\ntwo\n## C#\nthree", ["A: one", "A > B: two", "A > C#: three"]],
  ["several first-level headings", "# Never\none\n# Always\ntwo", ["Page > Never: one", "Page > Always: two"]],
  ["a first-level heading after other sections", "## A\none\n# B\ntwo", ["Page > A: one", "Page > B: two"]],
  ["badges in its title", "# A [![CI](b.svg)](ci)\none", ["A [![CI](b.svg)](ci)", "A: one"]],
  [
    "a list in a folded section",
    "<summary>Never</summary>\n\n- push\n\n</details>\n\n- test",
    ["Page: <summary>Never</summary>", "Page > <summary>Never</summary>: push", "Page: </details>", "Page: test"],
  ],
  ["underlined headings", "A\r\n===\r\nB\r\n---\r\none\r\n\r\n---\r\ntwo", ["A > B: one", "A > B: two"]],
  ["empty sections", "# A\n## B\n## C\n### D", ["A: B", "A > C: D"]],
  ["a title alone", "# Use tabs", ["Use tabs"]],
  [
    "a list's introduction",
    "Do not:\n- push\n* merge\n\nRest.",
    ["Page > Do not: push", "Page > Do not: merge", "Page: Rest."],
  ],
  ["an introduction with no colon", "Avoid these.\n\n• push", ["Page: Avoid these.", "Page > Avoid these.: push"]],
  ["a bold line", "**Never:**\n\nOn main:\n\n- push", ["Page > **Never** > On main: push"]],
  ["a comment before the list", "Never:\n\n<!-- x -->\n- push", ["Page: <!-- x -->", "Page > Never: push"]],
  ["a tag before the list", "Never:\n\n<br>\n\n- push", ["Page: Never:\n\n<br>", "Page > Never: push"]],
  ["no-break spaces", "#\u00a0A\nNever:\n-\u00a0push", ["A > Never: push"]],
  ["a table after a list", "Never:\n- push\n\n|A|\n|-|\n|x|", ["Page > Never: push", "Page: |A|\n|-|\n|x|"]],
  ["steps after a list", "Never:\n- push\n\n1. Tag", ["Page > Never: push", "Page: 1. Tag"]],
  ["nested items", "- Ports:\n\t- 80\n- Hosts\n  - a", ["Page > Ports: 80", "Page: Hosts", "Page > Hosts: a"]],
  ["numbers and tasks", "17. Tag\n18. Check:\n    - [x] docs", ["Page: 17. Tag", "Page > 18. Check: [x] docs"]],
  ["an item of two paragraphs", "- a\n  more\n\n  why", ["Page: a\nmore\n\nwhy"]],
  ["a number that only looks like an item", "on port\n6432. Ask", ["Page: on port\n6432. Ask"]],
  ["code", "Run:\n\n```sh\n# no\n\n- no\n```\n\nnext", ["Page: Run:\n\n```sh\n# no\n\n- no\n```", "Page: next"]],
  ["a paragraph that is announced", "**Never:**\n\nPush.\n\nRest.", ["Page: **Never:**\n\nPush.", "Page: Rest."]],
  ["a quote", "Never say:\n\n> yes", ["Page: Never say:\n\n> yes"]],
  [
    "a table",
    "Banned:\n\n| A   | B |\n|-----|:--|\n| x   | y | z |",
    ["Page > Banned: | A | B |\n|-|:-|\n| x | y | z |"],
  ],
  ["front matter", "---\ntitle: 'T'\ntags:\n  - x\n---\n# T\none", ["T: title: 'T'\ntags:\n  - x", "T: one"]],
  ["front matter in TOML", '+++\ntitle = "T"\n+++\n# A\none', ['T: title = "T"', "T > A: one"]],
  ["a rule that opens it", "---\n\n- one\n\n---", ["Page: one"]],
])("Markdown with %s is split into notes", (_, markdown, notes) => {
  expect(split(markdown)).toEqual(notes);
});

test.each([
  [
    "a table's header",
    `| Host | Port |\n|--|--|\n${lines(450, (at) => `| h | item${at} |`)}`,
    "Page: | Host | Port |\n",
  ],
  ["a list's introduction", `Never:\n${lines(450, (at) => `- item${at}`)}`, "Page > Never: item"],
  ["a quoted list's introduction", `> Never:\n${lines(450, (at) => `> - item${at}`)}`, "Page > Never: item"],
  [
    "a key of the front matter",
    `---\na: b\nowners:\n${lines(450, (at) => `- item${at}`)}\n---`,
    "Page > owners: - item",
  ],
  [
    "the sentence before a long fence",
    `Never:\n\`\`\`\n${lines(450, (at) => `rm item${at}`)}\n\`\`\``,
    "Page > Never: ",
  ],
  ["the sentence before a long paragraph", `Never:\n\n${lines(450, (at) => `Use item${at}.`)}`, "Page > Never: "],
  ["the heading over a long fence", `## Code\n\`\`\`\n${lines(450, (at) => `# item${at}\n`)}\`\`\``, "Page > Code: "],
])("each piece keeps %s", (_, markdown, start) => {
  const pieces = split(markdown).filter((note) => note.includes("item"));
  expect(pieces.length).toBeGreaterThan(3);
  expect(pieces.filter((note) => !note.startsWith(start))).toEqual([]);
});

test("under long headings an item still keeps its introduction and its document's status", () => {
  const long = "word ".repeat(200);
  const last = split(`---\nstatus: rejected\n---\n# ${long}\n## word${long}\n${long}ends. Never:\n- push`).at(-1);
  expect(last).toMatch(/^word.* \(rejected\) > word.* > Never: push$/);
});

test("a document is split in the same way wherever the lexer's window ends", () => {
  const body =
    "A\n-\nNever:\n- a\n\n  b\n  - c\n2. d\n\n```\nx\n\ny\n# z\n```\n\n\n| h |\n|--|\n| 1 |\n| 2 |\n\n<!--\na\nb\n-->\n\nend";
  for (let padding = 168; padding <= 200; padding++)
    expect(split(`${lines(padding, () => "## P")}\n${body}`).slice(padding)).toEqual(split(body));
});

test.each([
  ["## Status\nSuperseded by [7](0007.md)", "superseded"],
  ["## Status\nAccepted\n\nSuperceded by 7", "superceded"],
  ["## Status\n~~Accepted~~ **Deprecated** since May", "deprecated"],
  ["## Status\nThis proposal was rejected.", "rejected"],
  ["## Status: Accepted, later superseded", "superseded"],
  ["# T\n* **Status:** deprecated", "deprecated"],
  ['---\nstatus: "Rejected"\n---', "rejected"],
  ["---\nstatus:\n  - superseded\n---", "superseded"],
  ["---\ndeprecated: true\n---", "deprecated"],
  ["---\nsuperseded_by: 7\n---", "superseded"],
  ["## 1. Status\nRejected", "rejected"],
  ["## Status\nAccepted in May and superseded by 7", "superseded"],
  ["## Status\n- [ ] Rejected\n- [x] Deprecated", "deprecated"],
  ["## Status\nSuperseded by:\n- 7", "superseded"],
  ["## Status\nDeprecated: no longer used", "deprecated"],
  ["# T\n| Field | Value |\n|-|-|\n| Status | Deprecated |", "deprecated"],
  ["# T\n**Status**\n\nRejected", "rejected"],
  ["## Status\nAccepted\n\n<!-- One of:\naccepted, rejected -->", undefined],
  ["---\nstatus: accepted # proposed, rejected\n---", undefined],
  ["## Status\nAccepted\n\n**Superseded by:** N/A\nSupersedes: 3", undefined],
  ["---\ndeprecated: false\nsuperseded_by:\n---", undefined],
  ["## Status\nAccepted\n\nSupersedes [3. Deprecated API](3.md)", undefined],
  ["## Status\nAccepted. Option B was rejected. Rejected options follow.", undefined],
  ["## Status\nNot deprecated", undefined],
  ["## Status codes\nRejected", undefined],
])("a document that has %j is marked as %s", (start, status) => {
  expect(/\((\w+)\) > Decision/.exec(split(`${start}\n## Decision\nUse Redis`).at(-1))?.[1]).toBe(status);
});

test("in a document of several decisions, only the superseded one says so", () => {
  const notes = split("## One\nRedis\n### Status\nSuperseded\n## Two\nCookies\n### Status\nAccepted");
  expect([notes[0], notes[2]]).toEqual(["Page > One (superseded): Redis", "Page > Two: Cookies"]);
});

test("every word and number of a document stands in some note, of at most 1,000 characters", () => {
  const starts = "|# |## |- |  - |\t* |N. |   N) |> |> - |```|~~~|    |<!-- |<div>|[W]: |W: |title: |**|\n".split("|");
  const words = fc.tuple(
    fc.constantFrom(...starts, "| ", "```W "),
    fc.constantFrom(0, 1, 1, 3, 250),
    fc.constantFrom(" ", ". ", " | ", "🚀"),
    fc.constantFrom("", ":", "**", " -->", "\n", "\n===", "\n---", "\n|-|", "\n-|-|-"),
  );
  fc.assert(
    fc.property(fc.boolean(), fc.array(words, { maxLength: 10 }), (hasFrontMatter, parts) => {
      let count = 0;
      const markdown = [
        hasFrontMatter ? "---\nW: W" : "",
        ...parts.map(([start, length, gap, end]) => start + Array(length).fill("W").join(gap) + end),
      ]
        .join("\n")
        .replace(/W|N/g, (mark) => (mark === "W" ? `w${count++}` : `${count++}`));
      const notes = split(markdown);
      expect(notes.filter((note) => note.length > 1000 || !note.isWellFormed())).toEqual([]);
      const kept = new Set(notes.join(" ").match(/\w+/g));
      expect((markdown.match(/\w+/g) ?? []).filter((word) => !kept.has(word))).toEqual([]);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test.each([
  ["deep lists", `${"- ".repeat(20_000)}end`],
  ["deep quotes", `${">".repeat(40_000)} end`],
  ["a long line of backticks", `${"`".repeat(200_000)} end`],
  ["an item with many unindented lines", `- a\n${"b\n".repeat(5000)}end`],
  ["a wide table of short rows", `${"a|".repeat(400)}\n${"-|".repeat(400)}\n${"b\n".repeat(5000)}end`],
])("%s reach the lexer in bounded pieces, and lose nothing", (_, markdown) => {
  using list = spyOn(Tokenizer.prototype, "list");
  using table = spyOn(Tokenizer.prototype, "table");
  expect(split(markdown).at(-1)).toEndWith("end");
  expect(list.mock.calls.filter(([source]) => source.length > 3000)).toEqual([]);
  expect(table.mock.results.filter(({ value }) => value?.rows.length > 0)).toEqual([]);
});
