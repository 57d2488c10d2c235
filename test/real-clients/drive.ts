// The half of run.ts that runs inside the network namespace.
import assert from "node:assert/strict";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { startModel } from "../support/model.ts";
import { createSite } from "../support/site.ts";
import type { Plan } from "./driver.ts";
import { OUTSIDERS } from "./outsiders.ts";
import { SCENARIOS } from "./scenarios.ts";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "Start this through run.ts.");
const [folder, ...names] = process.argv.slice(2);

/** Feeds results to a scenario's calls. An assertion that fails ends the plan, and `assertFinished` throws it. */
function follow(calls: Generator) {
  let next = calls.next();
  let taken = 0;
  let failure: Error;
  const plan: Plan = (results) => {
    try {
      while (!next.done && taken < results.length) next = calls.next(results[taken++]);
    } catch (error) {
      failure ??= error;
    }
    return failure ? undefined : next.value;
  };
  function assertFinished(output: string) {
    if (failure) throw failure;
    assert.ok(next.done, `The client stopped after ${taken} calls.\n${output.slice(-2000)}`);
  }
  return { plan, assertFinished };
}

async function check(name: string, scenario) {
  const { client, file, settings, argv, env, model } = OUTSIDERS[name];
  await using site = createSite();
  const { plan, assertFinished } = follow(scenario.calls(client));
  const driver = Object.assign(startModel(), { otherwise: model?.(plan) });
  using _ = { [Symbol.dispose]: driver.stop };

  const cwd = join(site.root, scenario.folder ?? "project");
  await Bun.write(join(site.root, "project/.git/HEAD"), "ref: refs/heads/main\n");
  await Bun.write(join(site.root, file), settings(driver.url));
  const init = await site.cli("init", "--client", client, ...(scenario.init ?? []));
  assert.equal(init.code, 0, init.stdout + init.stderr);
  await scenario.prepare?.(site, name, join(folder, "node_modules"));

  let output = "";
  async function runClient(step?) {
    const child = Bun.spawn(argv(join(folder, "node_modules"), site.root, step), {
      cwd,
      env: { HOME: site.root, PATH: `${dirname(Bun.which("node"))}:/usr/bin:/bin`, ...env?.(driver.url) },
      stderr: "pipe",
      timeout: 180_000,
    });
    const [stdout, stderr] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    output = stdout + stderr;
    return stdout;
  }
  if (model) await runClient();
  else {
    // The Inspector has no model, and makes one call in each run.
    const results = [];
    for (let step = plan(results); step; step = plan(results))
      results.push(JSON.parse(await runClient(step)).content[0].text);
  }
  assertFinished(output);
  await scenario.verify?.(site, driver.requests, output);
  assert.deepEqual(await site.audit("mcp.request.cancelled"), []);
}

for (const name of names) {
  for (const scenario of SCENARIOS.filter(({ only = [name] }) => only.includes(name))) {
    try {
      await check(name, scenario);
      console.log(`ok      ${OUTSIDERS[name].package} ${scenario.name}`);
    } catch (error) {
      console.log(`FAILED  ${OUTSIDERS[name].package} ${scenario.name}\n${error.message}`);
      process.exitCode = 1;
    }
  }
}
