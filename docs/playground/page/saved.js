// Work that survives a reload. It is in localStorage, since no worker can reach that.

import { dismiss, notify } from "./notices.js";

const PREFIX = "tinygrad-nlp/";
const unsaved = new Set();

addEventListener("beforeunload", (event) => {
  if (unsaved.size) event.preventDefault();
});

// Null if there is nothing, or if the browser blocks its storage.
export function recall(key) {
  try {
    return localStorage.getItem(PREFIX + key);
  } catch {
    return null;
  }
}

// Returns whether it worked.
export function remember(key, text) {
  try {
    localStorage.setItem(PREFIX + key, text);
    return true;
  } catch {
    return false;
  }
}

// A text that the user edits. It is never saved over what another tab has saved, unless they say so.
export class SavedText {
  #lastSeen; // in the storage
  onReplace = () => {}; // for the editor that shows it

  constructor(name, initial) {
    this.name = name;
    this.#lastSeen = recall(name);
    this.text = this.#lastSeen ?? initial;
    addEventListener("storage", ({ key }) => {
      if (key === PREFIX + name) this.#settle();
    });
  }

  edit(text) {
    this.text = text;
    unsaved.add(this);
    this.#settle();
  }

  replace(text) {
    this.edit(text);
    this.onReplace();
  }

  #settle() {
    const stored = recall(this.name);
    const isInConflict = ![null, this.#lastSeen, this.text].includes(stored);
    if (isInConflict) this.#askWhichToKeep();
    else this.#save();
  }

  #save() {
    dismiss(this.name);
    if (remember(this.name, this.text)) {
      this.#lastSeen = this.text;
      unsaved.delete(this);
      if (!unsaved.size) dismiss("storage");
    } else {
      notify("storage", "Your work is not being saved: this browser's storage is full or blocked. Download it before you leave.", {});
    }
  }

  #askWhichToKeep() {
    notify(this.name, `Another tab has changed ${this.name}. This tab will not save it until you choose.`, {
      "Use the other tab's": () => this.replace(recall(this.name) ?? this.text),
      "Keep this tab's": () => this.#save(),
    });
  }
}
