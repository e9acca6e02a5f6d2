// The view with the user's program: its editor, the examples, and links.

import { examples } from "catalog";
import { byId, make, offerFile } from "./dom.js";
import { Editor } from "./editor.js";
import { addedFiles, startFiles } from "./files.js";
import { linkTo, programIn } from "./links.js";
import { dismiss, mayReplace, notify } from "./notices.js";
import { Runner } from "./run.js";
import { SavedText } from "./saved.js";

const program = new SavedText("main.py", examples[0].code);
const editor = new Editor(byId("editor"), { label: "The program", onSubmit: run, onEdit: showExampleName });
editor.open(program);
const runner = new Runner(editor);

const exampleShown = () => examples.findIndex(({ code }) => code === program.text);
const download = () => offerFile(program.name, program.text);

export function startProgram() {
  byId("examples").append(...examples.map(({ title }, at) => make("option", { value: at }, title)));
  byId("examples").onchange = chooseExample;
  byId("run").onclick = run;
  byId("stop").onclick = () => runner.stop();
  byId("share").onclick = share;
  byId("copy-link").onclick = copyLink;
  byId("download-program").onclick = download;
  startFiles();
  showExampleName();
}

// No other program ever runs by itself.
export function runIfFirstExample() {
  if (exampleShown() === 0) run();
}

export async function openLink(hash) {
  const code = await programIn(hash).catch(() => null);
  if (code === null) {
    notify("link", "This link's program cannot be read. The link may be incomplete. Your own work was not changed.");
  } else if (await replaceProgram(code, "the program from this link")) {
    notify("link", "This program came from a link, and it has not run. Read it, and then press Run.");
  }
}

function run() {
  dismiss("link");
  runner.run({ ...addedFiles(), [program.name]: program.text }, byId("watch").checked);
}

async function chooseExample() {
  const { title, code } = examples[byId("examples").value];
  if (await replaceProgram(code, `the example “${title}”`)) dismiss("link");
  showExampleName();
}

async function replaceProgram(code, what) {
  const isOwnWork = exampleShown() < 0 && program.text.trim() && program.text !== code;
  if (isOwnWork && !(await mayReplace(`Replace your program with ${what}?`, download))) return false;
  runner.clear();
  program.replace(code);
  return true;
}

function showExampleName() {
  byId("examples").selectedIndex = exampleShown() + 1; // after "Your program"
}

function share() {
  try {
    byId("link").value = linkTo(program.text);
  } catch (error) {
    return notify("link", error.message);
  }
  byId("copied").textContent = "";
  byId("sharing").showModal();
  byId("link").select();
}

async function copyLink() {
  byId("link").select();
  try {
    await navigator.clipboard.writeText(byId("link").value);
    byId("copied").textContent = "Copied.";
  } catch {
    byId("copied").textContent = "Press Ctrl+C to copy it.";
  }
}
