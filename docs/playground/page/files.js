// The user's own text files, which a program can open by name. They last until the page is closed.

import { byId, make, onFilesChosen } from "./dom.js";
import { dismiss, notify } from "./notices.js";

const LARGEST_MB = 20;
const files = new Map();

export const addedFiles = () => Object.fromEntries(files);

export function startFiles() {
  onFilesChosen(byId("add-file"), byId("file-chooser"), async (chosen) => {
    dismiss("file");
    for (const file of chosen) {
      await add(file).catch((error) => notify("file", `${file.name} was not added. ${error.message}`));
    }
    drawFiles();
  });
}

async function add(file) {
  if (file.name === "main.py") throw new Error("That is the name of the program. Paste it into the editor, or rename it.");
  if (file.size > LARGEST_MB * 1e6) throw new Error(`It is larger than ${LARGEST_MB} MB.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (bytes.includes(0)) throw new Error("It is not plain text. Save it as UTF-8 text.");
  files.set(file.name, bytes);
}

function drawFiles() {
  const chips = [...files.keys()].map((name) => {
    const onclick = () => {
      files.delete(name);
      drawFiles();
      byId("add-file").focus();
    };
    const remove = make("button", { onclick, ariaLabel: `Remove ${name}` }, "×");
    return make("li", { title: `Read it with open(${JSON.stringify(name)})` }, make("span", {}, name), remove);
  });
  byId("files").replaceChildren(...chips);
}
