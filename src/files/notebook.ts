import * as v from "valibot";
import { parseJson } from "../base/json.ts";

/** Jupyter's format allows a text as one string, or as a list of its lines with their line ends. */
const multiline = v.union([
  v.string(),
  v.pipe(
    v.array(v.string()),
    v.transform((lines) => lines.join("")),
  ),
]);

const outputSchema = v.object({
  text: v.optional(multiline),
  traceback: v.optional(v.array(v.string())),
  data: v.optional(v.looseObject({ "text/plain": v.optional(multiline) })),
});

const notebookSchema = v.object({
  cells: v.array(v.object({ cell_type: v.string(), source: multiline, outputs: v.nullish(v.array(outputSchema), []) })),
});

export const isNotebook = (path: string): boolean => path.endsWith(".ipynb");

function renderOutput({ text, traceback, data = {} }: v.InferOutput<typeof outputSchema>): string {
  const others = Object.keys(data).filter((type) => type !== "text/plain");
  const heading = others.length > 0 ? `# Output, without its ${others.join(" and ")}` : "# Output";
  return `${heading}\n${Bun.stripANSI(text ?? traceback?.join("\n") ?? data["text/plain"] ?? "")}`.trimEnd();
}

/** A notebook's cells and their text output, or nothing if the text is no notebook. */
export function renderNotebook(json: string): string | undefined {
  const parsed = v.safeParse(notebookSchema, parseJson(json));
  if (!parsed.success) return undefined;
  // The cells have no numbers, or a diff would show every cell after a new one as changed.
  const cells = parsed.output.cells.map(({ cell_type, source, outputs }) =>
    [`# %% ${cell_type} cell`, source.trimEnd(), ...outputs.map(renderOutput), ""].join("\n"),
  );
  return cells.join("\n");
}
