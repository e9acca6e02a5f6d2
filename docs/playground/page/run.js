// Running a program, and showing what came of it: output, an error, findings and the stepper.

import { byId, make } from "./dom.js";
import { clearOutput, drawOutput, print } from "./output.js";
import { Job } from "./python.js";
import { giveWayToOutput, hasStepper, hideStepper, showStepper } from "./stepper.js";

const MOST_PROBLEMS = 20;
const LONGEST_PROBLEM = 1000; // characters. The output has all of it.

export class Runner {
  #editor;
  #job = null;
  #problems = [];

  constructor(editor) {
    this.#editor = editor;
    this.clear();
  }

  async run(files, isWatched) {
    this.clear();
    let began = performance.now();
    const job = new Job({ kind: "run", files, isWatched }, {
      start: () => {
        began = performance.now();
        showStatus("busy", "Running…");
      },
      print,
      stepper: ({ html }) => hasStepper() || showStepper(html),
      error: ({ name, message, line }) => this.#showProblem("error", name, message, line),
      finding: ({ name, message, line }) => this.#showProblem("finding", name, message, line),
    });
    this.#job = job;
    showStatus("busy", "Waiting for Python…");
    hideStepper("The backward pass will appear here when the program calls backward().");
    const ending = await job.ended;
    if (job === this.#job) this.#showEnding(ending, (performance.now() - began) / 1000, isWatched);
  }

  stop() {
    this.#job?.stop();
  }

  clear() {
    this.stop();
    this.#job = null;
    this.#problems = [];
    this.#editor.mark([]);
    byId("problems").replaceChildren();
    clearOutput();
    hideStepper("Press Run. The program's first backward pass will appear here.");
    showStatus("idle", "");
  }

  #showEnding({ kind, message }, seconds, isWatched) {
    if (kind === "not started") {
      this.clear();
      return showStatus("stopped", "Not run, because Python did not start");
    }
    if (kind === "crash") this.#showProblem("error", "Python stopped", message, null);
    if (!hasStepper()) giveWayToOutput();
    drawOutput();
    const findings = isWatched ? `. Likely mistakes: ${this.#problems.length || "none found"}` : "";
    if (kind === "stopped") showStatus("stopped", "Stopped");
    else if (this.#problems.some((problem) => problem.kind === "error")) showStatus("failed", "Ended with an error");
    else showStatus("finished", `Finished in ${seconds.toFixed(1)} s${findings}`);
  }

  #showProblem(kind, title, message, line) {
    if (this.#problems.length === MOST_PROBLEMS) return;
    this.#problems.push({ kind, line });
    const onclick = () => {
      this.#editor.goTo(line);
      this.#editor.focus();
    };
    const place = line ? [make("button", { onclick }, `Line ${line}`)] : [];
    const heading = make("strong", {}, title.slice(0, LONGEST_PROBLEM), message && ":");
    const text = make("p", {}, heading, " ", message.slice(0, LONGEST_PROBLEM));
    byId("problems").append(make("div", { className: `problem ${kind}` }, ...place, text));
    this.#editor.mark(this.#problems.filter((problem) => problem.line));
    if (line && this.#problems.length === 1) this.#editor.reveal(line);
  }
}

function showStatus(state, text) {
  byId("status").dataset.state = state;
  byId("status").textContent = text;
  if (state !== "busy" && document.activeElement === byId("stop")) byId("run").focus();
  byId("stop").disabled = state !== "busy";
}
