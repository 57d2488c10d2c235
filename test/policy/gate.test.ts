import { afterAll, expect, test } from "bun:test";
import { linkSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import * as fc from "fast-check";
import { writePrivateFile } from "../../src/base/files.ts";
import { CAPABILITIES } from "../../src/config/schema.ts";
import { createPairedAuthority, isPairedCapability } from "../../src/policy/authority.ts";
import { evaluatePolicy } from "../../src/policy/gate.ts";

const root = realpathSync(mkdtempSync(`${tmpdir()}/openprogram-test-`));
const work = `${root}/work`;
const state = `${work}/nest/state`;
for (const folder of [state, `${work}/a/b`, `${root}/outside/deep`]) mkdirSync(folder, { recursive: true });
writeFileSync(`${work}/file`, "");
const links = { out: `${root}/outside/deep`, dangling: "../outside/new", inward: "a/b", toState: state, loop: "loop" };
for (const [name, target] of Object.entries(links)) symlinkSync(target, `${work}/${name}`);
symlinkSync(work, `${root}/alias`);
afterAll(() => rmSync(root, { recursive: true }));

function verdict({ rules = {}, working_dirs = [work], shared_dirs = [], args = {}, ...labels }) {
  const policy = {
    permissions: { deny: [], ask: [], allow: [], ...rules },
    working_dirs,
    shared_dirs,
    stateDirectory: state,
  };
  return evaluatePolicy(policy, { name: "lookup", capability: "reply", readOnly: true, writes: [], ...labels }, args);
}
const codeOf = (options) => verdict(options).code ?? "allowed";
const writing = (to, options = {}) => codeOf({ writes: ["to"], args: { to }, rules: { allow: ["*"] }, ...options });

const HARD = "HARD_CONSTRAINT_DENIED";
const APPROVAL = "APPROVAL_UNAVAILABLE_NON_INTERACTIVE";

test.each([
  ["a read-only reply", {}, "allowed"],
  ["a tool that changes things", { readOnly: false }, APPROVAL],
  ["the same, allowed by a wildcard", { readOnly: false, rules: { allow: ["l*k*"] } }, "allowed"],
  [
    "the same, with a rule that matches only a part",
    { readOnly: false, rules: { allow: ["look", "l.okup"] } },
    APPROVAL,
  ],
  ["a writer that claims to be read-only", { writes: ["to"], args: { to: `${work}/x` } }, APPROVAL],
  ["a preapproved tool", { preapproved: true, readOnly: false }, "allowed"],
  [
    "a tool that only has a preapproved tool's name",
    { name: "memory_append", readOnly: false },
    "APPROVAL_UNAVAILABLE_NON_INTERACTIVE",
  ],
  [
    "memory_append under an ask rule",
    { name: "memory_append", preapproved: true, readOnly: false, rules: { ask: ["memory_*"] } },
    APPROVAL,
  ],
  ["ask against allow", { rules: { ask: ["*"], allow: ["lookup"] } }, APPROVAL],
  [
    "deny against ask and allow",
    { rules: { deny: ["*"], ask: ["lookup"], allow: ["lookup"] } },
    "PERMISSION_RULE_DENY",
  ],
  ["no capability, ahead of deny", { capability: undefined, rules: { deny: ["*"] } }, "AUTHORITY_CAPABILITY_DENIED"],
  ["a made-up capability", { capability: "Reply" }, "AUTHORITY_CAPABILITY_DENIED"],
  ["a bad path, ahead of the capability", { capability: "fs.write", writes: ["to"] }, HARD],
  ["a name that only resembles a reserved one", { name: "git_process_list" }, "allowed"],
])("the gate on %s", (_, options, code) => {
  expect(codeOf(options)).toBe(code);
});

test("a refusal names the capability, which for a reserved name no label changes", () => {
  expect(verdict({ capability: undefined }).message).toContain("process.exec");
  expect(verdict({ name: "Shell" }).message).toContain("process.exec");
  expect(verdict({ name: "files__EDIT_FILE" }).message).toContain("fs.write");
});

const INSIDE = ["new/file", "file", "a/../x", "inward/x", "nest/state-not", "../alias/x"].map(
  (path) => `${work}/${path}`,
);
const ESCAPES = [
  ...["../x", "out/x", "dangling", "out/../x", "inward/../../x", "missing/../out/x", "loop/x", "file/x", "x\0"].map(
    (path) => `${work}/${path}`,
  ),
  ...[`${work}-other/x`, "x", "~/x", "", undefined, 7, [`${work}/x`]],
];
const INTO_STATE = [
  state,
  `${state}/tools/x.ts`,
  `${work}/toState/config.json`,
  `${work}/nest`,
  `${root}/alias/nest/state/x`,
];

test("a path inside a working directory may be written, through links too", () => {
  for (const path of INSIDE) expect([path, writing(path)]).toEqual([path, "allowed"]);
  expect(writing(`${work}/x`, { working_dirs: [`${root}/alias/`] })).toBe("allowed");
  expect(writing(`${work}/x`, { working_dirs: [] })).toBe(HARD);
});

test("a path that leaves the working directories, or touches the state directory, may not", () => {
  for (const path of [...ESCAPES, ...INTO_STATE]) expect([path, writing(path)]).toEqual([path, HARD]);
});

test("no write reaches the ignore rules of a shared folder's repository, by any name", () => {
  const files = {
    "main/.git/info/exclude": "",
    "main/.git/worktrees/tree/commondir": "../..\n",
    "tree/.git": "gitdir: ../main/.git/worktrees/tree\n",
    "tree/.gitignore": "",
    "tree/docs/rules.txt": "",
    "tree/docs/deep/.gitignore": "",
    "tree/docs/plain/a.txt": "",
  };
  const at = (path) => `${work}/git/${path}`;
  for (const [path, text] of Object.entries(files)) writePrivateFile(at(path), text);
  symlinkSync("rules.txt", at("tree/docs/.gitignore"));
  symlinkSync("../.gitignore", at("tree/docs/soft"));
  linkSync(at("tree/.gitignore"), at("tree/docs/hard"));
  const refused = [
    ...[".gitignore", "new/.GitIgnore", ".git", "docs/plain/.git/HEAD", "docs/deep", ""].map((path) => `tree/${path}`),
    ...[".gitignore", "rules.txt", "soft", "hard"].map((path) => `tree/docs/${path}`),
    ...["info/exclude", "info", "worktrees/tree/commondir"].map((path) => `main/.git/${path}`),
  ];
  const allowed = ["tree/docs/a.txt", "tree/docs/plain", "tree/docs/deep/b.txt", "tree/.github/x", "other/.gitignore"];
  const isRefused = (path) => writing(at(path), { shared_dirs: [at("tree/docs")] }) === HARD;
  expect([...refused, ...allowed].filter(isRefused)).toEqual(refused);
  expect(writing(at("tree/.gitignore"))).toBe("allowed");
});

test("no config, rule or label lets a hard-constrained call through", async () => {
  const reserved = fc.constantFrom(
    ..."bash exec shell execute_code process write write_file edit edit_file apply_patch worktree_ worktree_add".split(
      " ",
    ),
  );
  const byName = fc
    .tuple(fc.constantFrom("", "far__", "far___"), fc.mixedCase(reserved))
    .map((parts) => ({ name: parts.join("") }));
  const byPath = (paths, folders) =>
    fc.record({
      name: fc.constantFrom("save", "memory_append"),
      preapproved: fc.constantFrom(true, undefined),
      writes: fc.shuffledSubarray(["to", "good"], { minLength: 2 }),
      args: fc.record({ to: fc.constantFrom(...paths), good: fc.constant(`${work}/x`) }),
      working_dirs: fc.subarray(folders),
    });
  const constrained = fc.oneof(byName, byPath(ESCAPES, [work, state]), byPath(INTO_STATE, ["/", root, work, state]));
  const labels = fc.record({ capability: fc.constantFrom(undefined, ...CAPABILITIES), readOnly: fc.boolean() });
  const picks = fc.array(fc.nat(2), { maxLength: 3 });
  await fc.assert(
    fc.property(constrained, labels, fc.record({ deny: picks, ask: picks, allow: picks }), (call, label, picked) => {
      const rules = Object.fromEntries(
        Object.entries(picked).map(([kind, at]) => [kind, at.map((n) => ["*", call.name, "other"][n])]),
      );
      expect(codeOf({ ...call, ...label, rules })).toBe(HARD);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("the paired tier holds three capabilities", () => {
  expect(CAPABILITIES.filter(isPairedCapability)).toEqual(["reply", "memory.read", "memory.source.append"]);
});

test("an authority cannot be changed, nor made from a malformed id", () => {
  const owner = "owner/install/0123456789abcdef";
  expect(Object.isFrozen(createPairedAuthority("0123456789abcdef", owner))).toBe(true);
  for (const id of ["", "0123456789ABCDEF", "0123456789abcdef\n"])
    expect(() => createPairedAuthority(id, owner)).toThrow("malformed");
  expect(() => createPairedAuthority("0123456789abcdef", "owner")).toThrow("malformed");
});
