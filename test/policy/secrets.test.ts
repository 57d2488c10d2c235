import { describe, expect, spyOn, test } from "bun:test";
import * as fc from "fast-check";
import { holdsPrivateKey, redactSecrets, redactSecretsPaced } from "../../src/policy/secrets.ts";
import { ASSIGNED, HARMLESS, LIKELY, makeTokens, noise, POSSIBLE } from "./secret-samples.ts";

const RANDOM = noise("value", 24);
const PASSWORD = ["Tr0ub", "4dor"].join("");
const [TOKEN = ""] = makeTokens("one");

/** Each sample as the last line of its file, and with both kinds of line end. */
const flatten = (samples: Record<string, string[]>) =>
  Object.entries(samples).flatMap(([path, lines]) =>
    lines.flatMap((line) => [line, `${line}\n`, `${line}\n`.replaceAll("\n", "\r\n")]).map((line) => ({ path, line })),
  );

describe("a value that is given to a credential's name", () => {
  test.each([
    ["goes whatever it is, if the name leaves no doubt", ASSIGNED, ["orangeladder", PASSWORD, "Wint3r!24", RANDOM]],
    ["goes if it looks like a password, where the name leaves some", LIKELY, [PASSWORD, RANDOM]],
    ["goes if it is random, where the name leaves much", POSSIBLE, [RANDOM, noise("hex", 32, /[\da-f]/g)]],
  ])("%s", (_, samples, values) => {
    for (const { path, line } of flatten(samples))
      for (const value of values)
        expect(redactSecrets(line.replace("§", value), path)).toEqual({
          text: line.replace("§", "[redacted]"),
          count: 1,
        });
  });

  test.each([
    ["a.py", 'password = "§"', `a1 #$'b2\\"c3`],
    ["a.py", 'SECRET_KEY = "§"', `django-insecure-k%s$(a${noise("django", 30)}`],
    ["a.py", 'password = "§"', "Sup3r$ecret"],
    ["a.py", 'password = "§"', "s3cr3t_password"],
    ["a.yml", "password: '§'", "it''s-4-me"],
    ["a.js", 'session({ secret: "§" })', "keyboard cat"],
    ["a.yml", "passphrase: § # four words", "orange ladder moon boat"],
    ["a.json", '{"password": §}', "20241231"],
    ["a.properties", "db.password=§", "#x9;two words"],
    ["", "postgres://shop:§@db/shop", "p@ss%2Fw0rd%3A"],
    ["a.py", 'api_key = "§"', noise("long", 5000)],
  ])("in %p, %p loses the whole of an awkward value", (path, line, value) => {
    expect(redactSecrets(line.split("§").join(value), path).text).toBe(line.replace("§", "[redacted]"));
  });

  test("that spans lines goes from each of them, and counts once", () => {
    expect(redactSecrets(`secret: |\r\n  ${RANDOM}\r\n  ${RANDOM}\r\nport: 1\r\n`, "a.yml")).toEqual({
      text: "secret: |\r\n  [redacted]\r\n  [redacted]\r\nport: 1\r\n",
      count: 1,
    });
  });
});

test("references, placeholders, labels and ordinary code stay as they are", () => {
  for (const { path, line } of flatten(HARMLESS)) expect(redactSecrets(line, path)).toEqual({ text: line, count: 0 });
});

test("each vendor's token goes wherever it stands, and counts once", () => {
  for (const token of makeTokens("all"))
    for (const line of ["We use §.", '"first\\n§"', 'password = "§"', "https://x:§@example.com"])
      expect(redactSecrets(line.replace("§", token))).toEqual({ text: line.replace("§", "[redacted]"), count: 1 });
});

describe("a private key", () => {
  const [header, footer] = ["BEGIN", "END"].map((word) => `-----${word} EC PRIVATE KEY-----`);
  const material = [noise("first", 64), noise("second", 64), `${noise("last", 18)}==`];
  const lines = [header, ...material, footer] as string[];

  test.each([
    ["as it is saved", lines.join("\r\n")],
    ["in a JSON string", JSON.stringify({ key: lines.join("\n") })],
    ["indented", lines.map((line) => `    ${line}`).join("\n")],
    ["in a comment", lines.map((line) => ` * ${line}`).join("\n")],
    ["joined in code", lines.map((line) => `pem.append("${line}\\n");`).join("\n")],
    ["on one line", lines.join(" ")],
    [
      "with fields",
      lines.toSpliced(1, 0, "Proc-Type: 4,ENCRYPTED", "Comment: made for the shop in May", "").join("\n"),
    ],
    ["without its footer", lines.slice(0, -1).join("\n")],
  ])("is found and redacted %s", (_, key) => {
    const original = `Before.\n${key}\nAfter.`;
    const { text, count } = redactSecrets(original);
    expect([holdsPrivateKey(original), holdsPrivateKey(text), count]).toEqual([true, false, 1]);
    expect(material.filter((line) => text.includes(line.slice(4, 12)))).toEqual([]);
    expect(text).toMatch(/^Before\.\n.*\nAfter\.$/s);
    expect(text.split("\n")).toHaveLength(original.split("\n").length);
  });

  test.each([
    `pem.startsWith("${header}") && verifyTheSignatureWithTheLegacyAlgorithmOfTheShop();`,
    `${header}\n...\n${footer}\n${material[0]}`,
    `"${header}", // since ${noise("commit", 40, /[\da-f]/g)}`,
    `if (pem.includes("${header}")) throw new Error("That is not the public half.");\nconst logo = "${material[0]}";`,
  ])("is not seen in a mention of its header: %#", (text) => {
    expect(holdsPrivateKey(text)).toBe(false);
  });
});

test("redacting keeps the number of lines, and doing it again changes nothing", () => {
  const lines = flatten({ ...HARMLESS, ...ASSIGNED }).map(({ line }) => line.replace("§", PASSWORD));
  const texts = fc.array(fc.constantFrom(...lines), { maxLength: 8 }).map((all) => all.join("\n"));
  const property = fc.property(texts, fc.constantFrom("", "a.py", "a.yml"), (original, path) => {
    const { text } = redactSecrets(original, path);
    expect(text.split("\n")).toHaveLength(original.split("\n").length);
    expect(redactSecrets(text, path)).toEqual({ text, count: 0 });
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a long line is redacted in steps, and no secret is lost or counted twice where two steps meet", async () => {
  const unit = `f(${TOKEN}, password="${PASSWORD}"); `;
  let pauses = 0;
  const redaction = await redactSecretsPaced(unit.repeat(5000), "a.py", async () => void pauses++);
  expect(redaction).toEqual({ text: 'f([redacted], password="[redacted]"); '.repeat(5000), count: 10_000 });
  expect(pauses).toBeGreaterThan(4);
});

test("a search that the engine gives up throws, and does not pass for a clean one", () => {
  const giveUp = spyOn(String.prototype, "matchAll").mockImplementation(() => [].values());
  try {
    expect(() => redactSecrets(TOKEN)).toThrow("could not be searched");
  } finally {
    giveUp.mockRestore();
  }
});
