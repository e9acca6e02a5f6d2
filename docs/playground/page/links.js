// A link that holds a program, compressed, after its "#". A browser sends that part to no server.

import { gzipSync, strToU8 } from "fflate";

const START = "#program=";
const LONGEST_PROGRAM = 200_000; // bytes

export const holdsProgram = (hash) => hash.startsWith(START);

export function linkTo(code) {
  const bytes = strToU8(code);
  if (bytes.length > LONGEST_PROGRAM) throw new Error("This program is too long for a link. Download it, and share the file.");
  const packed = Array.from(gzipSync(bytes, { mtime: 0 }), (byte) => String.fromCharCode(byte)).join("");
  const letters = btoa(packed).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return new URL(START + letters, location.href).href;
}

// It throws if the link is cut short or changed, which gzip's checksum shows.
export async function programIn(hash) {
  const packed = atob(hash.slice(START.length).replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = Uint8Array.from(packed, (letter) => letter.charCodeAt(0));
  let size = 0;
  const limit = (chunk, stream) => {
    size += chunk.length;
    if (size > LONGEST_PROGRAM) throw new Error("too long");
    stream.enqueue(chunk);
  };
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(unpacked.pipeThrough(new TransformStream({ transform: limit }))).text();
}
