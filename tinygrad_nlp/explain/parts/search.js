// Search: the words of the text, and modules, tensors and ops by their names and dotted paths.

const MOST_MATCHES = 40;

// As the page writes a path: "model.blocks[0].attention" is "blocks.0.attention".
const asPath = (text) => text.replace(/\[(\d+)\]/g, ".$1").replace(/^(model|self)\.(?=.)/, "");
const searchText = () => byId("search").value.trim().toLowerCase();
// Tokenizers mark where a word starts or continues, and nobody types that.
const plainWord = (word) => word.replace(/^(##|Ġ|▁)/, "").trim().toLowerCase();
const isSearched = (word) => searchText() !== "" && [word.toLowerCase(), plainWord(word)].includes(searchText());

// The sentence of the token at one position of `shape`, or undefined if it belongs to none.
function sentenceAt(item, shape, at) {
  const along = item.dimensions.sentence;
  if (!along || shape[along.dim] === 1) return undefined;
  return along.indices[Math.floor(at / sizeOf(shape.slice(along.dim + 1))) % shape[along.dim]];
}

// A word leads to the first tensor that shows it, once for each sentence that has it.
function wordMatches(wanted) {
  const found = [];
  const known = new Set();
  for (const item of ops) {
    for (const { shape, ids } of item.tokens) {
      ids.forEach((id, at) => {
        const word = words[id];
        if (!word?.toLowerCase().includes(wanted)) return;
        const sentence = sentenceAt(item, shape, at);
        const where = sentence === undefined ? "" : `, sentence ${sentence}`;
        if (known.has(word + where)) return;
        known.add(word + where).add(word);
        const text = `“${word.trim()}” in ${item.name}${where}`;
        found.push({ text, isExact: isSearched(word), place: { unit: stepOf(item), tensor: item, sentence } });
      });
    }
  }
  return found;
}

// The names by which a module or a tensor is found. An op also answers to "blocks.0.softmax".
function namesOf(thing) {
  if (thing.ops) return [thing.name, thing.path, thing.kind];
  if (thing.rule) {
    const names = [thing.name, thing.rule.name];
    return thing.parent === root ? names : [...names, ...names.map((name) => `${thing.parent.path}.${name}`)];
  }
  // A long name has lost its middle, which the path of the weight's module still has.
  const owner = calls.findLast((call) => call.weights.includes(thing));
  return owner ? [thing.name, `${owner.path}.${thing.name.split(".").at(-1)}`] : [thing.name];
}

// Each term must be part of a name, as in "blocks.0 softmax".
function nameMatches(wanted) {
  const terms = wanted.split(/\s+/);
  return [...calls, ...items.filter((item) => item.kind !== "number")].flatMap((thing) => {
    const names = (thing.names ??= namesOf(thing).map((name) => name.toLowerCase()));
    const has = (term) => names.some((name) => name.includes(term) || name.includes(asPath(term)));
    if (!terms.every(has)) return [];
    const path = thing.rule && thing.parent.path;
    const kind = thing.ops ? thing.kind : thing.rule?.name;
    return {
      text: [thing.name, kind, path && !thing.name.startsWith(path) && `in ${path}`].filter(Boolean).join(" "),
      isExact: names.includes(wanted) || names.includes(asPath(wanted)),
      place: thing.parent ? { unit: thing } : { unit: stepOf(thing), tensor: thing },
    };
  });
}

function search() {
  const wanted = searchText();
  const found = wanted ? [...wordMatches(wanted), ...nameMatches(wanted)] : [];
  found.sort((a, b) => b.isExact - a.isExact);
  const links = found.slice(0, MOST_MATCHES).map(({ place, text }) => linkTo(place, text));
  const rest = found.length > MOST_MATCHES ? `and ${found.length - MOST_MATCHES} more` : "";
  byId("matches").replaceChildren(...links, wanted && !found.length ? "No word or name matches." : rest);
}

byId("search").oninput = search;
byId("search").onkeydown = (event) => {
  if (event.key === "Enter") byId("matches").firstElementChild?.click();
};
