/** How the languages of one script inflect a word. The affixes are in folded spelling. */
type Script = {
  letters: RegExp;
  /** Articles and prepositions that are joined to the front of a word. */
  prefixes?: string;
  /** The endings that a short stem is tried with. */
  endings: string;
  /** Further endings that are only taken off. */
  rareEndings?: string;
  minStem: number;
  /** From this length on, whatever starts with the stem is taken for a form of it. */
  openStem: number;
};

const SCRIPTS: Script[] = [
  {
    letters: /^[a-z]+$/,
    endings: "a e i o u n en er em",
    rareEndings:
      "s es y t te ten et ern os as ar ir ez ent ons ado ada ato ata ow om ach ami na arna lar ler lari leri",
    minStem: 4,
    openStem: 6,
  },
  {
    letters: /^\p{sc=Cyrillic}+$/u,
    endings: "а я ы и і е у ю о ь ом ем ои еи ов ам ах ами ыи ии ая ое ые ых ую",
    rareEndings: "ев ів ям ях ями ия ию ие ием иях их ым им ого его ому ыми ть ать ить ет ит ут ют ят ал ил ла ли ся",
    minStem: 3,
    openStem: 5,
  },
  { letters: /^\p{sc=Greek}+$/u, endings: "α η ο ι ε οσ ου οι ων ουσ ασ εσ ησ εισ", minStem: 3, openStem: 5 },
  { letters: /^\p{sc=Arabic}+$/u, prefixes: "ال وال بال لل و ب ل", endings: "ه ات ون ين ها", minStem: 3, openStem: 4 },
  { letters: /^\p{sc=Hebrew}+$/u, prefixes: "ה ו ב ל מ וה", endings: "ה ת ימ ות", minStem: 3, openStem: 4 },
];

/** Other scripts have no list of endings, so only a long word's longer forms are found. */
const ANY_SCRIPT: Script = { letters: /^\p{L}+$/u, endings: "", minStem: 5, openStem: 5 };

const listAffixes = (affixes = ""): string[] => [...new Set(["", ...affixes.split(" ")])];

/**
 * Guesses at the other forms of a folded word in a language other than English, such as `копия` for `копию`.
 * A form that ends in `*` stands for all that start with it.
 */
export function guessForms(word: string): string[] {
  const script = [...SCRIPTS, ANY_SCRIPT].find(({ letters }) => letters.test(word));
  if (!script || word.length < script.minStem) return [];
  const { minStem, openStem, rareEndings } = script;
  const [prefixes, endings] = [listAffixes(script.prefixes), listAffixes(script.endings)];
  const longest = (affixes: string[], rest: string): number =>
    Math.max(...affixes.map(({ length }) => (rest.length - length >= minStem ? length : 0)));

  function inflect(base: string): string[] {
    const present = [...endings, ...listAffixes(rareEndings)].filter((ending) => base.endsWith(ending));
    const stem = base.slice(0, base.length - longest(present, base));
    if (stem.length >= openStem) return [`${stem}*`];
    return [...endings.map((ending) => stem + ending), ...(base.length >= openStem ? [`${base}*`] : [])];
  }

  // A first letter that looks like a prefix may belong to the word, so both readings are tried.
  const leading = prefixes.filter((prefix) => word.startsWith(prefix));
  const bases = new Set([word, word.slice(longest(leading, word))]);
  return [...bases].flatMap(inflect).flatMap((form) => prefixes.map((prefix) => prefix + form));
}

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

const FAMILY_BY_FORM = new Map(
  FAMILIES.split(/,\s+/).flatMap((line) => line.split(" ").map((form, _, forms) => [form, forms] as const)),
);

/** The word, and those of its English inflections that stemming alone would miss. */
export function listForms(word: string): string[] {
  // The stemmer takes the s of `status` for a plural's, and so parts it from `statuses`.
  const [, singular, ending] = /^(.{3,}[au]s)(es|ed|ing)?$/.exec(word) ?? [];
  if (singular) return [word, ending ? singular : `${singular}es`];
  const stem = word.replace(/(ing|s)$/, "");
  const bases = word === stem ? [] : [stem, `${stem}e`, stem.replace(/(.)\1$/, "$1"), stem.replace(/ie$/, "y")];
  const base = FAMILY_BY_FORM.has(word) ? word : bases.find((each) => FAMILY_BY_FORM.get(each)?.[0] === each);
  return [word, ...(FAMILY_BY_FORM.get(base ?? word) ?? [])];
}
