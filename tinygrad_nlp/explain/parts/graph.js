// The graph: a column of boxes, with weights beside the op that first uses them, and curves between.

const [viewport, sheet] = [byId("graph"), byId("sheet")];
const boxes = new Map();
let edges = [];
let zoom = 1;

function box(thing, kind, name, detail, item, onclick) {
  const lines = { name, detail, grad: item?.grad && `grad ${item.grad.summary}` };
  const spans = Object.entries(lines).map(([className, text]) => text && make("span", { className }, text));
  const element = make("button", { className: `node ${kind}`, id: thing.key, onclick }, spans);
  boxes.set(thing, element);
  return element;
}

const detailOf = (item) => (item.shape.length ? shapeText(item.shape) : `value ${item.value?.summary}`);

function unitBox(unit) {
  if (unit.isOpen) {
    const fold = make("button", { className: "fold", onclick: () => goTo(unit) }, `▾ ${unit.name}`);
    return make("div", { className: "module" }, fold, unit.units.map(unitBox));
  }
  const go = () => goTo(unit);
  if (unit.ops) {
    const shapes = outputsOf(unit).slice(0, 2).map(detailOf).join(" ");
    const unfoldOrGo = () => (unit === state.unit ? stepInto() : go());
    const folded = box(unit, "folded", `▸ ${unit.name}`, `${unit.kind} ${shapes}`, null, unfoldOrGo);
    return make("div", { className: "row" }, folded);
  }
  const ownBox = box(unit, "op", `${unit.name} = ${unit.rule.name}`, detailOf(unit), unit, go);
  const beside = inputsOf(unit)
    .filter((item) => ["leaf", "constant"].includes(item.kind) && !boxes.has(item))
    .map((item) => box(item, item.kind, item.name, detailOf(item), item, () => showTensor(item)));
  return make("div", { className: "row" }, ownBox, make("div", { className: "beside" }, beside));
}

function drawGraph() {
  boxes.clear();
  byId("boxes").replaceChildren(...root.units.map(unitBox));
  const origin = sheet.getBoundingClientRect();
  const places = new Map();
  for (const [thing, element] of boxes) {
    const { left, top, width, height } = element.getBoundingClientRect();
    const [x, y, w, h] = [left - origin.left, top - origin.top, width, height].map((n) => n / zoom);
    places.set(thing, { x, y, w, h });
  }
  edges = visibleUnits().flatMap((to) =>
    [...new Set(inputsOf(to).map(shownAs))].filter((from) => boxes.has(from)).map((from) => {
      const path = document.createElementNS(byId("edges").namespaceURI, "path");
      path.setAttribute("d", curve(from, to, places.get(from), places.get(to)));
      // A weight has one box, so a line to its other uses would cross everything between.
      const isApart = boxes.get(from).closest(".row") !== boxes.get(to).parentElement;
      path.classList.toggle("far", from.first === undefined && isApart);
      return { from, to, path };
    }));
  byId("edges").replaceChildren(...edges.map((edge) => edge.path));
}

// From a weight at the side, straight down from the box before, or round the left from further back.
function curve(from, to, a, b) {
  const [fromY, toY] = [a.y + a.h / 2, b.y + b.h / 2];
  if (from.first === undefined) return `M ${a.x} ${fromY} L ${b.x + b.w} ${toY} m 6 -4 l -6 4 l 6 4`;
  if (from.last + 1 === to.first) return `M ${a.x + 40} ${a.y + a.h} L ${b.x + 40} ${b.y} m -4 -6 l 4 6 l 4 -6`;
  const bulge = Math.min(a.x, b.x) - Math.min(64, 14 + (toY - fromY) / 8);
  return `M ${a.x} ${fromY} C ${bulge} ${fromY} ${bulge} ${toY} ${b.x} ${toY} m -6 -4 l 6 4 l -6 4`;
}

// A gradient shows once every op that used its tensor has sent its share.
function lightUp({ unit, isBackward }) {
  const receivers = isBackward ? inputsOf(unit).filter((x) => x.shares.some((s) => holds(unit, s.from))) : [];
  const receiving = new Set(receivers.map(shownAs));
  for (const [thing, element] of boxes) {
    element.classList.toggle("current", thing === unit);
    element.classList.toggle("receiving", receiving.has(thing));
    element.classList.toggle("waiting", !isBackward || !!thing.users?.some((op) => op.first < unit.first));
  }
  for (const { to, path } of edges) path.classList.toggle("lit", to === unit);
  const [outer, inner] = [viewport, boxes.get(unit)].map((element) => element.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    viewport.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
  }
}

function zoomTo(wanted) {
  const middle = (viewport.scrollTop + viewport.clientHeight / 2) / zoom;
  sheet.style.zoom = zoom = Math.min(Math.max(wanted, 0.02), 3);
  viewport.scrollTop = middle * zoom - viewport.clientHeight / 2;
}

// Borders do not shrink below a pixel, so one estimate falls short.
function fit() {
  for (let round = 0; round < 4; round++) {
    const { width, height } = sheet.getBoundingClientRect();
    zoomTo(Math.min(1.5, zoom * 0.99 * Math.min(viewport.clientWidth / width, viewport.clientHeight / height)));
  }
}

byId("larger").onclick = () => zoomTo(zoom * 1.25);
byId("smaller").onclick = () => zoomTo(zoom / 1.25);
byId("fit").onclick = fit;
viewport.addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoomTo(zoom * Math.exp(-event.deltaY / 300));
});
viewport.addEventListener("mousemove", (event) => {
  if (event.buttons === 1) viewport.scrollBy(-event.movementX, -event.movementY);
});
