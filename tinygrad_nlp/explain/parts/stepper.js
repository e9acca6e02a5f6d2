// The steps, and the ways to move through them.

let steps = [];

const placeOf = ({ unit, isBackward }) => steps.findIndex((s) => s.unit === unit && s.isBackward === isBackward);
const firstBackward = () => steps.findIndex((step) => step.isBackward);
const hasSummary = () => !!globalThis.summaryView?.();

// The forward pass and then the backward one, with each folded module as one step.
function refold() {
  const units = visibleUnits();
  const reached = units.filter((unit) => opsOf(unit).some((op) => op.grad)).reverse();
  const passes = [["Forward", units, false], ["Backward", reached, true]];
  steps = passes.flatMap(([, list, isBackward]) => list.map((unit) => ({ unit, isBackward })));
  const options = passes.flatMap(([name, list]) =>
    list.map((unit, at) => make("option", {}, `${name} ${at + 1} of ${list.length}: ${unit.name}`)));
  byId("position").replaceChildren(...options);
  byId("unfold").textContent = calls.every((call) => call.isOpen) ? "Fold all" : "Unfold all";
  drawGraph();
}

function show() {
  const { view, unit, isBackward, tensor } = state;
  const isSummary = view === "summary";
  const place = placeOf(state);
  const stepPanel = unit.ops ? modulePanel : opPanel;
  const content = isSummary ? summaryView() : tensor ? tensorPanel(tensor) : stepPanel(unit, isBackward);
  keepingFocus(() => {
    byId("panel").replaceChildren(...[content].flat().filter(Boolean));
    byId("back").disabled = isSummary || place === 0;
    byId("forward").disabled = !isSummary && place === steps.length - 1;
    byId("into").disabled = isSummary || !unit.ops;
    byId("out").disabled = isSummary || unit.parent === root;
  });
  document.body.dataset.view = view;
  byId("position").selectedIndex = isSummary ? -1 : place;
  byId("where").textContent = isSummary ? "Summary" : byId("position").value.split(":")[0];
  byId("step-name").textContent = isSummary ? "Go to a step" : byId("position").value;
  lightUp(state);
  for (const link of byId("matches").children) link.href = addressOf(link.place);
  writeAddress("replaceState", addressOf(state));
}

function showSummary(tensor) {
  if (state.view !== "summary") byId("side").scrollTop = 0;
  Object.assign(state, steps.at(firstBackward()), { view: "summary", tensor });
  show();
}

// Steps replace each other in the browser's history. The summary and a tensor stay in it, for Back.
function goTo(unit, isBackward = state.isBackward) {
  if (state.view === "summary" || state.tensor) writeAddress("pushState", addressOf(state));
  showStep(unit, isBackward, null);
}

function showStep(unit, isBackward, tensor) {
  if (!boxes.has(unit)) {
    for (const call of holders(unit)) call.isOpen = true;
    if (unit.ops) unit.isOpen = false;
    refold();
  }
  isBackward &&= placeOf({ unit, isBackward }) >= 0;
  Object.assign(state, { view: "step", unit, isBackward, tensor });
  byId("side").scrollTop = 0;
  show();
}

function stepTo(place) {
  const { unit, isBackward } = steps[Math.max(0, Math.min(place, steps.length - 1))];
  goTo(unit, isBackward);
}

// From the summary, the next step is the first of the backward pass.
const stepBy = (count) => stepTo(placeOf(state) + (state.view === "summary" ? 0 : count));
const showTensor = (tensor) => visit({ tensor });
const stepInto = () => state.unit.ops && goTo(state.unit.units.at(state.isBackward ? -1 : 0));
const stepOut = () => state.unit.parent !== root && goTo(state.unit.parent);

function foldAll() {
  const isOpen = !calls.every((call) => call.isOpen);
  const op = opsOf(state.unit).at(state.isBackward ? -1 : 0);
  for (const call of calls) call.isOpen = isOpen || startsOpen(call);
  refold();
  if (state.view === "summary") showSummary(state.tensor);
  else showStep(shownAs(op), state.isBackward, state.tensor);
}

function onKey(event) {
  const inField = event.target.matches("input, select");
  const scrolls = event.key.startsWith("Arrow") && event.target.closest("#graph, .scroller");
  const action = {
    ArrowLeft: () => stepBy(-1),
    ArrowRight: () => stepBy(1),
    Home: () => stepTo(0),
    End: () => stepTo(Infinity),
    i: stepInto,
    o: stepOut,
    Escape: () => state.tensor && state.view === "step" && showTensor(null),
    "/": () => byId("search").focus(),
  }[event.key];
  if (!action || inField || scrolls || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
}

function start() {
  byId("back").onclick = () => stepBy(-1);
  byId("forward").onclick = () => stepBy(1);
  byId("into").onclick = stepInto;
  byId("out").onclick = stepOut;
  byId("unfold").onclick = foldAll;
  byId("unfold").hidden = !calls.length;
  byId("position").onchange = (event) => stepTo(event.target.selectedIndex);
  // After a click on a box, the arrows go on stepping. Only the keyboard's focus makes them scroll.
  byId("boxes").addEventListener("click", (event) => {
    if (event.detail) byId("side").focus({ preventScroll: true });
    else boxes.get(state.tensor ?? state.unit)?.focus({ preventScroll: true });
  });
  document.addEventListener("keydown", onKey);
  window.addEventListener("hashchange", () => follow(location.hash));
  refold();
  Object.assign(state, steps.at(firstBackward()));
  byId("to-summary").onclick = () => visit({ view: "summary" });
  byId("to-summary").hidden = !hasSummary();
  follow(location.hash);
}

// In a frame, the page may have no size yet, and the arrows need the places of the boxes.
function startOnceLaidOut() {
  if (document.body.offsetWidth) start();
  else requestAnimationFrame(startOnceLaidOut);
}

byId("notices").append(...notices.map((notice) => make("p", {}, notice)));
if (ops.length) startOnceLaidOut();
else byId("panel").append("This tensor is a leaf, so there are no steps.");
