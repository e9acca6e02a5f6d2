// The recorded pass, as packing.py wrote it, with its numbers turned into links between objects.

const byId = (id) => document.getElementById(id);
const { items, calls, rules, words, notices, overview } = JSON.parse(byId("data").textContent);
const ops = items.filter((item) => item.kind === "op");

// A unit is what one step can be: an op, or a call of a module. Each has the ops `first` to `last`.
const root = { units: [], isOpen: true };
const holders = (unit) => (unit.parent === root ? [] : [...holders(unit.parent), unit.parent]);

calls.forEach((call, at) => {
  Object.assign(call, { key: `m${at}`, parent: calls[call.parent] ?? root, units: [], ops: [] });
  call.weights = call.weights.map((number) => items[number]);
  call.name = call.path + (call.of > 1 ? `, call ${call.number} of ${call.of}` : "");
});
items.forEach((item, at) => {
  Object.assign(item, { key: `t${at}`, users: [] });
  for (const share of item.shares) {
    share.from = items[share.from];
    share.gradient ??= item.grad;
  }
});
ops.forEach((op, at) => {
  Object.assign(op, { first: at, last: at, parent: calls[op.call] ?? root, rule: rules[op.rule] });
  op.inputs = op.inputs.map((number) => items[number]);
  for (const input of op.inputs) input?.users.push(op);
  for (const unit of [...holders(op), op]) {
    if (unit.ops?.push(op) === 1 || unit === op) unit.parent.units.push(unit);
    unit.first ??= at;
    unit.last = at;
  }
});

// The model itself starts open, so that the page opens on its parts.
const models = root.units.filter((unit) => unit.units?.some((inner) => inner.units));
const startsOpen = (call) => models.length === 1 && call === models[0];
for (const call of calls) call.isOpen = startsOpen(call);

const visibleUnits = (call = root) => call.units.flatMap((u) => (u.isOpen ? visibleUnits(u) : u));
const shownAs = (item) => (item.kind === "op" ? (holders(item).find((c) => !c.isOpen) ?? item) : item);
// The step that makes a tensor, or for a weight or a constant, the first that uses it.
const stepOf = (item) => shownAs(item.kind === "op" ? item : item.users[0]);
const opsOf = (unit) => unit.ops ?? [unit];
const holds = (unit, op) => op && unit.first <= op.first && op.first <= unit.last;

// What crosses a unit's border.
function inputsOf(unit) {
  const all = opsOf(unit).flatMap((op) => op.inputs);
  return [...new Set(all)].filter((item) => item && !holds(unit, item));
}

function outputsOf(unit) {
  const leavesIt = (op) => !op.users.length || op.users.some((user) => !holds(unit, user));
  return opsOf(unit).filter(leavesIt);
}

// All text goes in as text, so a user's names and tokens are never read as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

const shapeText = (shape) => `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;
const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);
