// The list of tasks, with the progress in each part and in all.

import { byId, make } from "./dom.js";
import { parts, tasks } from "./tasks.js";

const elements = new Map(); // for each part and each task
const passedIn = (some) => some.filter((task) => task.status === "passed").length;

export function startTaskList(choose) {
  for (const task of tasks) {
    elements.set(task, make("button", { className: "task", onclick: () => choose(task) }, task.name));
  }
  for (const part of parts) {
    const summary = make("summary", {}, make("span", {}, part.title), make("span", { className: "count" }));
    elements.set(part, make("details", {}, summary, ...part.tasks.map((task) => elements.get(task))));
    byId("parts").append(elements.get(part));
  }
}

export function unfold(part) {
  elements.get(part).open = true;
}

export function drawTaskList(current) {
  for (const task of tasks) {
    const button = elements.get(task);
    button.dataset.status = task.status;
    button.ariaLabel = `${task.name}: ${button.dataset.status}`;
    button.ariaCurrent = task === current;
  }
  for (const part of parts) {
    elements.get(part).querySelector(".count").textContent = `${passedIn(part.tasks)}/${part.tasks.length}`;
  }
  const passed = passedIn(tasks);
  byId("score").textContent = `${passed} of ${tasks.length} tasks pass`;
  byId("score-bar").value = passed / tasks.length;
}
