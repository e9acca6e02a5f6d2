// The frame that steps through a backward pass, and the note in its place while there is none.

import { byId, make } from "./dom.js";

// The worker wrote this HTML. The sandbox keeps it from the page and from the saved work.
export function showStepper(html) {
  const frame = make("iframe", { title: "The first backward pass", sandbox: "allow-scripts", srcdoc: html });
  byId("frame").replaceChildren(frame);
  byId("no-stepper").hidden = true;
  byId("program").classList.remove("output-only");
}

export function hideStepper(note) {
  byId("frame").replaceChildren();
  byId("no-stepper").hidden = false;
  byId("no-stepper-note").textContent = note;
}

// The output takes the stepper's place, until a run has a backward pass again.
export function giveWayToOutput() {
  hideStepper("This run had no backward pass of a torch tensor, so there is nothing to step through.");
  byId("program").classList.add("output-only");
}

export const hasStepper = () => byId("no-stepper").hidden;
