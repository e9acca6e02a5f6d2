// The bar between the code and the stepper, which a pointer or the arrow keys can move.

import { byId } from "./dom.js";

const NARROWEST = 20; // percent of the page's width
const KEY_STEPS = { ArrowLeft: -5, ArrowRight: 5 };

const percentAt = (x) => (100 * x) / innerWidth;

export function startDivider() {
  const divider = byId("divider");
  const moveTo = (percent) => {
    divider.ariaValueNow = Math.round(Math.max(NARROWEST, Math.min(percent, 100 - NARROWEST)));
    byId("program").style.setProperty("--split", `${divider.ariaValueNow}%`);
  };
  divider.onpointerdown = (event) => {
    event.preventDefault(); // or dragging would select text
    divider.setPointerCapture(event.pointerId);
  };
  divider.onpointermove = (event) => {
    if (divider.hasPointerCapture(event.pointerId)) moveTo(percentAt(event.clientX));
  };
  divider.onkeydown = ({ key }) => {
    if (key in KEY_STEPS) moveTo(percentAt(divider.offsetLeft) + KEY_STEPS[key]);
  };
}
