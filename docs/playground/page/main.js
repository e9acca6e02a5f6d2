// The playground starts here. The address says what to show: #course, #program=..., or the program.
// The module "catalog" is data that build.py writes: the examples, the course and the downloads.

import { showCourse, startCourse } from "./course.js";
import { startDivider } from "./divider.js";
import { byId } from "./dom.js";
import { holdsProgram } from "./links.js";
import { openLink, runIfFirstExample, startProgram } from "./program.js";
import { warmUp } from "./python.js";

function followAddress() {
  const { hash } = location;
  const isCourse = hash === "#course";
  byId("program").hidden = isCourse;
  byId("course").hidden = !isCourse;
  byId("to-program").ariaCurrent = !isCourse;
  byId("to-course").ariaCurrent = isCourse;
  if (isCourse) showCourse();
  if (holdsProgram(hash)) {
    history.replaceState(null, "", "#code"); // so that a reload does not offer it again
    openLink(hash);
  }
}

byId("no-script").remove();
byId("to-install").onclick = () => byId("installing").showModal();
startProgram();
startDivider();
startCourse();
warmUp();
if (location.hash !== "#course" && !holdsProgram(location.hash)) runIfFirstExample();
followAddress();
addEventListener("hashchange", followAddress);
