import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { foldForIndex } from "../../src/search/fold.ts";
import { matchAny } from "../../src/search/indexes.ts";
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
