// The graph: a column of boxes, with weights beside the op that first uses them.

const [viewport, sheet] = [byId("graph"), byId("sheet")];
const boxes = new Map();
const MOST_CONSTANTS = 4; // beside a folded module
const READABLE_ZOOM = 0.8;
let zoom = 1;
let litUnit = null;

function box(thing, kind, name, detail, grad, onclick) {
  const lines = { name, detail, grad };
  const spans = Object.entries(lines).map(([className, text]) => text && make("span", { className }, text));
  const element = make("button", { className: `node ${kind}`, id: thing.key, onclick }, spans);
  boxes.set(thing, element);
  return element;
}

const detailOf = (item) => (item.shape.length ? shapeText(item.shape) : `value ${item.value?.summary}`);
const gradOf = (item) => item.grad && `grad ${item.grad.summary}`;

// The norm for all of a module's weights. One that is called again gets a share from each call.
function gradNormOf(call) {
  if (call.gradNorm === null) return null;
  return `weights' grad norm ${numberText(call.gradNorm)}${call.of > 1 ? " from this call" : ""}`;
}

// The inputs that no op made. A folded module hides its own weights, and its parts' constants.
function besideOf(unit) {
  const inputs = inputsOf(unit).filter((item) => !boxes.has(item));
  if (!unit.ops) return inputs.filter((item) => ["leaf", "constant"].includes(item.kind));
  const leaves = inputs.filter((item) => item.kind === "leaf" && !unit.weights.includes(item));
  const constants = inputs.filter((item) => item.kind === "constant");
  const isGiven = (item) => item.users.some((op) => op.parent === unit || op === unit.ops[0]);
  return [...leaves, ...constants.filter(isGiven).slice(0, MOST_CONSTANTS)];
}

function unitBox(unit) {
  if (unit.isOpen) {
    const fold = make("button", { className: "fold", onclick: () => goTo(unit) }, `▾ ${unit.name}`);
    return make("div", { className: "module" }, fold, unit.units.map(unitBox));
  }
  const go = () => (unit.ops && isCurrent(unit) ? stepInto() : goTo(unit));
  const shapes = outputsOf(unit).slice(0, 2).map(detailOf).join(" ");
  const ownBox = unit.ops
    ? box(unit, "folded", `▸ ${unit.name}`, `${unit.kind} ${shapes}`, gradNormOf(unit), go)
    : box(unit, "op", `${unit.name} = ${unit.rule.name}`, detailOf(unit), gradOf(unit), go);
  const beside = besideOf(unit).map((x) => box(x, x.kind, x.name, detailOf(x), gradOf(x), () => showTensor(x)));
  return make("div", { className: "row" }, ownBox, make("div", { className: "beside" }, beside));
}

const isCurrent = (unit) => state.view === "step" && state.unit === unit && !state.tensor;

function drawGraph() {
  boxes.clear();
  litUnit = null;
  keepingFocus(() => byId("boxes").replaceChildren(...root.units.map(unitBox)));
  drawEdges();
}

// A tensor's gradient shows once every op that used it has sent its share. A folded module's
// norm shows all through the backward pass, to be compared. The summary shows them all.
function lightUp({ view, unit, isBackward, tensor }) {
  const isStep = view === "step";
  const receivers = isBackward ? inputsOf(unit).filter((x) => x.shares.some((s) => holds(unit, s.from))) : [];
  const receiving = new Set(receivers.map(shownAs));
  for (const [thing, element] of boxes) {
    const isWaiting = !isBackward || !!thing.users?.some((op) => op.first < unit.first);
    element.classList.toggle("current", isStep && thing === unit);
    element.classList.toggle("receiving", isStep && receiving.has(thing));
    element.classList.toggle("waiting", isStep && isWaiting);
    element.classList.toggle("opened", thing === tensor);
  }
  lightUpEdges();
  // A reader who opens a tensor may have scrolled far to find it.
  const staysPut = tensor && (unit === litUnit || (boxes.has(tensor) && isInView(boxes.get(tensor))));
  if (!staysPut) bringIntoView(boxes.get(unit));
  litUnit = unit;
}

function isInView(element) {
  const [outer, inner] = [viewport, element].map((each) => each.getBoundingClientRect());
  return inner.bottom > outer.top && inner.top < outer.bottom;
}

function bringIntoView(element) {
  const [outer, inner] = [viewport, element].map((each) => each.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    viewport.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
  }
  if (inner.left < outer.left || inner.right > outer.right) viewport.scrollLeft += inner.left - outer.left - 20;
}

function zoomTo(wanted) {
  const middle = (viewport.scrollTop + viewport.clientHeight / 2) / zoom;
  sheet.style.zoom = zoom = Math.min(Math.max(wanted, 0.02), 3);
  viewport.scrollTop = middle * zoom - viewport.clientHeight / 2;
  drawEdges(); // text does not scale exactly, so the boxes move a little
}

// The whole graph if it can still be read. Or else its width, around the current step.
function fit() {
  const { width, height } = sheet.getBoundingClientRect();
  const [toWidth, toHeight] = [viewport.clientWidth / width, viewport.clientHeight / height].map((x) => 0.97 * zoom * x);
  const whole = Math.min(toWidth, toHeight, 1.5);
  zoomTo(whole >= READABLE_ZOOM ? whole : Math.max(Math.min(toWidth, 1), READABLE_ZOOM));
  if (state.unit) bringIntoView(boxes.get(state.unit));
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
