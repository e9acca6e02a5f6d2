// The course's files and tasks, with the student's work and marks.

import { parts as handedOut } from "catalog";
import { recall, remember, SavedText } from "./saved.js";

const STATUSES = ["passed", "failed", "to do"];
const LONGEST_FEEDBACK = 10_000;

// Saved work keeps the docstrings of the version that it began with, and their wording may differ.
const withoutDocstrings = (code) => code.replace(/"""[^]*?"""/g, "");

class Task {
  #mark;

  constructor(name, part) {
    this.name = name;
    this.part = part;
    this.#mark = savedMark(name);
  }

  // A mark holds only for the code that earned it. After an edit, the status is "edited".
  get status() {
    const { code } = this.definition();
    if (code === this.#mark?.code) return this.#mark.status;
    const blank = this.definition(this.part.blank).code;
    return withoutDocstrings(code) === withoutDocstrings(blank) ? "to do" : "edited";
  }

  get lastMark() {
    return this.#mark;
  }

  // `fileText` is the part's file as it was graded.
  setMark({ status, output }, fileText) {
    if (!STATUSES.includes(status)) return;
    this.#mark = { status, output: output.slice(0, LONGEST_FEEDBACK), code: this.definition(fileText).code };
    remember(`mark/${this.name}`, JSON.stringify(this.#mark));
  }

  hasLine(number) {
    const { code, line } = this.definition();
    return code !== "" && line <= number && number < line + code.split("\n").length;
  }

  // Its code, its first line, and the line of its first blank. Of two definitions, the last counts.
  definition(fileText = this.part.saved.text) {
    const pattern = new RegExp(`^(?:def|class) +${this.name}\\b.*(?:\\n(?:[ \\t)#].*)?$)*`, "gm");
    const match = [...fileText.matchAll(pattern)].at(-1);
    if (!match) return { code: "", line: 1, blankLine: 1 };
    const code = match[0].trimEnd();
    const line = fileText.slice(0, match.index).split("\n").length;
    const blank = code.split("\n").findIndex((text) => text.includes("raise NotImplementedError"));
    return { code, line, blankLine: line + Math.max(blank, 0) };
  }
}

function savedMark(name) {
  try {
    const mark = JSON.parse(recall(`mark/${name}`));
    return STATUSES.includes(mark.status) && typeof mark.output === "string" ? mark : null;
  } catch {
    return null;
  }
}

export const parts = handedOut.map(({ file, title, blank, tasks }) => {
  const part = { file, title, blank, saved: new SavedText(file, blank) };
  part.tasks = tasks.map((name) => new Task(name, part));
  return part;
});

export const tasks = parts.flatMap((part) => part.tasks);
export const isBegun = (part) => part.saved.text !== part.blank;
export const courseFiles = () => Object.fromEntries(parts.map(({ file, saved }) => [file, saved.text]));
