// A worker starts Python from the files that the page has downloaded, and then does one job.
// It gets two messages: those files, and the job. It answers in JSON: "ready", the messages of
// bridge.py and printer.js, and at last "done" or "crash".

import { unzipSync } from "fflate";
import { loadPyodide } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import { Printer } from "./printer.js";

const TOO_DEEP = "The calls went deeper than a browser allows. Does a function or a module call itself without end?";

const send = (message) => postMessage(JSON.stringify(message));
let python;

onmessage = async ({ data }) => {
  try {
    if (python) doJob(data);
    else await start(data);
  } catch (error) {
    const reason = String(error.message ?? error);
    send({ kind: "crash", message: /call stack|too much recursion/.test(reason) ? TOO_DEEP : reason });
  }
};

async function start(downloads) {
  // Pyodide fetches its files by name. They are all here, so no run needs the network.
  const networkFetch = fetch;
  globalThis.fetch = async (address) => new Response(downloads[String(address).split("/").at(-1)]);
  const packages = unzipSync(new Uint8Array(await downloads["packages.zip"].arrayBuffer()));
  python = await loadPyodide({
    indexURL: `${location.origin}/`,
    createPyodideModule,
    env: { PYTHONHASHSEED: "0" }, // as in the command line's grader
    fsInit: (FS, { sitePackages }) => writeFiles(FS, sitePackages, packages),
  });
  globalThis.fetch = networkFetch;
  python.pyimport("bridge");
  send({ kind: "ready" });
}

function doJob({ files, ...job }) {
  const printer = new Printer(send);
  python.setStdin({ stdin: () => null });
  python.setStdout(printer.writerOf("stdout"));
  python.setStderr(printer.writerOf("stderr"));
  writeFiles(python.FS, python.FS.cwd(), files);
  try {
    python.pyimport("bridge").do(JSON.stringify(job), (json) => postMessage(json));
  } finally {
    printer.flush();
  }
  send({ kind: "done" });
}

function writeFiles(FS, folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = `${folder}/${name}`;
    FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    FS.writeFile(path, content);
  }
}
