// The code editor: CodeMirror, set up for Python, over a SavedText.

import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import { EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

const setMarks = StateEffect.define();

// The lines that have an error or a finding. The marks move with the text.
const markedLines = StateField.define({
  create: () => Decoration.none,
  update: (marks, { effects, changes }) => effects.find((effect) => effect.is(setMarks))?.value ?? marks.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

// Tab indents only once the user has typed or clicked, so a keyboard can pass through the editor.
const tabPassesThrough = EditorView.domEventObservers({
  focus: (_, view) => view.setTabFocusMode(60_000),
  click: (_, view) => view.setTabFocusMode(false),
});

export class Editor {
  #view;
  #extensions;
  #states = new Map(); // each text keeps its own cursor and undo history
  #saved;

  // Ctrl+Enter calls `onSubmit`. After each edit, `onEdit` gets the line of the cursor.
  constructor(parent, { label, onSubmit, onEdit }) {
    const submit = () => {
      onSubmit();
      return true;
    };
    const onUpdate = ({ docChanged, state }) => {
      if (!docChanged) return;
      this.#saved.edit(state.doc.toString());
      onEdit(state.doc.lineAt(state.selection.main.head).number);
    };
    this.#view = new EditorView({ parent });
    this.#extensions = [
      python(),
      indentUnit.of("    "),
      indentOnInput(),
      syntaxHighlighting(classHighlighter),
      lineNumbers(),
      EditorView.lineWrapping,
      highlightActiveLineGutter(),
      highlightSpecialChars(),
      bracketMatching(),
      closeBrackets(),
      history(),
      markedLines,
      tabPassesThrough,
      keymap.of([{ key: "Mod-Enter", run: submit }, indentWithTab]),
      keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap, ...searchKeymap]),
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.updateListener.of(onUpdate),
    ];
  }

  open(saved) {
    if (saved === this.#saved) return;
    this.#states.set(this.#saved, this.#view.state);
    this.#saved = saved;
    this.#view.setState(this.#states.get(saved) ?? EditorState.create({ doc: saved.text, extensions: this.#extensions }));
    saved.onReplace = () => this.#catchUp();
    this.#catchUp();
  }

  // Put the cursor where a line's code begins.
  goTo(line) {
    const { from, text } = this.#line(line);
    this.#view.dispatch({ selection: { anchor: from + text.length - text.trimStart().length } });
    this.reveal(line);
  }

  // Scroll until a line is at the view's "center" or "start". The cursor stays.
  reveal(line, y = "center") {
    this.#view.dispatch({ effects: EditorView.scrollIntoView(this.#line(line).from, { y }) });
  }

  focus() {
    this.#view.focus();
  }

  // Each mark is {line, kind}, and style.css has a colour for its kind.
  mark(marks) {
    const ranges = marks.map(({ line, kind }) => Decoration.line({ class: `line-${kind}` }).range(this.#line(line).from));
    this.#view.dispatch({ effects: setMarks.of(Decoration.set(ranges, true)) });
  }

  #line(number) {
    const { doc } = this.#view.state;
    return doc.line(Math.max(1, Math.min(number, doc.lines)));
  }

  // As an edit, so that Undo brings the old text back.
  #catchUp() {
    const { doc } = this.#view.state;
    if (doc.toString() === this.#saved.text) return;
    const changes = { from: 0, to: doc.length, insert: this.#saved.text };
    this.#view.dispatch({ changes, selection: { anchor: 0 }, scrollIntoView: true });
  }
}
