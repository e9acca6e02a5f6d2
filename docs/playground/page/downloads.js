// Downloading Python's files, once for each visit.

import { downloads } from "catalog";

const TOTAL = downloads.reduce((sum, { size }) => sum + size, 0);

// Resolves to a Blob for each name. `onProgress` gets the bytes so far, and all that there are.
export async function downloadPython(onProgress) {
  if (location.protocol === "file:") {
    throw new Error("This page was opened as a file, so the browser cannot load Python. Serve this folder with a web server, as `make serve` does.");
  }
  const failure = new AbortController();
  let bytes = 0;
  const count = (chunk, stream) => {
    bytes += chunk.length;
    if (!failure.signal.aborted) onProgress(bytes, TOTAL);
    stream.enqueue(chunk);
  };
  try {
    return Object.fromEntries(await Promise.all(downloads.map((file) => download(file, count, failure.signal))));
  } catch (error) {
    failure.abort();
    throw error;
  }
}

async function download({ name, path }, count, signal) {
  const response = await fetch(path, { signal }).catch(() => {
    throw new Error(`The server could not be reached for ${name}. Check your connection.`);
  });
  if (!response.ok) throw new Error(`The server answered ${response.status} for ${path}.`);
  const counted = response.body.pipeThrough(new TransformStream({ transform: count }));
  const unpacked = counted.pipeThrough(new DecompressionStream("gzip"));
  const bytes = await new Response(unpacked).arrayBuffer().catch(() => {
    throw new Error(`The download of ${name} was interrupted, or the file is damaged.`);
  });
  const type = { js: "text/javascript", wasm: "application/wasm" }[name.split(".").at(-1)];
  return [name, new Blob([bytes], { type })];
}
