"""Lists in a cell, headers, numbers as labels, and the cells of tables that are written."""

import csv
import gc
import io
import json
import zipfile

import numpy as np
import pandas
import pyarrow
import pyarrow.parquet
import pytest

from tinygrad_nlp.data import ReadOptions, load_dataset, load_split
from tinygrad_nlp.data.readers import read_rows
from tinygrad_nlp.data.rows import Need
from tinygrad_nlp.data.writing import Table, write_table
from tinygrad_nlp.errors import InputError


def with_labels(labels):
    rows = [(f"text {n}", label) for n, label in enumerate(labels)]
    csv.writer(text := io.StringIO()).writerows([("text", "label"), *rows])
    return text.getvalue()


def labels_in(write, *cells):
    path = write("a.csv", with_labels([*cells, "other"]))
    return load_split(path, None, ReadOptions(multi_label=True)).labels[:-1]


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("[credit card, loan]", ["credit card", "loan"]),
        ("[credit card]", ["credit card"]),
        ("[credit card; loan]", ["credit card", "loan"]),
        ("(credit card, loan)", ["credit card", "loan"]),
        ("[men's wear, women's wear]", ["men's wear", "women's wear"]),
        ("[C#, F# (old)]", ["C#", "F# (old)"]),
        ("[“a b”, “c”]", ["a b", "c"]),
        ('{a,"b, c"}', ["a", "b, c"]),
        ("['a, b', c]", ["a, b", "c"]),
        (r'["caf\u00e9", "\ud83d\ude00", "a\/b"]', ["a/b", "café", "😀"]),
        (r'["cafe\u0301", " a ", "", null]', ["a", "café"]),
        (r"['caf\xe9', 'it\'s', 'a\d']", ["a\\d", "café", "it's"]),
        ("['a' 'b c'\n 'd' nan]", ["a", "b c", "d"]),
        ("[np.str_('a'), np.int64(2), None]", ["2", "a"]),
        ("array(['a', 'b'], dtype=object)", ["a", "b"]),
        ("[ 2 10]", ["2", "10"]),
        ("[1.10, 2]", ["1.10", "2"]),
        ("[01, 02]", ["01", "02"]),
        ("(2, 3)", ["2", "3"]),
        ("('a',)", ["a"]),
        ("{'a', 'b'}", ["a", "b"]),
        ("[a];[b]", ["[a]", "[b]"]),
        ("(none)", ["(none)"]),
        *((empty, []) for empty in ["[]", "[ ]", "()", "{}", "set()"]),
    ],
)
def test_a_list_in_a_cell(write, cell, labels):
    assert labels_in(write, cell) == [tuple(labels)]


@pytest.mark.parametrize("kind", [list, tuple, set, np.array, json.dumps])
def test_lists_as_pandas_writes_them(tmp_path, kind):
    labels = sorted(["it's", 'say "no"', "a, b", "back\\slash", "é]", "long " * 20 + "one"])
    pandas.DataFrame({"text": ["x"], "label": [kind(labels)]}).to_csv(tmp_path / "a.csv")
    split = load_split(tmp_path / "a.csv", None, ReadOptions(multi_label=True))
    assert split.labels == [tuple(labels)]


def test_a_sign_inside_a_list_is_not_the_files_separator(write):
    assert labels_in(write, "['a;b']", "c,d") == [("a;b",), ("c", "d")]


@pytest.mark.parametrize(
    "cell",
    ["['a', 'b'", "[a, b", "['a, b]", '[["a"], ["b"]]', '{"a": 1}', "['a' ... 'z']", "[" * 999],
    ids=range(7),
)
def test_a_broken_list_is_refused_only_where_lists_are_read(write, cell):
    with pytest.raises(InputError, match=r"line 3: cannot read .* as a list"):
        labels_in(write, "a", cell)
    assert cell in load_dataset(write("a.csv", with_labels(["a", cell] * 5))).labels


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("name", ["id\n(number)", "\nid", "a\r\n\r\nb", "the\ntext\nid"])
@pytest.mark.parametrize("title", ["", '"Survey\n'])
def test_a_line_break_in_a_header(write, separator, name, title):
    rows = [[name, "text", "b\nc", "label"], [1, "so good", 2, "yes"]]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    split = load_split(write("a.csv", title + text.getvalue()))
    assert (split.texts, split.labels) == (["so good"], ["yes"])
    assert split.places == [f"line {(title + text.getvalue()).count(chr(10))}"]


def test_a_name_with_a_line_break_is_chosen_with_a_space(write):
    path = write("a.csv", '"Your\nanswer",label\nx,y\n')
    assert load_split(path, None, ReadOptions(text_column="your answer")).texts == ["x"]


@pytest.mark.parametrize(
    ("labels", "warns"),
    [
        ([n / 4 for n in range(52)], True),
        ([f"{n},25" for n in range(52)] + ["n/a"], True),
        ([n / 2 for n in range(11)], False),
        ([float(n) for n in range(77)], False),
    ],
)
def test_quantities_as_labels_are_pointed_out(write, caplog, labels, warns):
    load_dataset(write("a.csv", with_labels(labels * 3)))
    assert ("does no regression" in caplog.text) == warns
    assert "--multi-label" not in caplog.text


def test_an_archive_is_not_listed_again_for_each_folder(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as packed:
        for n in range(100):
            packed.writestr(f"data/class {n}/1.txt", f"text {n}")
    made, make = [], zipfile.Path.__init__
    monkeypatch.setattr(zipfile.Path, "__init__", lambda *args: made.append(make(*args)))
    assert len(set(load_split(tmp_path / "a.zip").labels)) == 100
    assert len(made) < 30 * 100


@pytest.mark.parametrize(
    ("cell", "warns"),
    [(cell, True) for cell in ["+1+1", "-2+3", "@A1", "=A1", "\t=1+1", "=\n1", "-A1"]]
    + [(cell, False) for cell in ["-1", "+2.5", -1e-07, "-3,5%", "-", "a=b", ""]],
)
def test_what_a_spreadsheet_takes_for_a_formula(tmp_path, caplog, cell, warns):
    write_table(tmp_path / "a.csv", Table(["text"], [[cell]]))
    assert ("formula" in caplog.text) == warns


def test_a_cells_limit_counts_an_emoji_twice(tmp_path):
    write_table(tmp_path / "a.xlsx", Table(["text", "label"], [["😀" * 16_383, "a"]]))
    with pytest.raises(InputError, match=r"row 2: .*emoji counts as two"):
        write_table(tmp_path / "a.xlsx", Table(["text"], [["😀" * 16_384]]))
    assert load_split(tmp_path / "a.xlsx").texts == ["😀" * 16_383]


def test_repeated_names_in_json_lines(tmp_path):
    write_table(tmp_path / "a.jsonl", Table(["a", "a", "a_2", "a"], [[1, 2, 3, 4]]))
    assert json.loads((tmp_path / "a.jsonl").read_text()) == {"a": 1, "a_3": 2, "a_2": 3, "a_4": 4}


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("step", ["_store_workbook", "add_worksheet"])
def test_a_full_disk_under_a_workbook(write, monkeypatch, step):
    def fail(*args):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(f"xlsxwriter.Workbook.{step}", fail)
    path = write("a.xlsx", "earlier")
    with pytest.raises(InputError, match=r"No space left on device.*TMPDIR"):
        write_table(path, Table(["text"], [["x"]]))
    gc.collect()
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("took", pyarrow.array([10**15], pyarrow.duration("s")), "'took' holds a duration"),
        ("day", pyarrow.array([10**9], pyarrow.date32()), "'day' holds a date"),
        ("id", pyarrow.array([1]), "several columns are named 'id'"),
    ],
)
def test_a_parquet_column_that_cannot_be_copied(tmp_path, name, column, message):
    table = pyarrow.table([["x"], [1], column], names=["text", "id", name])
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    with pytest.raises(InputError, match=message):
        list(read_rows(tmp_path / "a.parquet", ReadOptions(), Need.CELLS))
