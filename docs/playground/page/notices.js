// Telling the user something, and asking before their work is replaced.

import { byId, make } from "./dom.js";

const shown = new Map();

// A line under the header. It replaces the last one on its topic. `choices` are its buttons.
export function notify(topic, text, choices = { Close: () => {} }) {
  const buttons = Object.entries(choices).map(([label, choose]) => {
    const onclick = () => {
      dismiss(topic);
      choose();
    };
    return make("button", { onclick }, label);
  });
  if (shown.get(topic)?.firstChild.textContent === text) return;
  dismiss(topic);
  shown.set(topic, make("div", { className: "notice" }, make("p", {}, text), ...buttons));
  byId("notices").append(shown.get(topic));
}

export function dismiss(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}

// Resolves to true if the user agrees. `download` lets them keep a copy first.
export function mayReplace(question, download) {
  const dialog = byId("question");
  byId("question-text").textContent = question;
  byId("question-download").onclick = download;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "replace");
  });
}
