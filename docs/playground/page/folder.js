// The course as the folder that `tinygrad-nlp exercises grade` takes: downloading and loading it.

import { strToU8, unzipSync, zipSync } from "fflate";
import { offerFile } from "./dom.js";
import { mayReplace, notify } from "./notices.js";
import { isBegun, parts } from "./tasks.js";

const LARGEST_CODE = 2 ** 20; // bytes, as in the grader
const LARGEST_ZIP = 100 * 2 ** 20;
// Hidden folders and installed packages. The package holds the solutions, under the same names.
const NOT_WORK = /(^|\/)(\.[^./][^/]*|__MACOSX|(site|dist)-packages|tinygrad_nlp)\//;

export function downloadFolder() {
  const files = parts.map(({ file, saved }) => [`course/${file}`, strToU8(saved.text)]);
  offerFile("course.zip", zipSync(Object.fromEntries(files)));
}

// Takes zips and .py files. It loads all of the course's files among them, or none.
export async function loadFolder(chosen) {
  let found;
  try {
    found = await read(chosen);
  } catch (error) {
    return notify("folder", `Nothing was loaded. ${error.message}`);
  }
  const { texts, others } = found;
  const changed = [...texts.keys()].filter((part) => texts.get(part) !== part.saved.text);
  const atRisk = changed.filter(isBegun).map((part) => part.file);
  if (atRisk.length && !(await mayReplace(`Replace your work in ${atRisk.join(", ")}?`, downloadFolder))) return;
  for (const part of changed) part.saved.replace(texts.get(part));
  const loaded = texts.size === 1 ? [...texts.keys()][0].file : `${texts.size} files`;
  const leftOut = others.length ? ` These files are not part of the course, and were skipped: ${others.slice(0, 5).join(", ")}.` : "";
  notify("folder", `Loaded ${loaded}. Press “Grade all” to update the marks.${leftOut}`);
}

async function read(chosen) {
  const texts = new Map();
  const others = [];
  for (const file of chosen) {
    for (const [path, bytes] of await contentsOf(file)) {
      const name = path.split(/[/\\]/).at(-1);
      const part = parts.find((each) => each.file === name);
      if (texts.has(part)) throw new Error(`There are two files named ${name}. Choose the one that you want.`);
      if (part) texts.set(part, decode(name, bytes));
      else others.push(name);
    }
  }
  if (!texts.size) throw new Error(`Choose course.zip, or files with the course's names, such as ${parts[0].file}.`);
  return { texts, others };
}

// Pairs of a path and its bytes.
async function contentsOf(file) {
  const isZip = /\.zip$/i.test(file.name);
  if (file.size > (isZip ? LARGEST_ZIP : LARGEST_CODE)) throw new Error(`${file.name} is too large.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (!isZip) return [[file.name, bytes]];
  let size = 0;
  const filter = ({ name, originalSize }) => {
    if (!name.endsWith(".py") || NOT_WORK.test(name)) return false;
    size += originalSize;
    if (originalSize > LARGEST_CODE || size > LARGEST_ZIP) throw new Error("too large");
    return true;
  };
  try {
    return Object.entries(unzipSync(bytes, { filter }));
  } catch {
    throw new Error(`${file.name} is damaged, is not a zip, or is too large.`);
  }
}

function decode(name, bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw new Error(`${name} is not UTF-8 text. Save it as UTF-8, and load it again.`);
  }
}
