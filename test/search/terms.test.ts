import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { foldForIndex, foldText } from "../../src/search/fold.ts";
import { matchAny, quotePhrase } from "../../src/search/indexes.ts";
import { guessLanguage } from "../../src/search/language.ts";
import { findPassage } from "../../src/search/passage.ts";
import { extractTerms } from "../../src/search/terms.ts";

function matches(query: string, text: string) {
  using database = new Database(":memory:");
  database.run("CREATE VIRTUAL TABLE words USING fts5 (folded, tokenize = porter)");
  database.run("INSERT INTO words VALUES (?)", [foldForIndex(text)]);
  const match = matchAny(extractTerms(query).flatMap(({ forms, guesses }) => [...forms, ...guesses]));
  return database.query("SELECT 1 FROM words WHERE words MATCH ?").get(match) !== null;
}

test.each([
  ["сервером", "Перезапусти серверы"],
  ["база", "Схема базы устарела"],
  ["Rechnung", "Alle Rechnungen sind bezahlt"],
  ["Häuser", "Das Haus steht leer"],
  ["canciones", "Una canción nueva"],
  ["fatture", "La fattura è pronta"],
  ["sunucu", "Yedekler sunucuda"],
  ["πελάτης", "Λίστα πελατών"],
  ["كتاب", "قرأت الكِتَاب"],
  ["בשרת", "השרתים נפלו"],
  ["किताबें", "यह किताब नई है"],
  ["รหัสผ่านคืออะไร", "เปลี่ยนรหัสผ่านทุกเดือน"],
  ["how are the totals rounded?", "See computeInvoiceTotal"],
  ["parseHTTPHeader", "parse_http_header is slow"],
  ["getInvoiceTotal", "The invoice total is wrong"],
  ["GitHub", "it is on github"],
])("%s matches %s", (query, text) => {
  expect(matches(query, text)).toBe(true);
});

test.each([
  ["where is the corner?", "The corn is ripe"],
  ["contract", "Version control"],
  ["JavaScript", "A script in Java"],
  ["где находится склад", "Где мы обедаем"],
  ["wo ist die Rechnung", "Die Tür ist zu"],
])("%s does not match %s", (query, text) => {
  expect(matches(query, text)).toBe(false);
});

test.each([
  ["when do we release?", "english"],
  ["The customer is called 北京字节跳动 in the contract", "english"],
  ["LA office", "unknown"],
  ["Standup is 9am EST, 6am LA time", "unknown"],
  ["Supported locales: en, de, es.", "unknown"],
  ["Locales en de es fr", "unknown"],
  ["Offices: Los Angeles, Las Vegas, El Paso", "unknown"],
  ["Customer 北京字节跳动 pays monthly", "unknown"],
  ["Où est le serveur ?", "other"],
  ["¿Dónde está la factura del mes?", "other"],
  ["我们用 Kubernetes 部署", "other"],
  ["Die Lieferung ist nicht da", "other"],
  ["отпуск", "other"],
])("the language of %s is %s", (text, language) => {
  expect(guessLanguage(text)).toBe(language);
});

test("the passage that matched is the literal, or the sentence with the rarest words", () => {
  const text = `${"The cache is warm. ".repeat(50)}Évictions empty the cache at night.\n${"More filler ".repeat(50)}`;
  const passage = (query) => text.slice(findPassage(text, query).start, findPassage(text, query).end);
  expect(passage("AT NIGHT")).toBe("at night");
  expect(passage("cache eviction")).toBe("Évictions empty the cache at night.");
  expect(passage("zeppelin")).toBe("");
});

test("a query makes only a few short phrases of one huge name", () => {
  const phrases = extractTerms("aBc".repeat(21_000)).flatMap(({ forms, guesses }) => [...forms, ...guesses]);
  expect(phrases.join().length).toBeLessThan(1000);
});

test("a phrase ends where one token has come too often", () => {
  expect(quotePhrase("a ".repeat(100), "words")).toBe(`"${"a ".repeat(8)}"`);
  expect(quotePhrase("a".repeat(100), "trigrams")).toBe(`"${"a".repeat(8)}"`);
});

test("an endless run of marks is cut before it is normalised, even if ignored characters break it up", () => {
  for (const marks of ["\u0f72\u0f71", "\u0f72\u00ad\u0f71"]) expect(foldText(marks.repeat(1000))).toHaveLength(30);
});

test("the passage is found among very many short lines", () => {
  const text = `${"x\n".repeat(20_000)}an otter\n${"x\n".repeat(10_000)}`;
  const { start, end } = findPassage(text, "otters");
  expect(text.slice(start, end)).toMatch(/^[x\n]{0,40}an otter[x\n]{0,40}$/);
});
