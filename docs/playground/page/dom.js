// Small helpers for the page. Text goes in only as text, never as HTML.

export const byId = (id) => document.getElementById(id);

// Such as make("p", {className: "hint"}, "Some text").
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Hand the user a file, as a download.
export function offerFile(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Let a button open the browser's file chooser, and give `take` the chosen files.
export function onFilesChosen(button, input, take) {
  button.onclick = () => input.click();
  input.onchange = () => {
    const files = [...input.files];
    input.value = ""; // so that the same file can be chosen again
    take(files);
  };
}
