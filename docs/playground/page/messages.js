// Reading a worker's message. A program can send anything, so nothing in it is taken on trust.

const TEXTS = ["kind", "stream", "text", "name", "message", "status", "output", "html"];

// Each of TEXTS is a string, perhaps an empty one. `line` is a line's number, or null.
export function readMessage(json) {
  const fields = parse(json);
  const texts = TEXTS.map((name) => [name, typeof fields[name] === "string" ? fields[name] : ""]);
  const line = Number.isInteger(fields.line) && fields.line > 0 ? fields.line : null;
  return { ...Object.fromEntries(texts), line };
}

function parse(json) {
  try {
    return JSON.parse(json) ?? {};
  } catch {
    return {};
  }
}
