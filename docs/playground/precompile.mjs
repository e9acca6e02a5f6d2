// Runs precompile.py in Pyodide, since bytecode suits only the version of Python that wrote it.
//
//   node precompile.mjs PYODIDE STANDARD_LIBRARY PACKAGES

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

// Node would print the line that threw, and all of Pyodide is on one line.
process.on("uncaughtException", ({ message }) => {
  console.error(message);
  process.exit(1);
});

const [pyodide, standard, packages] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(`${pyodide}/pyodide.mjs`));
const python = await loadPyodide();
const { FS } = python;

FS.mkdir("/standard");
FS.mount(FS.filesystems.NODEFS, { root: standard }, "/standard");
FS.mount(FS.filesystems.NODEFS, { root: packages }, python.runPython("import site; site.getsitepackages()[0]"));
python.runPython(readFileSync(new URL("precompile.py", import.meta.url), "utf8"));
