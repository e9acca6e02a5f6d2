"use strict";

const byId = (id) => document.getElementById(id);
const steps = JSON.parse(byId("steps").textContent);
let current = 0;

// Everything is written as textContent, so a tensor's name is never read as markup.
function fillTable(table, rows) {
  table.replaceChildren();
  for (const cells of rows) {
    const row = table.insertRow();
    for (const text of cells) row.insertCell().textContent = text;
  }
}

function show(index) {
  current = Math.max(0, Math.min(index, steps.length - 1));
  const step = steps[current];
  const waiting = new Set(steps.slice(current + 1).flatMap((later) => later.inputs));
  for (const node of document.querySelectorAll("#graph .node")) {
    node.classList.toggle("current", node.id === step.box);
    node.classList.toggle("receiving", step.inputs.includes(node.id));
    node.classList.toggle("waiting", waiting.has(node.id));
  }
  byId(step.box).scrollIntoView({ block: "center", inline: "center" });
  for (const part of ["title", "formula", "source"]) byId(part).textContent = step[part];
  fillTable(byId("given"), step.given);
  fillTable(byId("sent"), step.sent.map(([name, numbers]) => [`to ${name}`, numbers]));
  byId("position").textContent = `Step ${current + 1} of ${steps.length}`;
  byId("back").disabled = current === 0;
  byId("forward").disabled = current === steps.length - 1;
}

function start() {
  byId("back").addEventListener("click", () => show(current - 1));
  byId("forward").addEventListener("click", () => show(current + 1));
  document.addEventListener("keydown", (event) => {
    const targets = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: Infinity };
    if (event.key in targets && !event.altKey && !event.metaKey) {
      event.preventDefault();
      show(targets[event.key]);
    }
  });
  steps.forEach((step, index) => {
    byId(step.box).classList.add("step");
    byId(step.box).addEventListener("click", () => show(index));
  });
  show(0);
}

// The picture shrinks to fit its pane, but never so far that its text cannot be read.
const picture = document.querySelector("#graph svg");
if (picture) {
  const width = picture.viewBox.baseVal.width;
  Object.assign(picture.style, { minWidth: `${0.8 * width}px`, maxWidth: `${1.4 * width}px` });
}

if (steps.length) start();
else byId("title").textContent = "This tensor is a leaf, so there are no steps.";
