// The strip that says how far Python has loaded, or why it has not.

import { byId } from "./dom.js";

const megabytes = (bytes) => (bytes / 1e6).toFixed(1);

export function showProgress(bytes, total) {
  show("loading", "Downloading Python and NumPy…");
  byId("loading-bar").value = total && bytes / total;
  byId("loading-amount").textContent = total ? `${megabytes(bytes)} of ${megabytes(total)} MB` : "";
}

export function showStarting() {
  show("loading", "Starting Python…");
  byId("loading-bar").removeAttribute("value");
  byId("loading-amount").textContent = "";
}

export function showReady() {
  show("ready", "");
}

export function showFailure(reason, retry) {
  show("failed", `Python could not start. ${reason.slice(-500)}`);
  byId("retry").onclick = retry;
}

function show(state, text) {
  byId("loading").dataset.state = state;
  // A screen reader would read out each change, even to the same text.
  if (byId("loading-text").textContent !== text) byId("loading-text").textContent = text;
}
