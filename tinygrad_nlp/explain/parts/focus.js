// Keeps the keyboard focus when a redraw replaces the element that has it.

const FOCUSABLE = "a, button, select, summary, [tabindex]";

// The focus goes to the element that took the old one's place, or else to the panel.
function keepingFocus(draw) {
  const old = document.activeElement;
  const region = old.closest("#panel, #boxes, #matches, nav");
  const like = (other) => other.tagName === old.tagName && other.id === old.id && other.textContent === old.textContent;
  const alike = () => [...(region?.querySelectorAll(FOCUSABLE) ?? [])].filter(like);
  const number = alike().indexOf(old);
  draw();
  if (old.isConnected && !old.disabled) return;
  const heir = old.disabled ? null : alike()[number];
  (heir ?? byId("side")).focus({ preventScroll: true });
}
