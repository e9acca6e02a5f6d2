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

const editor = new Editor(byId("course-editor"), { label: "The course's file", onSubmit: gradeCurrent, onEdit: followEdit });
let current = tasks.find((task) => task.name === recall("task")) ?? tasks[0];
let openPart = null;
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
  const { line, blankLine } = task.definition();
  // A new part opens at its top, which has what all its tasks need.
  const isNewPart = task.part !== openPart && task === task.part.tasks[0] && !isBegun(task.part);
  openPart = task.part;
  editor.open(task.part.saved);
  editor.goTo(blankLine);
  editor.reveal(isNewPart ? 1 : line, "start");
  byId("course-file").textContent = task.part.file;
  unfold(task.part);
  makeCurrent(task);
}

// A student who scrolls on to another task, and types there, means that one to be graded.
function followEdit(line) {
  makeCurrent(openPart.tasks.find((task) => task.hasLine(line)) ?? current);
}

function makeCurrent(task) {
  current = task;
  remember("task", task.name);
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
  const waiting = [...wanted];
  const mark = (message) => {
    if (message.name !== waiting[0]?.name) return;
    const task = waiting.shift();
    task.setMark(message, files[task.part.file]);
    draw();
  };
  const own = new Job({ kind: "grade", files, tasks: wanted.map(({ name }) => name) }, { mark });
  job = own;
  draw();
  const { kind, message } = await own.ended;
  if (job !== own) return;
  job = null;
  draw();
  if (kind === "crash" && waiting.length) notify("grading", `The grading stopped at ${waiting[0].name}. ${message.slice(-300)}`);
}
