// Search: modules, tensors and ops by their names, and the words of the text.

const MOST_MATCHES = 40;

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  const textOf = (thing) => `${thing.name} ${thing.rule?.name ?? (thing.ops ? thing.kind : "")}`.trim();
  const things = [...calls, ...items.filter((item) => item.kind !== "number")];
  const found = wanted ? things.filter((thing) => textOf(thing).toLowerCase().includes(wanted)) : [];
  const placeOf = (thing) => (thing.parent ? { unit: thing } : { unit: stepOf(thing), tensor: thing });
  const links = found.slice(0, MOST_MATCHES).map((x) => linkTo(placeOf(x), textOf(x)));
  const rest = found.length > MOST_MATCHES ? `and ${found.length - MOST_MATCHES} more` : "";
  byId("matches").replaceChildren(...links, wanted && !found.length ? "Nothing has that name." : rest);
}

byId("search").oninput = search;
byId("search").onkeydown = (event) => {
  if (event.key === "Enter") byId("matches").firstElementChild?.click();
};
