import { expect, test } from "bun:test";
import { textOf } from "../support/peer.ts";
import { createSite, tool } from "../support/site.ts";

test.if(process.env.ON_BUNDLE === "1")(
  "under test:bundle, the servers that tests start run from the bundle",
  async () => {
    const loaded = tool('return Object.keys(require.cache).join("\\n");');
    await using site = createSite({ tools: { loaded } });
    const files = textOf(await (await site.spawn()).tool("loaded"));
    expect(files).toMatch(/\/dist\/\w+\/serve\.js/);
    expect(files).not.toContain("/src/mcp/");
  },
);
