// Where the reader is, and the ways to move. The address holds it, so that each step has a link.

const state = { unit: null, isBackward: true, tensor: null };
const MOST_MATCHES = 40;
let steps = [];

const placeOf = ({ unit, isBackward }) => steps.findIndex((s) => s.unit === unit && s.isBackward === isBackward);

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
  const { unit, isBackward, tensor } = state;
  const place = placeOf(state);
  const content = tensor ? tensorPanel(tensor) : (unit.ops ? modulePanel : opPanel)(unit, isBackward);
  byId("panel").replaceChildren(...content.filter(Boolean));
  byId("side").scrollTop = 0;
  byId("position").selectedIndex = place;
  byId("where").textContent = byId("position").value.split(":")[0];
  byId("back").disabled = place === 0;
  byId("forward").disabled = place === steps.length - 1;
  byId("into").disabled = !unit.ops;
  byId("out").disabled = unit.parent === root;
  lightUp(state);
  const address = [isBackward ? "backward" : "forward", unit.key, tensor?.key].filter(Boolean).join("/");
  if (window === window.top) history.replaceState(null, "", `#${address}`); // a notebook's frame has none
}

function goTo(unit, isBackward = state.isBackward, tensor = null) {
  if (!boxes.has(unit)) {
    for (const call of holders(unit)) call.isOpen = true;
    if (unit.ops) unit.isOpen = false;
    refold();
  }
  Object.assign(state, { unit, isBackward: isBackward && placeOf({ unit, isBackward }) >= 0, tensor });
  show();
}

function stepTo(place) {
  const { unit, isBackward } = steps[Math.max(0, Math.min(place, steps.length - 1))];
  goTo(unit, isBackward);
}

const showTensor = (item) => goTo(state.unit, state.isBackward, item);
const stepInto = () => state.unit.ops && goTo(state.unit.units.at(state.isBackward ? -1 : 0));
const stepOut = () => state.unit.parent !== root && goTo(state.unit.parent);

function foldAll() {
  const isOpen = !calls.every((call) => call.isOpen);
  const op = opsOf(state.unit).at(state.isBackward ? -1 : 0);
  for (const call of calls) call.isOpen = isOpen || (models.length === 1 && call === models[0]);
  refold();
  goTo(shownAs(op));
}

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  const textOf = (thing) => `${thing.name} ${thing.rule?.name ?? (thing.ops ? thing.kind : "")}`.trim();
  const things = [...calls, ...items.filter((item) => item.kind !== "number")];
  const found = wanted ? things.filter((thing) => textOf(thing).toLowerCase().includes(wanted)) : [];
  function open(thing) {
    if (thing.parent) goTo(thing);
    else goTo(thing.users[0], state.isBackward, thing);
  }
  const buttons = found.slice(0, MOST_MATCHES).map((x) => make("button", { onclick: () => open(x) }, textOf(x)));
  const rest = found.length > MOST_MATCHES ? `and ${found.length - MOST_MATCHES} more` : "";
  byId("matches").replaceChildren(...buttons, wanted && !found.length ? "Nothing has that name." : rest);
}

function followAddress() {
  const [pass, ...keys] = location.hash.slice(1).split("/");
  const [unit, tensor] = keys.map((key) => [...calls, ...items].find((thing) => thing.key === key));
  if (unit?.parent) goTo(unit, pass !== "forward", tensor);
  else stepTo(steps.findIndex((step) => step.isBackward));
}

function onKey(event) {
  const inField = event.target.matches("input, select");
  const scrolls = event.key.startsWith("Arrow") && event.target.closest("#graph, .scroller");
  const action = {
    ArrowLeft: () => stepTo(placeOf(state) - 1),
    ArrowRight: () => stepTo(placeOf(state) + 1),
    Home: () => stepTo(0),
    End: () => stepTo(Infinity),
    i: stepInto,
    o: stepOut,
    Escape: () => showTensor(null),
    "/": () => byId("search").focus(),
  }[event.key];
  if (!action || inField || scrolls || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
}

function start() {
  byId("back").onclick = () => stepTo(placeOf(state) - 1);
  byId("forward").onclick = () => stepTo(placeOf(state) + 1);
  byId("into").onclick = stepInto;
  byId("out").onclick = stepOut;
  byId("unfold").onclick = foldAll;
  byId("unfold").hidden = !calls.length;
  byId("position").onchange = (event) => stepTo(event.target.selectedIndex);
  byId("search").oninput = search;
  byId("search").onkeydown = (event) => {
    if (event.key === "Enter") byId("matches").firstElementChild?.click();
  };
  // After a click on a box, the arrows go on stepping. Only the keyboard's focus makes them scroll.
  byId("boxes").addEventListener("click", (event) => {
    if (event.detail) byId("side").focus({ preventScroll: true });
    else boxes.get(state.tensor ?? state.unit)?.focus({ preventScroll: true });
  });
  document.addEventListener("keydown", onKey);
  window.addEventListener("hashchange", followAddress);
  refold();
  followAddress();
}

byId("notices").append(...notices.map((notice) => make("p", {}, notice)));
if (ops.length) start();
else byId("panel").append("This tensor is a leaf, so there are no steps.");
