// The state of the page. The URL stores all of it, so a link opens the same view:
//
//   #backward/m4/t17?sentence=1&head=2&open=0,3-5    a pass, a step, and perhaps a tensor
//   #summary/t17?head=2                              the summary, perhaps with a tensor in detail
//
// `open` lists the unfolded calls. What is left out is as on a page that was just opened.

const state = {
  view: "step", // or "summary", which summaryView() draws
  unit: null,
  isBackward: true,
  tensor: null,
  // For all maps, and changed by choose(). A dimension of unknown meaning is here as dim0, dim1...
  choice: { sentence: 0, head: 0 },
};

// A real link. Its place is {unit, isBackward} for a step, {tensor} for a tensor, or
// {view: "summary", tensor}. It may add a `sentence` and a `head`, or else the chosen ones stay.
function linkTo(place, ...content) {
  const element = make("a", { className: "link", href: addressOf(place), place }, ...content);
  element.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // for a new tab or window
    event.preventDefault();
    visit(place);
  };
  return element;
}

// Go there, in a way that the browser's Back undoes.
function visit(place) {
  const address = addressOf(place);
  if (address !== addressOf(state)) writeAddress("pushState", address);
  follow(address);
}

// A notebook's frame has no address of its own.
function writeAddress(method, address) {
  if (window === window.top) history[method](null, "", address);
}

// A tensor opens over the current step. From the summary, it opens over the step that is its own.
function addressOf({ view = "step", unit, isBackward = state.isBackward, tensor, sentence, head }) {
  unit ??= tensor && state.view === "summary" ? stepOf(tensor) : state.unit;
  const path = view === "summary" ? [view] : [isBackward ? "backward" : "forward", unit.key];
  const chosen = { ...state.choice, sentence: sentence ?? state.choice.sentence, head: head ?? state.choice.head };
  const settings = Object.entries(chosen).filter(([, index]) => index > 0);
  if (calls.some((call) => call.isOpen !== startsOpen(call))) settings.push(["open", openRanges()]);
  const query = settings.map((pair) => pair.join("=")).join("&");
  return `#${[...path, tensor?.key].filter(Boolean).join("/")}${query && "?"}${query}`;
}

// Such as "0,3-5".
function openRanges() {
  const ranges = [];
  calls.forEach((call, at) => {
    if (call.isOpen && calls[at - 1]?.isOpen) ranges.at(-1)[1] = at;
    else if (call.isOpen) ranges.push([at]);
  });
  return ranges.map((range) => range.join("-")).join(",");
}

function unfoldRanges(text) {
  const ranges = text?.split(",").map((range) => range.split("-").map(parseFloat));
  const wanted = (call, at) => ranges?.some(([from, to = from]) => from <= at && at <= to) ?? startsOpen(call);
  if (calls.every((call, at) => call.isOpen === wanted(call, at))) return;
  calls.forEach((call, at) => (call.isOpen = wanted(call, at)));
  refold();
}

// Show what an address says. A part that makes no sense on this page is passed over.
function follow(address) {
  const [path, query] = address.slice(1).split("?");
  const [first, ...keys] = path.split("/");
  const [unit, tensor] = [[...calls, ...ops].find((x) => x.key === keys[0]), items.find((x) => x.key === keys.at(-1))];
  const settings = new URLSearchParams(query);
  state.choice = { sentence: 0, head: 0 };
  for (const [name, index] of settings) {
    if (/^(sentence|head|dim\d+)$/.test(name) && /^\d{1,9}$/.test(index)) state.choice[name] = Number(index);
  }
  unfoldRanges(settings.get("open"));
  if (unit && first !== "summary") showStep(unit, first !== "forward", keys.length > 1 ? tensor : null);
  else if (hasSummary()) showSummary(first === "summary" ? tensor : null);
  else showStep(steps.at(firstBackward()).unit, true, null);
}

// Such as choose({head: 2}). Every map follows, and so does every link.
function choose(changes) {
  Object.assign(state.choice, changes);
  if (state.view === "summary") return show();
  keepingFocus(() => document.querySelectorAll(".heat").forEach((map) => map.redraw()));
  for (const link of document.querySelectorAll("a.link")) link.href = addressOf(link.place);
  writeAddress("replaceState", addressOf(state));
}
