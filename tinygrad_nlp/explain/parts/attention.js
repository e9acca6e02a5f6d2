// The summary's attention: every head of every layer as a small picture, and one of them in numbers.

// One sentence's and head's (queries, keys), from a layer's (sentences, heads, queries, keys).
function headOf(layer, array, sentence, head) {
  const [, heads, queries, keys] = layer.shape;
  const start = (sentence * heads + head) * queries * keys;
  const numbers = numbersOf(array).subarray(start, start + queries * keys);
  return { shape: [queries, keys], whole: layer.whole.slice(2), numbers };
}

// The weights of all heads have one scale, from 0 to 1. The square root lets small ones be seen.
function thumbnail({ shape: [height, width], numbers }) {
  const canvas = make("canvas", { width, height });
  const image = new ImageData(width, height);
  numbers.forEach((weight, at) => image.data.set([240, 120, 30, 255 * Math.sqrt(weight)], 4 * at));
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

const softmaxOf = (layer, head) => items[layer.items[layer.oneItemFor === "head" ? head : 0]];
const sentenceIn = (layer) => Math.min(state.choice.sentence, layer.shape[0] - 1);

function glance(layers, chosenLayer, chosenHead) {
  function cell(layer, head) {
    const picture = thumbnail(headOf(layer, layer.weights, sentenceIn(layer), head));
    const anchor = linkTo({ view: "summary", tensor: softmaxOf(layer, head), head }, picture);
    anchor.title = anchor.ariaLabel = `${layer.name}, head ${head}`;
    anchor.ariaCurrent = String(layer === chosenLayer && head === chosenHead);
    return make("td", {}, anchor);
  }
  const heads = range(Math.max(...layers.map((layer) => layer.shape[1])));
  const top = make("tr", {}, make("th", {}, "head"), heads.map((head) => make("th", { scope: "col" }, String(head))));
  const rows = layers.map((layer) =>
    make("tr", {}, make("th", { scope: "row" }, breakable(layer.name)), range(layer.shape[1]).map((head) => cell(layer, head))));
  const scroller = make("div", { className: "wide" }, make("table", { id: "glance" }, top, rows));
  // Each choice draws this again, and on a narrow screen the chosen head must stay in view.
  const scrollLeft = byId("glance")?.parentElement.scrollLeft ?? 0;
  queueMicrotask(() => (scroller.scrollLeft = scrollLeft));
  return scroller;
}

function headInDetail(layer, head) {
  const sentence = sentenceIn(layer);
  const [queries, keys] = layer.shape.slice(2);
  const tokens = [{ shape: [queries, 1], ids: layer.queries[sentence] }, { shape: [1, keys], ids: layer.keys[sentence] }];
  const map = (array, scale) => heatMap(headOf(layer, array, sentence, head), { shape: [queries, keys], tokens }, scale);
  const op = softmaxOf(layer, head);
  const step = (isBackward, text) => linkTo({ unit: op, isBackward, sentence, head }, text);
  const which = `${layer.name}, head ${head}${layer.whole[0] > 1 ? `, sentence ${sentence}` : ""}`;
  const rows = layer.oneItemFor === "query" ? "Each row is one time step of a loop. Its label is the last word that the query has read. The links lead to the first step. " : "";
  const gradientNorm = numberText(layer.gradNorms[sentence][head]);
  const isMasked = headOf(layer, layer.weights, sentence, head).numbers.includes(0);
  const masked = isMasked && " A weight that is masked to 0 can have a gradient, but the softmax passes none of it back.";
  return make("div", { id: "head" },
    make("h4", {}, which),
    remark(rows, "Each row shows the attention weights of one query over all keys, before any dropout.", masked),
    make("div", { className: "pair" },
      make("div", { id: "weights" }, step(false, "Attention weights"), map(layer.weights, { largest: 1 })),
      make("div", { id: "their-gradient" }, step(true, "Their gradient"), `, norm ${gradientNorm}`, map(layer.gradient))));
}

function attentionView(layers) {
  const layer = layers.find((each) => each.items.some((number) => items[number] === state.tensor)) ?? layers[0];
  const head = Math.min(state.choice.head, layer.shape[1] - 1);
  const most = (which, dims) => Math.max(...layers.flatMap((each) => dims.map((dim) => each[which][dim])));
  const leftOut = [["sentences", [0]], ["tokens", [2, 3]]]
    .filter(([, dims]) => most("shape", dims) < most("whole", dims))
    .map(([name, dims]) => `Only the first ${most("shape", dims)} of ${countText(most("whole", dims))} ${name} are shown. `);
  if (overview.mapsLeftOut) leftOut.push(`${countText(overview.mapsLeftOut)} earlier maps are left out: raise max_nodes. `);
  const sentences = { name: "sentence", label: "sentence", values: range(most("shape", [0])) };
  return [
    remark("Choose a head to see it in detail. Rows are queries, and columns are keys. The colour is the square root of the weight. ", leftOut),
    sentences.values.length > 1 ? make("div", { className: "slices" }, menu(sentences, sentenceIn(layer))) : "",
    glance(layers, layer, head),
    headInDetail(layer, head),
  ];
}
