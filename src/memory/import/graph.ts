// The files of `@modelcontextprotocol/server-memory` and its forks. They disagree on the key that names a record's
// type and add keys of their own, so a record is known by its fields.
import * as v from "valibot";
import { isObject, type JsonObject } from "../../base/json.ts";
import { string } from "../../base/validation.ts";
import { noteText } from "../fields.ts";

const RELATION_TYPE_KEYS = ["relationType", "relation_type", "relationshipType"];

const optionalString = v.nullish(string);

const observation = v.union(
  [
    string,
    v.pipe(
      v.object({ content: string }),
      v.transform(({ content }) => content),
    ),
    v.pipe(
      v.object({ text: string }),
      v.transform(({ text }) => text),
    ),
  ],
  "must be a string",
);

const entity = v.pipe(
  v.object(
    {
      name: string,
      entityType: optionalString,
      entity_type: optionalString,
      observations: v.nullish(v.union([string, v.array(observation)], "must be a list of strings"), []),
    },
    "is missing",
  ),
  v.transform(({ name, entityType, entity_type, observations }) => {
    const type = entityType ?? entity_type;
    const subject = type ? `${name} (${type})` : name;
    const facts = [observations].flat().filter((fact) => fact.trim());
    return facts.length > 0 ? facts.map((fact) => `${subject}: ${fact}`) : [subject];
  }),
);

const relation = v.pipe(
  v.looseObject({}),
  v.transform((record) => {
    const key = RELATION_TYPE_KEYS.find((each) => each in record);
    return key ? { ...record, relationType: record[key] } : record;
  }),
  v.object({ from: string, to: string, relationType: string }, "is missing"),
  v.transform(({ from, relationType, to }) => [`${from} ${relationType} ${to}`]),
);

/** mcp-knowledge-graph starts its file with a marker of this type. */
const marker = v.pipe(
  v.object({ type: v.literal("_aim") }),
  v.transform((): string[] => []),
);

/** The schema that turns this record into facts that can each be understood alone, if it is a graph's record. */
export function findGraphSchema(record: JsonObject): v.GenericSchema<unknown, string[]> | undefined {
  const has = (...keys: string[]): boolean => keys.some((key) => key in record);
  const isTyped = (type: string): boolean => Object.values(record).includes(type);
  if (record.type === "_aim") return marker;
  // A note of our own has a text, which might be the word "entity".
  if (has("text") && !has("name", "from")) return undefined;
  const isRelation = has(...RELATION_TYPE_KEYS) || (isTyped("relation") && !has("name"));
  if (!isRelation && !has("entityType", "entity_type", "observations") && !isTyped("entity")) return undefined;
  return v.pipe(
    isRelation ? relation : entity,
    v.check(
      (facts) => facts.every((fact) => v.is(noteText, fact)),
      "holds a fact that is blank or over 64 KiB; remove or split it",
    ),
  );
}

/** The records of a whole graph in one object, as `read_graph` returns it. */
export function listGraphRecords(value: unknown): unknown[] | undefined {
  if (!isObject(value) || !Array.isArray(value.entities)) return undefined;
  const entities = value.entities.map((record) => (isObject(record) ? { observations: [], ...record } : record));
  return entities.concat(value.relations ?? [], value.relationships ?? []);
}
