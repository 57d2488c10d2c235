/** Forms of one word that the Porter stemmer, which does the rest, takes for different words. */
const FAMILIES = `add added, err erred, cry cried, dry dried, fly flies flew flown, try tried, go goes went gone,
  become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
  choose chose chosen, come came, deal dealt, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
  fall fell fallen, feed fed, feel felt, fight fought, find found, forbid forbade forbidden, forget forgot forgotten,
  freeze froze frozen, get got gotten, give gave given, grow grew grown, hang hung, hear heard, hide hid hidden,
  hold held, keep kept, know knew known, lead led, learn learnt, leave left, lend lent, lose lost, make made,
  mean meant, meet met, override overrode overridden, overwrite overwrote overwritten, pay paid, rebuild rebuilt,
  rewrite rewrote rewritten, ride rode ridden, rise rose risen, run ran, say said, see saw seen, seek sought,
  sell sold, send sent, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent,
  stand stood, steal stole stolen, stick stuck, swim swam swum, take took taken, teach taught, tell told,
  think thought, throw threw thrown, understand understood, wake woke woken, wear wore worn, win won,
  write wrote written, analysis analyses, child children, criterion criteria, foot feet, half halves, index indices,
  knife knives, man men, matrix matrices, mouse mice, person people, shelf shelves, tooth teeth, vertex vertices,
  wife wives, woman women`;

let families: Map<string, string[]> | undefined;

function findFamily(word: string): string[] | undefined {
  families ??= new Map(
    FAMILIES.split(/,\s+/).flatMap((line) => line.split(" ").map((form, _, forms) => [form, forms] as const)),
  );
  return families.get(word);
}

/** The word, and those of its English inflections that stemming alone would miss. */
export function listForms(word: string): string[] {
  // The stemmer takes the s of `status` for a plural's, and so parts it from `statuses`.
  const [, singular, ending] = /^(.{3,}[au]s)(es|ed|ing)?$/.exec(word) ?? [];
  if (singular) return [word, ending ? singular : `${singular}es`];
  const stem = word.replace(/(ing|s)$/, "");
  const bases = word === stem ? [] : [stem, `${stem}e`, stem.replace(/(.)\1$/, "$1"), stem.replace(/ie$/, "y")];
  return [word, ...(findFamily(word) ?? bases.map(findFamily).find((forms, at) => forms?.[0] === bases[at]) ?? [])];
}
