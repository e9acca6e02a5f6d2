// Python, in workers. Each job gets a worker of its own, so nothing of one job reaches the next.
// A spare one starts ahead, while the user reads or types.

import { downloadPython } from "./downloads.js";
import { showFailure, showProgress, showReady, showStarting } from "./loading.js";
import { readMessage } from "./messages.js";

// Far more than worker/printer.js sends. A program that posts its own could freeze the page.
const FREE_MESSAGES = 10_000;
const MESSAGES_A_SECOND = 100;

let runtime = null;
let spare = null;

// Resolves to a worker that is ready for a job, or to null if Python could not start.
export function warmUp() {
  spare ??= startWorker().catch((error) => {
    spare = null;
    showFailure(error.message, warmUp);
    return null;
  });
  return spare;
}

async function loadRuntime() {
  if (!globalThis.WebAssembly) throw new Error("This browser has no WebAssembly, or it is switched off.");
  showProgress(0, 0);
  const files = await downloadPython(showProgress);
  showStarting();
  // If the browser is too old for it, this fails with a reason, where Pyodide would wait for ever.
  const compiled = await WebAssembly.compile(await files["pyodide.asm.wasm"].arrayBuffer());
  // A worker from a blob is bound by the page's security policy. One from the server would not be.
  return { files, compiled, address: URL.createObjectURL(files["worker.js"]) };
}

async function startWorker() {
  runtime ??= await loadRuntime();
  const worker = new Worker(runtime.address, { type: "module" });
  worker.postMessage(runtime.files);
  const { kind, message } = await new Promise((resolve) => {
    worker.onmessage = ({ data }) => resolve(readMessage(data));
    worker.onerror = resolve;
  });
  if (kind !== "ready") {
    worker.terminate();
    throw new Error(message || "This browser could not start a worker.");
  }
  showReady();
  return worker;
}

// One run or one grading. `listeners` has a function for each kind of message, and for "start".
// `ended` resolves to {kind, message}, where the kind is "done", "stopped", "crash" or "not started".
export class Job {
  #worker = null;
  #resolve;
  #isOver = false;

  constructor(request, listeners) {
    this.ended = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    this.#start(request, new Map(Object.entries(listeners)));
  }

  stop() {
    this.#end({ kind: "stopped" });
  }

  async #start(request, listeners) {
    const wanted = warmUp();
    const worker = await wanted;
    if (this.#isOver) return;
    if (!worker) return this.#end({ kind: "not started" });
    if (spare !== wanted) return this.#start(request, listeners); // another job took it
    spare = null;
    this.#worker = worker;
    this.#listen(listeners);
    worker.postMessage(request);
    listeners.get("start")?.();
  }

  #listen(listeners) {
    const began = performance.now();
    let count = 0;
    this.#worker.onerror = ({ message = "" }) => this.#end({ kind: "crash", message });
    this.#worker.onmessage = ({ data }) => {
      const message = readMessage(data);
      const seconds = (performance.now() - began) / 1000;
      count += 1;
      if (count > FREE_MESSAGES + MESSAGES_A_SECOND * seconds) {
        this.#end({ kind: "crash", message: "The program sent the page too many messages." });
      } else if (message.kind === "done" || message.kind === "crash") {
        this.#end(message);
      } else {
        listeners.get(message.kind)?.(message);
      }
    };
  }

  #end(ending) {
    if (this.#isOver) return;
    this.#isOver = true;
    this.#resolve(ending);
    if (!this.#worker) return;
    this.#worker.onmessage = null;
    this.#worker.terminate();
    warmUp();
  }
}
