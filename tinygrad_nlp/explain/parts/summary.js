// The summary: predictions, attention and gradients by layer. Its data comes from summary/packing.py.

const ROWS_AT_FIRST = 12;
let showsAllRows = false;

function summaryView() {
  if (!overview) return null;
  const { predictions, attention, gradients } = overview;
  return [
    predictions && section("predictions", "Predictions", ...predictionsView(predictions)),
    attention.length > 0 && section("attention", "Attention", ...attentionView(attention)),
    gradients.parts.length > 0 && section("layers", "Gradients by layer", ...layersView(gradients)),
  ];
}

const remark = (...text) => make("p", { className: "remark" }, ...text);
const countText = (count) => count.toLocaleString("en");
const breakable = (path) => path.split(/(?<=\.)/).flatMap((part) => [part, make("wbr")]); // after its dots

// Predictions

function percent(p) {
  if (typeof p !== "number") return p;
  if (p > 0.999 && p < 1) return ">99.9%";
  return p > 0 && p < 1e-5 ? "<0.001%" : `${+(100 * p).toPrecision(p < 0.1 ? 2 : 3)}%`;
}

// To a subword model, " The" and "The" are two tokens, so the space gets a sign.
const tokenSpan = (word) => make("span", { className: word.startsWith(" ") ? "token spaced" : "token" }, word);

function guess({ word, p }, isTarget) {
  const className = isTarget ? "guess right" : "guess";
  const parts = [tokenSpan(word), " ", make("span", { className: "p" }, percent(p))];
  return make("span", { className, style: `--part: ${100 * p}%` }, parts);
}

function predictionRow({ item, place, input, target, loss, likeliest }, hasSeveralLosses) {
  const op = items[item];
  const name = `${hasSeveralLosses && op ? op.name : ""}[${place.join(", ")}]`;
  const share = target && target.share !== 1 && ` (${percent(target.share)} of the target)`;
  const cells = {
    place: op ? linkTo({ unit: op, isBackward: false }, name) : name,
    input: tokenSpan(input ?? ""),
    target: target ? [guess(target), share] : "(ignored)",
    loss: target ? numberText(loss) : "",
    likeliest: likeliest.map((each) => guess(each, each.id === target?.id)),
  };
  const filled = Object.entries(cells).map(([className, content]) => make("td", { className }, content));
  return make("tr", { className: target ? "" : "ignored" }, filled);
}

function predictionsView({ count, counted, meanLoss, rows }) {
  const hasSeveralLosses = new Set(rows.map((row) => row.item)).size > 1;
  const shown = showsAllRows ? rows : rows.slice(0, ROWS_AT_FIRST);
  const headings = ["Row", "Input", "Target", "Loss", "Most likely"].map((text) => make("th", { scope: "col" }, text));
  const table = make("table", {}, make("tr", {}, headings), shown.map((row) => predictionRow(row, hasSeveralLosses)));
  function showAll() {
    showsAllRows = true;
    show();
  }
  const mean = counted > 1 && `The mean loss of ${countText(counted)} targets is ${numberText(meanLoss)}. `;
  const ignored = count > counted && `Ignored targets, which get no gradient: ${countText(count - counted)}. `;
  const isSoft = rows.some(({ target }) => target && target.share !== 1);
  const formula = isSoft ? "the cross-entropy with the target's probabilities" : "\u2212log of the target's probability";
  return [
    remark(mean, ignored, `Each loss is ${formula}, before any class weights${isSoft ? "" : " or label smoothing"}.`),
    make("div", { className: "wide" }, table),
    shown.length < rows.length ? make("button", { onclick: showAll }, `Show ${rows.length - shown.length} more`) : "",
    rows.length < count ? remark(`The list has only the first ${rows.length} targets that are not ignored, of ${countText(count)} in all.`) : "",
  ];
}

// Gradients by layer

const sizeOfLayer = (layer) => layer.parts.reduce((sum, part) => sum + sizeOfLayer(part), 1);

// A module starts unfolded if it is most of the model.
function visibleLayers(holder, wholeSize) {
  return holder.parts.flatMap((layer) => {
    layer.isOpen ??= sizeOfLayer(layer) > wholeSize / 2;
    return layer.isOpen ? [layer, ...visibleLayers(layer, wholeSize)] : [layer];
  });
}

function layersView(top) {
  const hasBar = (norm) => Number.isFinite(norm) && norm > 0;
  const norms = visibleLayers(top, sizeOfLayer(top)).map((layer) => layer.norm).filter(hasBar);
  const powers = norms.length ? norms.map(Math.log10) : [0];
  const [low, high] = [Math.ceil(Math.min(...powers)) - 1, Math.ceil(Math.max(...powers))];

  function line({ name, call, item, norm }) {
    const place = calls[call] ? { unit: calls[call], isBackward: true } : items[item] && { tensor: items[item] };
    const length = hasBar(norm) ? (Math.log10(norm) - low) / (high - low) : 0;
    return make("span", { className: "layer" },
      make("span", { className: "name" }, place ? linkTo(place, breakable(name)) : breakable(name)),
      make("span", { className: "value" }, norm === null ? "none" : numberText(norm)),
      make("span", { className: "bar", style: `--part: ${100 * length}%; --powers: ${high - low}` }));
  }
  function branch(layer) {
    const details = make("details", { open: !!layer.isOpen }, make("summary", {}, line(layer)), tree(layer));
    details.ontoggle = () => {
      if (details.open === !!layer.isOpen) return;
      layer.isOpen = details.open;
      show(); // the scale fits the bars that are in view
    };
    return details;
  }
  function tree({ parts, leftOut }) {
    const rows = parts.map((part) => (part.parts.length ? branch(part) : make("div", {}, line(part))));
    return [...rows, leftOut ? remark(`${countText(leftOut)} more are left out.`) : ""];
  }
  const ends = make("span", { className: "ends" }, [low, high].map((power) => make("span", {}, numberText(10 ** power))));
  return [
    remark("Each bar is the gradient norm of a module's parameters, on a log scale. Each mark is 10 times the one before."),
    make("div", { className: "layer" }, make("span", { className: "name" }), ends),
    ...tree(top),
  ];
}
