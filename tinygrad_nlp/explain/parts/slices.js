// Chooses the two dimensions that a heat map shows, and the index in each other dimension.
// dimensions.py says which dimension counts sentences or heads. Any other is a plain index.

const range = (count) => [...Array(count).keys()];

// An index among those that the page kept, as an index of the whole tensor.
function wholeIndex(item, dim, index) {
  const kept = (dim === 0 && item.rows) || (dim === item.shape.length - 1 && item.columns);
  return kept ? kept[index] : index;
}

// What one chooses in a dimension: the sentence, the head, both if they are merged, or an index.
// `values` has the value of that choice at each index.
function choicesIn(array, item, dim) {
  const indices = range(array.shape[dim]).map((index) => wholeIndex(item, dim, index));
  const named = Object.entries(item.dimensions ?? {})
    .filter(([, along]) => along.dim === dim)
    .map(([name, along]) => ({ name, label: name, all: along.indices, values: indices.map((i) => along.indices[i]) }));
  const combinations = new Set(range(array.whole[dim]).map((i) => named.map(({ all }) => all[i]).join()));
  if (named.length && combinations.size === array.whole[dim]) return named;
  return [{ name: `dim${dim}`, label: `index in dimension ${dim}`, values: indices, isPlain: true }];
}

// A map shows the last two dimensions that count neither sentences nor heads, if there are two.
function sliceOf(array, item) {
  const dims = range(array.shape.length);
  const choices = dims.map((dim) => choicesIn(array, item, dim));
  function worth(dim) {
    if (!choices[dim][0].isPlain) return 1;
    if (dim === dims.length - 1) return 2;
    return array.whole[dim] > 1 ? 2 : 0; // a batch of one may stand between the words and the features
  }
  const shown = dims.toSorted((a, b) => worth(a) - worth(b)).slice(-2).sort((a, b) => a - b);
  const place = dims.map((dim) => (shown.includes(dim) ? 0 : chosenIndex(choices[dim])));
  const open = dims.filter((dim) => !shown.includes(dim) && array.whole[dim] > 1);
  return {
    down: shown.at(-2) ?? -1,
    across: shown.at(-1),
    place,
    choices,
    menus: open.flatMap((dim) => choices[dim].map((choice) => menu(choice, choice.values[place[dim]]))),
  };
}

// The index that agrees best with what the reader chose.
function chosenIndex(choices) {
  const agreeing = (index) => choices.filter(({ name, values }) => values[index] === (state.choice[name] ?? 0)).length;
  const counts = choices[0].values.map((_, index) => agreeing(index));
  return counts.indexOf(Math.max(...counts));
}

// A tensor may lack what was chosen, as when it is cut. Then its menu says what it shows instead.
function menu({ name, label, values }, shown) {
  const offered = [...new Set(values)].sort((a, b) => a - b);
  const options = offered.map((value) => make("option", { selected: value === shown }, String(value)));
  const select = make("select", { onchange: () => choose({ [name]: Number(select.value) }) }, options);
  const wanted = state.choice[name] ?? 0;
  const warning = wanted !== shown && make("span", { className: "warning" }, `(${wanted} is not available)`);
  return make("label", {}, label, select, warning);
}
