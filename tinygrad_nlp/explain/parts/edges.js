// The arrows of the graph: one to each step from each of its inputs, however far away.

const LANES = 6; // side by side, for the arrows that go round the right
const ARROWHEADS = { down: "m -5 -9 l 5 9 l 5 -9", left: "m 9 -5 l -9 5 l 9 5", right: "m -9 -5 l 9 5 l -9 5" };
let edges = [];

function drawEdges() {
  const origin = sheet.getBoundingClientRect();
  const places = new Map();
  for (const [thing, element] of boxes) {
    const { left, top, width, height } = element.getBoundingClientRect();
    const [x, y, w, h] = [left - origin.left, top - origin.top, width, height].map((n) => n / zoom);
    places.set(thing, { x, y, w, h, right: x + w, middle: y + h / 2, row: element.closest(".row") });
  }
  const lanes = new Map();
  function route(from, to) {
    const [a, b] = [places.get(from), places.get(to)];
    const isStep = from.parent !== undefined; // and not a weight or a constant at the side
    if (isStep) return from.last + 1 === to.first ? straightDown(a, b) : roundTheLeft(a, b);
    if (a.row === b.row) return `M ${a.x} ${a.middle} L ${b.right} ${b.middle} ${ARROWHEADS.left}`;
    if (!lanes.has(from)) lanes.set(from, laneOf(from, places) + 5 * (lanes.size % LANES));
    return roundTheRight(a, b, lanes.get(from), (b.row.getBoundingClientRect().top - origin.top) / zoom);
  }
  edges = visibleUnits().flatMap((to) =>
    [...new Set(inputsOf(to).map(shownAs))].filter((from) => boxes.has(from)).map((from) => {
      const path = document.createElementNS(byId("edges").namespaceURI, "path");
      path.setAttribute("d", route(from, to));
      return { to, path };
    }));
  byId("edges").replaceChildren(...edges.map((edge) => edge.path));
  lightUpEdges();
}

function lightUpEdges() {
  for (const { to, path } of edges) path.classList.toggle("lit", state.view === "step" && to === state.unit);
}

const straightDown = (a, b) => `M ${a.x + 40} ${a.y + a.h} L ${b.x + 40} ${b.y} ${ARROWHEADS.down}`;

function roundTheLeft(a, b) {
  const bulge = Math.min(a.x, b.x) - Math.min(64, 14 + (b.middle - a.middle) / 8);
  return `M ${a.x} ${a.middle} C ${bulge} ${a.middle} ${bulge} ${b.middle} ${b.x} ${b.middle} ${ARROWHEADS.right}`;
}

// A weight has one box. To its other uses, the arrow goes along a lane at the right. If other
// boxes are in the way, it comes in through the gap above the row.
function roundTheRight(a, b, lane, rowTop) {
  const toLane = `M ${a.right} ${a.middle} H ${lane}`;
  if (!b.row.querySelector(".beside .node")) return `${toLane} V ${b.middle} H ${b.right} ${ARROWHEADS.left}`;
  return `${toLane} V ${rowTop - 9} H ${b.right - 20} V ${b.y} ${ARROWHEADS.down}`;
}

// To the right of every box between a weight's first use and its last.
function laneOf(weight, places) {
  const rows = [weight.users[0], weight.users.at(-1)].map((op) => places.get(shownAs(op)).row);
  const all = [...places.values()];
  const between = all.slice(all.findIndex((p) => p.row === rows[0]), all.findLastIndex((p) => p.row === rows[1]) + 1);
  return Math.max(...between.map((place) => place.right)) + 10;
}
