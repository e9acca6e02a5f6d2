// An array as a heat map: its last two dimensions, at a place in the others that the reader picks.

function numbersOf(array) {
  array.numbers ??= new Float32Array(Uint8Array.from(atob(array.bytes), (c) => c.charCodeAt()).buffer);
  return array.numbers;
}

function sumOf(arrays) {
  const numbers = new Float32Array(sizeOf(arrays[0].shape));
  for (const array of arrays) numbersOf(array).forEach((x, at) => (numbers[at] += x));
  return { shape: arrays[0].shape, whole: arrays[0].whole, numbers };
}

function numberText(x) {
  if (!Number.isFinite(x)) return String(x).replace("Infinity", "inf");
  if (Number.isInteger(x) && Math.abs(x) < 1e7) return String(x);
  return Math.abs(x) < 1e-3 || Math.abs(x) >= 1e5 ? x.toExponential(2) : String(+x.toPrecision(4));
}

// A dimension of size 1 stands for every index, as in broadcasting.
const offset = (shape, index) => shape.reduce((sum, n, dim) => sum * n + (n > 1 ? index[dim] : 0), 0);

// The token of one row or column, if it has the same one all the way across.
function tokenAt(item, index, along, across) {
  const fitting = (item?.tokens ?? []).filter(({ shape }) => (shape[across] ?? 1) === 1);
  const varying = fitting.find(({ shape }) => shape[along] > 1);
  const found = varying ?? (along < across && item?.shape[along] === 1 ? fitting[0] : null);
  const id = found?.ids[offset(found.shape, index)] ?? -1;
  return id < 0 ? null : (words[id] ?? `id ${id}`);
}

function mapTable(array, item, place) {
  const { shape } = array;
  const numbers = numbersOf(array);
  const [down, across] = shape.length > 1 ? [shape.length - 2, shape.length - 1] : [-1, 0];
  const indices = (dim) => [...Array(shape[dim] ?? 1).keys()];
  const at = (row, column) => (down < 0 ? [column] : [...place, row, column]);
  const grid = indices(down).map((r) => indices(across).map((c) => numbers[offset(shape, at(r, c))]));
  const largest = Math.max(1e-30, ...grid.flat().filter(Number.isFinite).map(Math.abs));

  function heading(scope, number, token) {
    return make("th", { scope, className: token === null ? "" : "word" }, token ?? String(number));
  }
  function cell(x) {
    const strength = Number.isFinite(x) ? (0.6 * Math.abs(x)) / largest : 0;
    const colour = `rgb(${x > 0 ? "240 120 30" : "60 140 240"} / ${strength})`;
    return make("td", { style: `background: ${colour}` }, numberText(x));
  }
  const top = indices(across).map((c) => heading("col", c, tokenAt(item, at(0, c), across, down)));
  const rows = grid.map((cells, r) => {
    const left = down >= 0 && heading("row", item?.rows?.[r] ?? r, tokenAt(item, at(r, 0), down, across));
    return make("tr", {}, left, cells.map(cell));
  });
  return make("table", { className: "map" }, make("tr", {}, down >= 0 && make("th"), top), rows);
}

function heatMap(array, item) {
  if (!array.whole.length) return make("span", { className: "numbers" }, numberText(numbersOf(array)[0]));
  const place = array.shape.slice(0, -2).map(() => 0);
  const scroller = make("div", { className: "scroller", tabIndex: 0 });
  const draw = () => scroller.replaceChildren(mapTable(array, item, place));

  const isAttention = item?.tokens.length === 2 && array.shape.length === 4;
  const choices = place.map((_, dim) => {
    const name = isAttention ? ["batch", "head"][dim] : `dimension ${dim}`;
    const options = [...Array(array.shape[dim]).keys()].map((n) => make("option", {}, String(n)));
    function onchange(event) {
      place[dim] = event.target.selectedIndex;
      draw();
    }
    return options.length > 1 && make("label", {}, name, make("select", { onchange }, options));
  });
  const part = `${item?.rows ? "The rows that were used" : "A corner"}: ${shapeText(array.shape)}`;
  const isPart = sizeOf(array.shape) < sizeOf(array.whole);
  const note = isPart && make("div", { className: "line" }, `${part} of ${shapeText(array.whole)}`);
  draw();
  return make("div", { className: "heat", redraw: draw }, make("div", { className: "slices" }, choices), scroller, note);
}

// A map that is drawn only when it is opened, since a step can have hundreds.
function foldedMap(caption, getArray, item, open) {
  const details = make("details", { open }, make("summary", {}, caption));
  const fill = () => details.open && details.children.length < 2 && details.append(heatMap(getArray(), item));
  details.addEventListener("toggle", fill);
  fill();
  return details;
}

// A single number goes on the line of its caption.
function captioned(caption, array, item, open = true) {
  if (!array) return make("p", {}, caption, ": overwritten in place");
  if (!array.whole.length) return make("p", {}, caption, ": ", heatMap(array));
  return foldedMap([caption, `, shape ${shapeText(array.whole)}`].flat(), () => array, item, open);
}
