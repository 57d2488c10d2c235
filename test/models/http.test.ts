import { expect, spyOn, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseConfig } from "../../src/config/load.ts";
import { isDirect, isLoopback } from "../../src/models/http.ts";
import { say } from "../support/model.ts";
import { createSite } from "../support/site.ts";
import { createAgent, startProvider } from "./support.ts";

test("loopback is recognised in every spelling, and nothing else is", () => {
  const local = [
    "localhost",
    "LOCALHOST.",
    "a.localhost",
    "127.0.0.1",
    "127.9",
    "0.0.0.0",
    "[::1]",
    "[::ffff:127.0.0.1]",
  ];
  const remote = ["localhost.invalid", "127.0.0.1.invalid", "notlocalhost", "10.0.0.1", "[::2]"];
  expect([...local, ...remote].filter((host) => isLoopback(`http://${host}:1/`))).toEqual(local);
});

test("network.proxy carries a request to another host, and no proxy carries one to loopback", async () => {
  using proxy = startProvider(say("proxied"));
  const network = { proxy: proxy.origin.replace("//", "//me:secret@") };
  expect((await createAgent("http://models.invalid/v1", { network }).step()).message.text).toBe("proxied");
  expect(proxy.requests[0].headers.get("proxy-authorization")).toBe(`Basic ${btoa("me:secret")}`);

  await using site = createSite({ config: { network } });
  const peer = site.launch({ variables: { HTTP_PROXY: proxy.origin, http_proxy: proxy.origin } });
  await peer.initialize();
  expect((await peer.prompt("go")).text).toBe("echo: go");
  expect(proxy.requests).toHaveLength(1);
});

test.each([
  ["*", ["a.invalid", "10.0.0.1:81"], []],
  ["Corp.invalid", ["corp.invalid", "a.b.corp.invalid:81"], ["notcorp.invalid", "corp.invalid.invalid"]],
  ["a.invalid, .corp.invalid *.lab.invalid,", ["corp.invalid", "x.corp.invalid", "x.lab.invalid"], ["b.invalid"]],
  ["a.invalid:81,b.invalid:443", ["a.invalid:81", "b.invalid"], ["a.invalid", "b.invalid:81"]],
  ["10.1.0.0/16,10.9.9.9", ["10.1.2.3", "10.9.9.9:81"], ["10.2.0.1", "110.9.9.9", "a.invalid"]],
  ["fd00::1,[fd00::2]:81", ["[fd00::1]:81", "[fd00::2]:81"], ["[fd00::2]", "[fd00::3]"]],
  ["", [], ["a.invalid", "a.invalid."]],
])("no_proxy %p covers %j, and not %j", (noProxy, covered, others) => {
  expect([...covered, ...others].filter((host) => isDirect(new URL(`https://${host}/v1`), noProxy))).toEqual(covered);
});

test("a provider that network.no_proxy names is asked without the proxy", async () => {
  using fetches = spyOn(globalThis, "fetch").mockImplementation(async () => say("hi")());
  const proxy = "http://127.0.0.1:1";
  for (const no_proxy of ["other.invalid", "models.invalid"])
    await createAgent("http://models.invalid/v1", { network: { proxy, no_proxy } }).step();
  expect(fetches.mock.calls.map(([, init]) => init.proxy)).toEqual([proxy, proxy, false, false]);
});

test("a proxy that wants a password fails the request at once, and says where to put it", async () => {
  const refusal = "HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n";
  using proxy = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data: (socket) => void socket.end(refusal) } });
  const agent = createAgent("https://models.invalid/v1", { network: { proxy: `http://127.0.0.1:${proxy.port}` } });
  expect(await agent.step()).toMatchObject({ kind: "failure", message: expect.stringContaining("user:password@") });
});

test.skipIf(!Bun.which("openssl"))("a private authority is trusted once network.ca_file names it", async () => {
  await using site = createSite();
  const [key, cert, junk] = ["key.pem", "cert.pem", "junk.pem"].map((name) => join(site.root, name));
  const flags = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  Bun.spawnSync([Bun.which("openssl"), ...flags.split(" "), "-keyout", key, "-out", cert], { env: site.env });
  writeFileSync(junk, "no certificate");
  using api = startProvider(say("trusted"), { tls: { key: Bun.file(key), cert: Bun.file(cert) } });
  const step = (ca_file) => createAgent(api.origin, { network: { ca_file } }).step();
  expect((await step(cert)).message.text).toBe("trusted");
  expect((await step(undefined)).message).toContain("not trusted");
  for (const file of [junk, `${junk}.missing`])
    expect((await step(file)).message).toContain("network.ca_file cannot be read");
});

test.each([
  [{ network: { proxy: "proxy:3128" } }, "network.proxy must be a URL"],
  [{ network: { ca_file: "ca.pem" } }, "network.ca_file must be an absolute path"],
  [{ providers: { p: { headers: { "X Team": "blue" } } } }, "is not a header's name"],
  [{ providers: { p: { headers: { "X-Team": "a\r\nb: c" } } } }, "providers.p.headers.X-Team must be one line"],
  [{ agents: { main: { reasoning_effort: "heroic" } } }, "must be one of none, low, medium, high"],
  [{ agents: { main: { options: [] } } }, "agents.main.options must be an object"],
])("the config %j is refused", (config, message) => {
  expect(() => parseConfig(JSON.stringify(config), "config.json")).toThrow(message);
});

test("config get masks headers and a proxy's password", async () => {
  const providers = { p: { headers: { "X-Pass": "hidden-1" } } };
  await using site = createSite({ config: { providers, network: { proxy: "http://me:hidden-2@127.0.0.1:1" } } });
  expect((await site.cli("config", "get")).stdout).toMatch(/^(?!.*hidden).*"X-Pass": "\[redacted\]"/s);
});
