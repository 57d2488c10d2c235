// The files of `@modelcontextprotocol/server-memory` and its forks. They disagree on the key that names a record's
// type and add keys of their own, so a record is known by its fields.
import * as v from "valibot";
import { isObject, type JsonObject } from "../../base/json.ts";
import { string } from "../../base/validation.ts";
import { noteText } from "../fields.ts";

const RELATION_TYPE_KEYS = ["relationType", "relation_type", "relationshipType"];

const observation = v.pipe(
  v.unknown(),
  v.transform((each) => (isObject(each) ? (each.content ?? each.text) : each)),
  string,
);

const entity = v.pipe(
  v.object({ name: string, entityType: v.nullish(string), observations: v.array(observation) }, "is missing"),
  v.transform(({ name, entityType, observations }) => {
    const subject = entityType ? `${name} (${entityType})` : name;
    const facts = observations.filter((fact) => fact.trim());
    return facts.length > 0 ? facts.map((fact) => `${subject}: ${fact}`) : [subject];
  }),
);

const relation = v.pipe(
  v.object({ from: string, to: string, relationType: string }, "is missing"),
  v.transform(({ from, relationType, to }) => [`${from} ${relationType} ${to}`]),
);

/** Turns a record into facts that can each be understood alone. Returns nothing if it is no graph's record. */
export function parseGraphRecord(
  record: JsonObject,
): v.SafeParseResult<v.GenericSchema<unknown, string[]>> | undefined {
  const has = (...keys: string[]): boolean => keys.some((key) => key in record);
  const isTyped = (type: string): boolean => Object.values(record).includes(type);
  // A note of our own has a text, which might be the word "entity".
  if (has("text") && !has("name", "from")) return undefined;
  const relationKey = RELATION_TYPE_KEYS.find((key) => has(key));
  const isRelation = relationKey || (isTyped("relation") && !has("name"));
  if (!isRelation && !has("entityType", "entity_type", "observations") && !isTyped("entity")) return undefined;
  const fitsNotes = v.check(
    (facts: string[]) => facts.every((fact) => v.is(noteText, fact)),
    "holds a fact that is blank or over 64 KiB; remove or split it",
  );
  return v.safeParse(v.pipe(isRelation ? relation : entity, fitsNotes), {
    ...record,
    entityType: record.entityType ?? record.entity_type,
    ...(relationKey && { relationType: record[relationKey] }),
    observations: [record.observations ?? []].flat(),
  });
}

/** The records of a whole graph in one object, as `read_graph` returns it. */
export function listGraphRecords(value: unknown): unknown[] | undefined {
  if (!isObject(value) || !Array.isArray(value.entities)) return undefined;
  const entities = value.entities.map((record) => (isObject(record) ? { observations: [], ...record } : record));
  return entities.concat(value.relations ?? [], value.relationships ?? []);
}
