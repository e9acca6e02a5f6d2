// What a program prints. Only the end is kept, so an endless loop cannot fill the page.

import { byId, make } from "./dom.js";

const MOST_CHARACTERS = 100_000;
const MOST_LINES = 2000;
const REDRAW_MS = 60;

let pieces = []; // each is {stream, text}
let isCut = false;
let timer = null;

export function clearOutput() {
  pieces = [];
  isCut = false;
  drawOutput();
}

export function print({ stream, text }) {
  if (pieces.at(-1)?.stream === stream) pieces.at(-1).text += text;
  else pieces.push({ stream, text });
  timer ??= setTimeout(drawOutput, REDRAW_MS);
}

export function drawOutput() {
  clearTimeout(timer);
  timer = null;
  keepTheEnd();
  const box = byId("output");
  const isAtTheEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 30;
  const note = isCut ? [make("span", { className: "stderr" }, "(Earlier output is left out.)\n")] : [];
  const spans = pieces.map(({ stream, text }) => make("span", { className: stream === "stderr" ? "stderr" : "" }, text));
  box.replaceChildren(...note, ...spans);
  if (isAtTheEnd) box.scrollTop = box.scrollHeight;
}

function keepTheEnd() {
  const kept = [];
  let characters = MOST_CHARACTERS;
  let lines = MOST_LINES;
  for (const { stream, text } of pieces.toReversed()) {
    const hasRoom = characters > 0 && lines > 0;
    const end = hasRoom ? text.slice(-characters).split(/\r\n?|\n/).slice(-lines - 1) : [];
    const shown = end.join("\n");
    isCut ||= shown.length < text.replaceAll("\r\n", "\n").length;
    if (!hasRoom) break;
    kept.push({ stream, text: shown });
    characters -= shown.length;
    lines -= end.length - 1;
  }
  pieces = kept.reverse();
}
