// Runs a Python script in Pyodide, as a browser would: node tests/pyodide/python.mjs script.py [arguments]
// It sees NumPy, the checkout and the current folder, and it may use `await` at the top level.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { loadPyodide } from "../../build/browser/node_modules/pyodide/pyodide.mjs";

const root = fileURLToPath(new URL("../..", import.meta.url));
const browser = path.join(root, "build", "browser");
const argv = process.argv.slice(2);

globalThis.fetch = async (url) => {
  throw new Error(`everything must come from local files, but this asked for ${url}`);
};

const python = await loadPyodide();
const numpy = fs.readdirSync(browser).find((name) => name.startsWith("numpy-"));
await python.loadPackage(path.join(browser, numpy), { messageCallback() {} });
for (const [folder, place] of [[root, "/checkout"], [process.cwd(), "/current"]]) {
  python.FS.mkdir(place);
  python.FS.mount(python.FS.filesystems.NODEFS, { root: folder }, place);
}
python.FS.chdir("/current");
python.runPython(`import sys; sys.path[0] = "/checkout"; sys.argv = ${JSON.stringify(argv)}`);

try {
  await python.runPythonAsync(fs.readFileSync(argv[0], "utf8"), { filename: argv[0] });
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
