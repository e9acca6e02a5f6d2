import base64
import re
import sys

import pytest

from tinygrad_nlp.recipes.plots import new_figure
from tinygrad_nlp.support.display import MAX_ROWS, Table, as_text, displays, some


def showing(*report, figure=lambda _: None):
    class Shown:
        __repr__, _repr_html_ = displays(lambda _: list(report), figure)

    return Shown()


def numbered(count):
    return Table(["name", "number"], [[f"row{at}", at] for at in range(count)])


def test_words_go_left_and_numbers_right():
    shown = showing("Title", Table(["word", "count"], [["a", 1], ["longer", 20]]))
    assert repr(shown) == "Title\nword    count\na           1\nlonger     20"
    cells = '<td style="text-align:left">a</td><td style="text-align:right">1</td>'
    assert cells in shown._repr_html_()


@pytest.mark.parametrize("count", [0, MAX_ROWS, MAX_ROWS + 1, 5000])
def test_a_long_table_keeps_both_ends_and_counts_the_rest(count):
    shown = showing(numbered(count))
    for text in (repr(shown), shown._repr_html_()):
        kept = [int(at) for at in re.findall(r"row(\d+)", text)]
        if count <= MAX_ROWS:
            assert kept == list(range(count))
        else:
            assert (kept[0], kept[-1], len(kept)) == (0, count - 1, MAX_ROWS - 1)
            assert f"... {count - len(kept):,} more" in text


def test_a_command_prints_the_whole_report():
    text = as_text(["x" * 1000, numbered(100)])
    assert "x" * 1000 in text
    assert text.count("row") == 100


@pytest.mark.parametrize("letter", ["x", "\x1b"])
def test_long_lines_and_cells_are_cut(letter):
    long = letter * 100_000
    shown = showing(long, Table([long], [[long]]))
    assert len(repr(shown)) < 500
    assert repr(shown).count("...") == 3
    assert len(shown._repr_html_()) < 800


def test_text_is_neither_markup_nor_a_command_to_the_terminal():
    text = "<b>&\x1b[2J\r\n"
    report = [text, Table([text], [[text]])]
    shown = showing(*report)
    assert shown._repr_html_().count(r"&lt;b&gt;&amp;\x1b[2J\r\n") == 3
    assert repr(shown).splitlines() == [r"<b>&\x1b[2J\r\n"] * 3
    assert as_text(report).rstrip() == repr(shown)


def test_a_figure_is_shown_if_matplotlib_is_there(monkeypatch):
    shown = showing(numbered(2), figure=lambda _: new_figure(1, 1))
    image, data = re.search(r'<img [^>]*base64,(.*?)">', shown._repr_html_()).group(0, 1)
    assert base64.b64decode(data).startswith(b"\x89PNG")
    tables = shown._repr_html_().replace(image, "")
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert shown._repr_html_() == tables


def test_some_lists_the_first_few():
    assert some("ab", 2) == "'a', 'b'"
    assert some("abc", 2) == "'a', 'b', ..."
