"""A table in gives the same table out, with labels."""

import csv
import datetime
import io
import json
import re
import zipfile

import pandas
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.classification import Classifier, predict_file, tables, train

ADDED = ["predicted_label", "probability"]
AWKWARD = ["=1+1", "007", " spaced ", "", "two\r\nlines", '"', "NA", "<r>x</r>", "_x0041_", "é"]


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def cells(path):
    if path.suffix == ".xlsx":
        return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            records = [json.loads(line) for line in file]
            return [list(records[0]), *(list(record.values()) for record in records)]
        return list(csv.reader(file, "excel-tab" if path.suffix == ".tsv" else "excel"))


@pytest.fixture(scope="module")
def classifier(toy_model):
    return Classifier.load(toy_model)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".xlsx"])
def test_every_row_and_cell_stays_as_it_was(cli, toy_model, write, tmp_path, suffix):
    rows = [["Id", "text"], ["1", "the cast was awful"], ["Id", "text"], *([a, a] for a in AWKWARD)]
    out = tmp_path / f"out{suffix}"
    done = cli("predict", toy_model, "--input", write("in.csv", as_csv(rows)), "--output", out)
    assert [row[:2] for row in cells(out)] == rows
    assert (cells(out)[0][2:], cells(out)[1][2]) == (ADDED, "negative")
    assert 0.5 < float(cells(out)[1][3]) <= 1
    assert "1 row with no text" in done.err
    assert ("formula" in done.err) == (suffix in (".csv", ".tsv"))
    if suffix == ".xlsx":
        assert b"<f>" not in zipfile.ZipFile(out).read("xl/worksheets/sheet1.xml")


@given(rows=st.lists(st.tuples(*[st.text(',;\t"\r\n =aé', max_size=5)] * 2), min_size=1))
def test_any_cells_come_back(classifier, write, tmp_path, rows):
    predict_file(classifier, write("in.csv", as_csv([("text", "x"), *rows])), tmp_path / "out.csv")
    assert [tuple(row[:2]) for row in cells(tmp_path / "out.csv")[1:]] == rows


def test_json_records_keep_their_own_fields_and_digits(classifier, write, tmp_path):
    lines = ['{"id": 12345678901234567890, "text": "a"', '{"x": [1.10, null], "probability": true']
    source = write("in.jsonl", "".join(line + "}\n" for line in lines))
    predict_file(classifier, source, tmp_path / "out.jsonl")
    for line, written in zip(lines, (tmp_path / "out.jsonl").read_text().splitlines(), strict=True):
        assert written.startswith(line + ', "predicted_label"')
    predict_file(classifier, source, tmp_path / "out.xlsx")
    header, first, _ = cells(tmp_path / "out.xlsx")
    assert header == ["id", "text", "x", "probability", "predicted_label", "probability_2"]
    assert first[0] == "12345678901234567890"


def test_a_workbook_keeps_its_numbers_and_dates(classifier, tmp_path):
    row = ["superb", 7, 0.5, True, datetime.datetime(2024, 5, 1, 9, 30), "007"]
    with xlsxwriter.Workbook(tmp_path / "in.xlsx", {"default_date_format": "d/m/yy h:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", *"abcde"]), sheet.write_row(1, 0, row)
    predict_file(classifier, tmp_path / "in.xlsx", tmp_path / "out.xlsx")
    assert cells(tmp_path / "out.xlsx")[1][:6] == row


@pytest.mark.parametrize(
    ("name", "content"), [("in.txt", "a, b\n\nc\n"), ("in.csv", 'text\n"a, b"\n\nc\n')]
)
def test_an_empty_line_among_single_texts_is_a_row(classifier, write, tmp_path, name, content):
    predict_file(classifier, write(name, content), tmp_path / "out.csv")
    assert [row[0] for row in cells(tmp_path / "out.csv")] == ["text", "a, b", "", "c"]


def test_the_columns_of_training_are_remembered(cli, write, tmp_path):
    rows = [[f"note {n}", word, word] for n in range(10) for word in ("good", "bad")]
    data, model = write("a.csv", as_csv([["Subject", "Body", "Mood"], *rows])), tmp_path / "m"
    columns = "--text-column", "subject", "--text-column", "body", "--label-column", "mood"
    assert cli("train", data, *columns, "--out", model).status == 0
    new = write("new.csv", "body,text,subject\nbad,good,hi\n")
    assert re.fullmatch(r"bad\t.*\thi bad\n", cli("predict", model, "--input", new).out)
    assert cli("evaluate", model, data, "--json").json["accuracy"] == 1
    usual = write("usual.csv", "text,label\ngood,good\n")
    assert cli("evaluate", model, usual, "--json").json["accuracy"] == 1
    frame = pandas.DataFrame({"Body": ["good", None], "Subject": ["hi", None]})
    assert [each.text for each in Classifier.load(model).predict(frame)] == ["hi good", ""]


def test_rows_are_written_as_they_are_read(classifier, write, tmp_path, monkeypatch):
    def first_row_only(path, table):
        next(iter(table.rows))

    monkeypatch.setattr(tables, "write_table", first_row_only)
    source = write("in.csv", "text\n" + "fine\n" * 1000 + '"broken')
    assert predict_file(classifier, source, tmp_path / "out.csv") == 1


def test_a_fault_loses_nothing(cli, toy_model, write):
    source, out = write("in.csv", "text\n" + "x" * 40_000), write("out.xlsx", "earlier")
    assert "32,767" in cli("predict", toy_model, "--input", source, "--output", out).error
    assert out.read_text() == "earlier"
    assert (
        "replace the input"
        in cli("predict", toy_model, "--input", source, "--output", source).error
    )
    assert ".jsonl" in cli("predict", toy_model, "--input", source, "--output", "a.pdf").error
    assert "replace the data" in cli("evaluate", toy_model, source, "--mistakes", source).error
    assert "--input" in cli("predict", toy_model, source).error


def test_mistakes_are_listed_with_the_most_confident_first(cli, toy_model, write, tmp_path):
    data = write(
        "a.csv",
        "text,label\nzork,so-so\nthe cast was awful,negative\nthe cast was awful !,positive\n",
    )
    done = cli("evaluate", toy_model, data, "--mistakes", tmp_path / "wrong.jsonl")
    _, *rows = cells(tmp_path / "wrong.jsonl")
    assert [row[0] for row in rows] == ["line 4", "line 2"]
    assert rows[0][1:4] == ["the cast was awful !", "positive", "negative"]
    assert re.search(r"most common mistakes:\n.*\npositive +negative +1\n", done.out)


def test_frames_and_series_from_python(classifier):
    frame = pandas.DataFrame({"text": ["good", "bad"] * 10, "label": [1, 0] * 10})
    trained = train(frame).classifier
    assert trained.evaluate(frame.astype({"label": float}).astype(str)).accuracy == 1
    found = trained.predict(pandas.Series(["bad", float("nan"), 7]))
    assert ([each.text for each in found], found[0].label) == (["bad", "", "7"], "0")
    with pytest.raises(InputError, match="found 'tweet'"):
        trained.predict(pandas.DataFrame({"tweet": ["good"]}))


def test_no_row_is_taken_for_the_header_and_no_column_dropped(cli, toy_model, write, tmp_path):
    command = "predict", toy_model, "--output", tmp_path / "out.csv", "--input"
    assert "--text-column" in cli(*command, write("a.csv", "id,body\n1,x\n2,review\n3,y\n")).error
    cli(*command, write("b.csv", 'a,"b, c",\nd,"e, f",\n'), "--no-header")
    assert [row[:3] for row in cells(tmp_path / "out.csv")] == [
        ["a", "b, c", ""],
        ["d", "e, f", ""],
    ]
    cli(*command, write("c.csv", 'id,text\n1, "a, b"\n'))
    assert cells(tmp_path / "out.csv")[1][:2] == ["1", "a, b"]


def test_true_is_one_label_in_every_format(write):
    frame = pandas.DataFrame({"text": ["good", "bad"] * 10, "label": [True, False] * 10})
    assert train(frame).classifier.evaluate(write("a.csv", frame.to_csv())).accuracy == 1
