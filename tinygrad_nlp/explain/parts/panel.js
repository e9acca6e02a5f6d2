// The side panel, which describes one step or one tensor. The result comes first, for small screens.

const MOST_LISTED = 16;
const OPEN_SHARES = 4; // in a tensor's panel

const link = (tensor) => linkTo({ tensor }, tensor.name);
const lineOf = (unit) => unit.line && make("p", { className: "line" }, unit.line);
const totalText = (item) => (item.gradLacks ? "Only a part of the total" : "The total");

function section(id, heading, ...content) {
  return make("section", { id }, make("h3", {}, heading), ...content);
}

function listed(entries, describe) {
  const rest = entries.slice(MOST_LISTED);
  const more = make("button", {}, `Show ${rest.length} more`);
  more.onclick = () => {
    const shown = rest.map((entry, at) => describe(entry, MOST_LISTED + at));
    keepingFocus(() => more.replaceWith(...shown));
    shown[0].querySelector(FOCUSABLE)?.focus({ preventScroll: true });
  };
  return [...entries.slice(0, MOST_LISTED).map(describe), rest.length > 0 && more];
}

function listing(headings, rows) {
  const row = (tag) => (cells) => make("tr", {}, cells.map((cell) => make(tag, {}, cell)));
  return make("table", { className: "listing" }, row("th")(headings), listed(rows, row("td")));
}

// What a step adds to a tensor's gradient: from the rule, through any sum, to the total so far.
// A module may use a tensor several times, and then sends several shares at once.
function shareOf(item, shares, caption, open, isSumOpen = open) {
  const share = shares.at(-1);
  const number = item.shares.indexOf(share) + 1;
  const count = item.shares.length;
  const together = shares.length > 1 ? `, from ${shares.length} uses` : "";
  const parts = [gradientMap([...caption, together], sumOfShares(item, shares), item, open)];
  if (share.unsummed && !together) {
    const copies = sizeOf(share.unsummed.whole) / sizeOf(item.shape);
    const why = `It was broadcast, so its gradient is the sum over its ${copies} copies. Before that sum`;
    // It is cut to a corner, so it has the words and dimensions of the op's result but not its columns.
    const isLikeResult = shapeText(share.unsummed.whole) === shapeText(share.from?.shape ?? []);
    const like = isLikeResult ? { ...share.from, rows: null, columns: null } : undefined;
    parts.push(captioned(why, share.unsummed, like, open, gradientScale(item)));
  }
  if (count > shares.length) {
    const label = `Contribution ${number} of ${count}. ${number === count ? totalText(item) : "The sum so far"}`;
    parts.push(gradientMap(label, sumOfShares(item, item.shares.slice(0, number)), item, isSumOpen));
  }
  return make("div", { className: "sent" }, parts);
}

function sentBy(unit) {
  const inputs = inputsOf(unit).sort((a, b) => (b.kind === "op") - (a.kind === "op"));
  const pairs = inputs.flatMap((item) => {
    const own = item.shares.filter((share) => holds(unit, share.from));
    return unit.ops && own.length ? [[item, own]] : own.map((share) => [item, [share]]);
  });
  const isOpen = (at) => at < (unit.ops ? 1 : 3);
  const shown = listed(pairs, ([item, shares], at) => shareOf(item, shares, ["To ", link(item)], isOpen(at)));
  return section("sent", "Gradients that it sends back", pairs.length ? shown : "Nothing.");
}

function argumentsOf(op, isBackward) {
  const rows = [[op, op.grad, "the gradient of "], [op, op.value], ...op.inputs.map((x) => [x, x?.value])];
  const cells = rows.map(([item, array, prefix], at) => [
    op.arguments[at],
    item ? [prefix, link(item)] : "left out",
    item ? make("span", { className: "shape" }, shapeText(item.shape)) : "",
    array?.summary ?? "",
  ]);
  return listing(["Argument", "Meaning", "Shape", "Values"], cells.slice(isBackward ? 0 : 2));
}

function opPanel(op, isBackward) {
  const result = isBackward ? sentBy(op) : section("gives", "Output", captioned(link(op), op.value, op));
  const rule = section("rule", "Forward and backward rule", make("p", { id: "formula" }, op.rule.formula));
  if (isBackward) rule.append(make("pre", { id: "source" }, op.rule.source));
  const given = section("given", "Arguments", argumentsOf(op, isBackward));
  return [make("h2", { id: "title" }, op.title), lineOf(op), result, rule, given];
}

function modulePanel(call, isBackward) {
  const values = (list, open) => listed(list, (item, at) => captioned(link(item), item.value, item, open && at === 0));
  const gradients = (list) => listed(list, (item) => gradientMap(link(item), item.grad, item, false));
  const inputs = inputsOf(call).filter((item) => item.kind !== "number");
  const outputs = outputsOf(call);
  const sections = isBackward
    ? [sentBy(call), section("given", "Upstream gradient of", gradients(outputs.filter((x) => x.grad)))]
    : [section("gives", "Outputs", values(outputs, true)), section("given", "Inputs", values(inputs, false))];
  const size = `${call.kind}, in ${call.ops.length} op${call.ops.length > 1 ? "s" : ""}. “Into” unfolds it.`;
  return [make("h2", { id: "title" }, call.name), lineOf(call), ...sections, make("p", {}, size)];
}

// The call that sent a share, unless the name of the op says it already.
function senderOf({ from }) {
  if (!from) return ["From an op that is left out"];
  const call = from.parent;
  const isPlain = call === root || from.name.startsWith(`${call.name}.`);
  return [isPlain ? "From " : `From ${call.name}, through `, link(from)];
}

function tensorPanel(item) {
  const close = make("button", { id: "close", onclick: () => showTensor(null) }, "Back to the step");
  // The sums so far start closed, so that the shares stand close enough to be compared.
  const shares = listed(item.shares, (share, at) => shareOf(item, [share], senderOf(share), at < OPEN_SHARES, false));
  const gradient = item.grad ? gradientMap(totalText(item), item.grad, item) : "It gets no gradient.";
  const hasStory = item.shares.length > 1 || item.shares[0]?.unsummed;
  return [
    make("h2", { id: "title" }, item.title ?? item.name),
    lineOf(item),
    section("value", "Value", captioned(item.name, item.value, item)),
    section("gradient", "Gradient", gradient, item.gradLacks ? make("p", {}, item.gradLacks) : null),
    hasStory && section("shares", "Each use of this tensor adds to its gradient", shares),
    make("p", {}, close),
  ];
}
