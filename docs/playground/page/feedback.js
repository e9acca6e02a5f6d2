// What the grader said about a task, with its hint set apart.

import { byId, make } from "./dom.js";

const VERDICTS = {
  "to do": "To do. Replace each “raise NotImplementedError” with your answer, and press Grade.",
  edited: "Edited. Press Grade to check it.",
  failed: "Not yet right.",
  passed: "It passes.",
};

export function drawFeedback(task) {
  const { status, lastMark } = task;
  // While the student mends an answer, they still need to read what was wrong with it.
  const isRelevant = lastMark?.status === status || (status === "edited" && lastMark?.status === "failed");
  const lines = isRelevant && lastMark.output ? lastMark.output.split("\n") : [];
  const isHint = (line) => line.startsWith("Hint: ");
  const hints = lines.filter(isHint).map((line) => line.replace("Hint: ", ""));
  showVerdict(status, VERDICTS[status]);
  byId("task-name").textContent = task.name;
  byId("explanation").textContent = lines.filter((line) => !isHint(line)).join("\n");
  byId("hints").replaceChildren(...hints.map((hint) => make("p", {}, make("strong", {}, "Hint"), " ", hint)));
}

export function showVerdict(status, text) {
  byId("verdict").dataset.status = status;
  // A screen reader would read out each change, even to the same text.
  if (byId("verdict").textContent !== text) byId("verdict").textContent = text;
}
