// The view with the course. The student edits a part's whole file, so the code that is given is at
// hand, and the grader's line numbers are the editor's.

import { byId, onFilesChosen } from "./dom.js";
import { Editor } from "./editor.js";
import { drawFeedback, showVerdict } from "./feedback.js";
import { downloadFolder, loadFolder } from "./folder.js";
import { dismiss, notify } from "./notices.js";
import { Job } from "./python.js";
import { recall, remember } from "./saved.js";
import { drawTaskList, startTaskList, unfold } from "./task_list.js";
import { courseFiles, isBegun, parts, tasks } from "./tasks.js";

const editor = new Editor(byId("course-editor"), { label: "The course's file", onSubmit: gradeCurrent, onEdit: draw });
let current = tasks.find((task) => task.name === recall("task")) ?? tasks[0];
let job = null;

export function startCourse() {
  startTaskList(choose);
  byId("grade").onclick = gradeCurrent;
  byId("grade-all").onclick = gradeAll;
  byId("stop-grading").onclick = () => job?.stop();
  byId("next-task").onclick = () => {
    choose(tasks[tasks.indexOf(current) + 1]);
    editor.focus();
  };
  byId("download-course").onclick = downloadFolder;
  onFilesChosen(byId("load-course"), byId("course-chooser"), async (files) => {
    await loadFolder(files);
    showCourse();
  });
}

export function showCourse() {
  choose(current);
}

function choose(task) {
  current = task;
  remember("task", task.name);
  const { line, blankLine } = task.definition();
  // A part opens with what all its tasks need to know.
  const isNewPart = task === task.part.tasks[0] && !isBegun(task.part);
  editor.open(task.part.saved);
  editor.goTo(blankLine);
  editor.reveal(isNewPart ? 1 : line, "start");
  byId("course-file").textContent = task.part.file;
  unfold(task.part);
  draw();
}

function draw() {
  drawTaskList(current);
  drawFeedback(current);
  if (job) showVerdict("busy", "Grading…");
  if (!job && document.activeElement === byId("stop-grading")) byId("grade").focus();
  byId("stop-grading").disabled = !job;
  byId("next-task").hidden = Boolean(job) || current.status !== "passed" || current === tasks.at(-1);
}

function gradeCurrent() {
  grade([current]);
}

// In a file that is still as it was handed out, every task is to do.
function gradeAll() {
  dismiss("folder");
  grade(parts.filter((part) => isBegun(part) || part === current.part).flatMap((part) => part.tasks));
}

async function grade(wanted) {
  job?.stop();
  dismiss("grading");
  const files = courseFiles();
  const mark = (message) => {
    const task = wanted.find(({ name }) => name === message.name);
    task?.setMark(message, files[task.part.file]);
    draw();
  };
  const own = new Job({ kind: "grade", files, tasks: wanted.map(({ name }) => name) }, { mark });
  job = own;
  draw();
  const { kind, message } = await own.ended;
  if (job !== own) return;
  job = null;
  draw();
  if (kind === "crash") notify("grading", `The grading stopped early. ${String(message).slice(-300)}`);
}
