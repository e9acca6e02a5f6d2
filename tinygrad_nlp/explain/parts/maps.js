// Draws two dimensions of an array as a heat map. The reader picks the index in each other dimension.

function numbersOf(array) {
  array.numbers ??= new Float32Array(Uint8Array.from(atob(array.bytes), (c) => c.charCodeAt()).buffer);
  return array.numbers;
}

const largestOf = (numbers) => numbers.reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 0);

function numberText(number) {
  const x = Number(number); // JSON holds NaN and the infinities as text
  if (!Number.isFinite(x)) return String(x).replace("Infinity", "inf");
  if (Number.isInteger(x) && Math.abs(x) < 1e7) return String(x);
  return Math.abs(x) < 1e-3 || Math.abs(x) >= 1e5 ? x.toExponential(2) : String(+x.toPrecision(4));
}

// A dimension of size 1 stands for every index, as in broadcasting.
const offset = (shape, index) => shape.reduce((sum, n, dim) => sum * n + (n > 1 ? index[dim] : 0), 0);

// The token of one row or column, if it has the same one all the way across.
function tokenAt(item, index, along, across) {
  const holdsIndex = (shape) => shape.every((size, dim) => size === 1 || index[dim] < size);
  const fitting = (item.tokens ?? []).filter(({ shape }) => (shape[across] ?? 1) === 1 && holdsIndex(shape));
  const varying = fitting.find(({ shape }) => shape[along] > 1);
  const found = varying ?? (along < across && item.shape[along] === 1 ? fitting[0] : null);
  const id = found?.ids[offset(found.shape, index)] ?? -1;
  return id < 0 ? null : (words[id] ?? `id ${id}`);
}

const isWords = (array) => array.texts?.every(Boolean);

function colourOf(x, largest) {
  const strength = Number.isFinite(x) && largest > 0 ? (0.6 * Math.abs(x)) / largest : 0;
  return `rgb(${x > 0 ? "240 120 30" : "60 140 240"} / ${strength})`;
}

function legend(largest, note) {
  const swatch = (x) => make("span", { className: "swatch", style: `background: ${colourOf(x, largest)}` }, numberText(x));
  const values = largest > 0 ? [-1, -0.5, 0, 0.5, 1].map((part) => part * largest) : [0];
  return make("div", { className: "legend" }, values.map(swatch), note && make("span", { className: "note" }, note));
}

function mapTable(array, item, { down, across, place, choices }, largest) {
  const { shape } = array;
  const indices = (dim) => range(shape[dim] ?? 1);
  const at = (row, column) => place.map((index, dim) => (dim === down ? row : dim === across ? column : index));

  // Where the rows or columns are the sentences or heads, all show, and the chosen one is marked.
  function heading(scope, dim, index, token) {
    const named = choices[dim].filter((choice) => !choice.isPlain);
    const names = named.map(({ name, values }) => `${name} ${values[index]}`);
    const text = [...names, token].filter(Boolean).join(", ") || String(wholeIndex(item, dim, index));
    const element = make("th", { scope }, text);
    element.classList.toggle("word", token !== null);
    element.classList.toggle("found", token !== null && isSearched(token));
    element.classList.toggle("chosen", named.length > 0 && named.every((c) => c.values[index] === state.choice[c.name]));
    return element;
  }
  // Some numbers have a text in their place: a target's word, or that it is ignored.
  function cell(position) {
    const [x, text] = [numbersOf(array)[position], array.texts?.[position]];
    return text ? make("td", {}, text) : make("td", { style: `background: ${colourOf(x, largest)}` }, numberText(x));
  }
  const top = indices(across).map((c) => heading("col", across, c, tokenAt(item, at(0, c), across, down)));
  const rows = indices(down).map((r) => {
    const left = down >= 0 && heading("row", down, r, tokenAt(item, at(r, 0), down, across));
    return make("tr", {}, left, indices(across).map((c) => cell(offset(shape, at(r, c)))));
  });
  return make("table", { className: "map" }, make("tr", {}, down >= 0 && make("th"), top), rows);
}

// All sentences and heads of an array have one scale. Maps that are compared pass the same `scale`.
function heatMap(array, item = { shape: array.whole }, scale = { largest: largestOf(numbersOf(array)) }) {
  if (!array.whole.length) return make("span", { className: "numbers" }, array.texts?.[0] ?? numberText(numbersOf(array)[0]));
  if (!sizeOf(array.shape)) return make("p", {}, "It is empty.");
  const menus = make("div", { className: "slices" });
  const scroller = make("div", { className: "scroller", tabIndex: 0 });
  function redraw() {
    const slice = sliceOf(array, item);
    menus.replaceChildren(...slice.menus);
    scroller.replaceChildren(mapTable(array, item, slice, scale.largest));
  }
  redraw();
  const part = item.rows ? "The rows that were used" : item.columns ? "The columns of the targets and the most likely classes" : "Only a part is shown";
  const isPart = sizeOf(array.shape) < sizeOf(array.whole);
  const note = isPart && make("div", { className: "line" }, `${part}: ${shapeText(array.shape)} of ${shapeText(array.whole)}`);
  const shared = scale.note ?? (menus.children.length > 0 && "one colour scale for every choice above");
  const colours = !isWords(array) && legend(scale.largest, shared);
  return make("div", { className: "heat", redraw }, menus, scroller, colours, note);
}

// A single number goes on the line of its caption. A map is drawn only when it is opened, since a
// step can have hundreds.
function captioned(caption, array, item, open = true, scale) {
  if (!array) return make("p", {}, caption, ": freed or overwritten in place");
  if (!array.whole.length) return make("p", {}, caption, ": ", heatMap(array));
  const norm = `${array.isNormOfPart ? "norm of the part that is kept" : "norm"} ${numberText(array.norm)}`;
  const summary = make("summary", {}, caption, `, shape ${shapeText(array.whole)}`);
  if (!isWords(array)) summary.append(", ", make("span", { className: "norm" }, norm));
  const details = make("details", { open }, summary);
  const fill = () => details.open && details.children.length < 2 && details.append(heatMap(array, item, scale));
  details.addEventListener("toggle", fill);
  fill();
  return details;
}
