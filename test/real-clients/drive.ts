// The half of run.ts that runs inside the network namespace.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { CLIENT_PROFILES } from "../../src/clients/profiles.ts";
import { say, startModel } from "../support/model.ts";
import { createSite } from "../support/site.ts";
import { QUESTION } from "./driver.ts";
import { OUTSIDERS } from "./outsiders.ts";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "Start this through run.ts.");
const [folder, ...names] = process.argv.slice(2);

/** More than a client passes on. The entry's `--result-bytes` must cut it first, or the session's id could be lost. */
const ANSWER = `The Nile.${Array.from({ length: 20_000 }, (_, at) => ` ${at}`).join("")}`;

async function check({ client, file, settings, argv, env, model }) {
  await using site = createSite();
  site.model.script(say(ANSWER));
  const driver = Object.assign(startModel(), { otherwise: model });
  using _ = { [Symbol.dispose]: driver.stop };

  await Bun.write(join(site.root, file), settings(driver.url));
  assert.equal((await site.cli("init", "--client", client)).code, 0);
  const cwd = join(site.root, "project");
  mkdirSync(cwd);
  const child = Bun.spawn(argv(join(folder, "node_modules"), site.root), {
    cwd,
    env: { HOME: site.root, PATH: `${dirname(Bun.which("node"))}:/usr/bin:/bin`, ...env?.(driver.url) },
    stderr: "pipe",
    timeout: 120_000,
  });
  const [stdout, stderr] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  const whole = ANSWER.slice(0, (CLIENT_PROFILES[client].resultBytes ?? Number.POSITIVE_INFINITY) - 300);
  const intact = stdout.includes(whole) && /assistant_msg_id.*failed\\*":false/.test(stdout);
  assert.ok(intact, `The answer did not come through whole.\n${stdout.slice(-1000)}\n${stderr.slice(-2000)}`);
  assert.equal(site.model.requests[0].messages.at(-1).content, QUESTION);
  assert.deepEqual(
    (await site.audit("turn.finished")).map(({ outcome }) => outcome),
    ["answered"],
  );
}

for (const name of names) {
  try {
    await check(OUTSIDERS[name]);
    console.log(`ok      ${OUTSIDERS[name].package}`);
  } catch (error) {
    console.log(`FAILED  ${OUTSIDERS[name].package}\n${error.message}`);
    process.exitCode = 1;
  }
}
