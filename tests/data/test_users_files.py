"""Tables, archives and folders as people have them, and data frames."""

import bz2
import datetime
import io
import json
import pickle
import zipfile

import datasets
import pandas
import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from tinygrad_nlp.data import ReadOptions, Split, load_corpus, load_dataset, load_split
from tinygrad_nlp.errors import InputError

ROWS = "text,label\n" + "".join(f"{w} {n},{w}\n" for n in range(10) for w in ("good", "bad"))


def read(path, **options):
    split = load_split(path, None, ReadOptions(**options))
    return list(zip(split.texts, split.labels))


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(at, 0, row)
    return file.getvalue()


def archive(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("name", ["sms.tsv", "sms.csv", "SMSSpamCollection"])
def test_no_header_is_named_and_then_works(write, name):
    path = write(name, "ham\tsee you at 5, or 6\nspam\twin; win, win now\nham\tok then\n")
    with pytest.raises(InputError, match=r"found 'ham', 'see you at 5, or 6'.*--no-header"):
        read(path)
    assert read(path, no_header=True)[0] == ("see you at 5, or 6", "ham")
    assert read(path, no_header=True, text_column="1", label_column="2")[2] == ("ham", "ok then")


def test_text_columns_are_joined_in_the_order_given(write):
    path = write("a.csv", "Body,Subject,label\nit broke,Help,a\n,Thanks,b\n")
    assert read(path, text_column=["subject", "body"]) == [("Help it broke", "a"), ("Thanks", "b")]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", "__label__b __label__a x y\n__label__a z\n", {}),
        ("a.csv", '__label__a,__label__b,"x y"\n__label__a,z\n', {}),
        ("a.jsonl", '{"text": "x y", "labels": ["b", "a"]}\n{"text": "z", "labels": "a"}', {}),
        ("a.csv", "text,label\nx y,b; a\nz,a\n", {"multi_label": True}),
        ("a.tsv", "text\tlabel\nx y\ta,b,a\nz\ta\n", {"multi_label": True}),
        ("a.csv", "text,label\nx y,\"['a', 'b']\"\nz,['a']\n", {"multi_label": True}),
        ("a.csv", "text,a,b\nx y,1,TRUE\nz,1.0,\n", {"label_column": ["a", "b"]}),
    ],
)
def test_many_labels_however_they_are_written(write, name, content, options):
    assert read(write(name, content), **options) == [("x y", ("a", "b")), ("z", ("a",))]


def test_lists_of_numbered_classes_in_parquet(tmp_path):
    kinds = {"text": datasets.Value("string"), "labels": [datasets.ClassLabel(names=["a", "b"])]}
    columns = {"text": ["x", "y"], "labels": [[1, 0], []]}
    datasets.Dataset.from_dict(columns, datasets.Features(kinds)).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == [("x", ("a", "b")), ("y", ())]


def test_cells_that_may_list_labels_name_the_option(write, caplog):
    load_dataset(
        write(
            "a.csv",
            ROWS.replace("bad\n", "Food, drink\n").replace(",Food, drink", ',"Food, drink"'),
        )
    )
    assert "--multi-label" not in caplog.text
    load_dataset(write("a.csv", ROWS + "so so,good;bad\n"))
    assert "'good;bad' counts as a class of its own" in caplog.text


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.txt", "__label__a,so, good"),
        ("a.csv", "__label__a\tso, good"),
        ("a.csv", '__label__a;"so, good"'),
    ],
)
def test_fasttext_with_another_separator(write, name, line):
    assert read(write(name, line)) == [("so, good", "a")]


def test_a_whole_number_is_one_label_however_it_is_spelled(write, tmp_path):
    write("train.csv", ROWS.replace(",good", ",1").replace(",bad", ",01"))
    write("test.csv", "text,label\nx,1.0\ny,01\n")
    data = load_dataset(tmp_path)
    assert (data.labels, data.test.labels) == (["01", "1"], ["1", "01"])


def test_a_workbook_with_a_title_notes_numbers_and_dates(write):
    day = datetime.date(2024, 5, 1)
    rows = [["Survey"], [], [None, "Text", "Label"], [None, "NA", 1], [], [None, day, "007"]]
    path = write("a.xlsx", workbook(Notes=[["Read me"]], Data=rows, Empty=[]))
    assert read(path) == read(path, sheet="data") == [("NA", "1"), ("2024-05-01", "007")]


@pytest.mark.parametrize(
    ("sheets", "options", "message"),
    [
        ({"A": [["text", "label"]], "B": [["text", "label"]]}, {}, "'A', 'B' with --sheet"),
        ({"A": [["text"]]}, {"sheet": "B"}, "no sheet named 'B'.*'A'"),
        ({"A": []}, {}, "empty"),
        ({"A": {0: ["text"], 999_999: [None] * 99 + ["stray"]}}, {}, "CV1000000, over the limit"),
    ],
)
def test_a_workbook_that_cannot_be_read_says_why(write, sheets, options, message):
    with pytest.raises(InputError, match=message):
        read(write("a.xlsx", workbook(**sheets)), **options)


def test_a_workbook_is_held_to_a_size_before_it_is_unpacked(write, monkeypatch):
    monkeypatch.setattr("tinygrad_nlp.data.survey.MAX_BYTES", 20_000)
    with pytest.raises(InputError, match="limit of 20,000 bytes"):
        read(write("a.xlsx", workbook(A=[["x" * 30_000]])))


@pytest.mark.parametrize(
    "members",
    [
        {"reviews.csv": ROWS},
        {"export/reviews.csv": ROWS, "__MACOSX/export/._reviews.csv": "\0"},
        {"reviews.csv": ROWS, "README.txt": "About"},
        {"reviews.xlsx": workbook(A=[line.split(",") for line in ROWS.splitlines()])},
    ],
)
def test_an_archive_with_one_table(write, members):
    assert read(write("a.zip", archive(members))) == read(write("a.csv", ROWS))


def test_an_archive_is_read_as_a_folder(write):
    splits = write("s.zip", archive({"d/train.csv": ROWS, "d/test.csv": "text,label\nx,good"}))
    assert load_dataset(splits).test.texts == ["x"]
    assert read(write("c.zip", archive({"a/1.txt": "x", "b/1.txt": "y"}))) == [
        ("x", "a"),
        ("y", "b"),
    ]
    assert list(load_corpus(write("t.zip", archive({"book.txt": "Once\n"}))).documents()) == [
        "Once\n"
    ]


def test_several_members_are_listed_and_one_can_be_named(write):
    path = write("a.zip", archive({"one.csv": ROWS, "two.csv": "text,label\nx,y"}))
    for name in path, path / "three.csv":
        with pytest.raises(InputError, match=r"one.csv, two.csv. Name one, as in .*a.zip.one.csv"):
            read(name)
    assert read(path / "two.csv") == [("x", "y")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv.bz2", bz2.compress(ROWS.encode()), "bzip2"),
        ("a.csv", workbook(A=[["text"]]), "Rename it to end in .zip or .xlsx"),
        ("a.pkl", pickle.dumps(ROWS), "pickle"),
        ("a.zip", archive({"a.csv": ROWS})[:-30], "not a complete zip"),
        ("a.zip", archive({"a.csv": "text,label\n" + "x" * 2**24 + ",a"}), "line 2.*limit"),
        ("a.jsonl", '{"text": "x", "label": [0, 1, 0]}', "zeros and ones"),
    ],
    ids=range(6),
)
def test_the_wrong_kind_of_file_is_named(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(name, content))


@pytest.mark.parametrize(("others", "role"), [([], "validation"), (["dev"], "test")])
def test_eval_is_the_split_that_is_missing(write, tmp_path, others, role):
    for name in ["train", *others]:
        write(f"{name}.csv", ROWS)
    write("eval.csv", "text,label\nheld out,good\n")
    assert load_dataset(tmp_path).splits[role].texts == ["held out"]


def test_scoring_a_lone_train_split_is_pointed_out(write, tmp_path, caplog):
    write("train.csv", ROWS), write("holdout.csv", ROWS)
    load_split(tmp_path)
    assert "not read: holdout.csv" in caplog.text
    assert "only a train split" in caplog.text


CLASSES = datasets.Features(
    {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["no", "yes"])}
)
CARD = """---
dataset_info:
- config_name: default
  features:
  - {name: text, dtype: string}
  - {name: label, dtype: {class_label: {names: {'0': no, '1': yes}}}}
---
"""


def numbered(labels):
    texts = [f"row {n}" for n in range(len(labels))]
    return datasets.Dataset.from_dict({"text": texts, "label": labels}, CLASSES)


@pytest.mark.parametrize(
    "layout", ["default/{}/000{}.parquet", "{}-000{}.parquet", "save_to_disk", "card"]
)
def test_the_hubs_layouts(write, tmp_path, layout):
    splits = {"train": numbered([0, 1, -1, 1] * 10), "test": numbered([1, 0])}
    if layout == "save_to_disk":
        datasets.DatasetDict(splits).save_to_disk(tmp_path, num_shards={"train": 2, "test": 1})
    for name, split in splits.items():
        if layout == "card":
            write("README.md", CARD)
            write(f"default/{name}.json", json.dumps(split.to_list()))
        elif "{}" in layout:
            for shard in range(2):
                split.shard(2, shard).to_parquet(tmp_path / layout.format(name, shard))
    data = load_dataset(tmp_path)
    assert len(data.train) + len(data.validation) == 30
    assert data.test.labels == ["yes", "no"]


@pytest.mark.parametrize("has_names", [True, False])
def test_a_validation_split_with_hidden_labels_is_replaced(tmp_path, has_names):
    for name, labels in {"train": [0, 1] * 10, "validation": [-1] * 5, "test": [1]}.items():
        table = numbered(labels).data.table
        table = table if has_names else table.replace_schema_metadata()
        pyarrow.parquet.write_table(table, tmp_path / f"{name}.parquet")
    data = load_dataset(tmp_path)
    assert data.held_out
    assert sorted(data.validation.labels) == data.labels


def test_a_data_frame_with_gaps():
    texts = pandas.array(["a", pandas.NA, "c", "d"], "string")
    frame = pandas.DataFrame({0: [{}] * 4, "Review": texts, "label": [1, 0, None, 0]})
    assert load_split(frame) == Split(["a", "d"], ["1", "0"])
    assert load_split(numbered([1, 0]).select([1])) == Split(["row 1"], ["no"])
    with pytest.raises(InputError, match=r"a list. Give a path"):
        load_dataset([("a", 1)])


def test_a_record_may_lack_some_of_several_columns(write):
    path = write("a.jsonl", '{"body": "x", "a": 1}\n{"subject": "y", "body": "z", "b": 1}')
    columns = {"text_column": ["subject", "body"], "label_column": ["a", "b"]}
    assert read(path, **columns) == [("x", ("a",)), ("y z", ("b",))]
    with pytest.raises(InputError, match="'titel'"):
        read(path, text_column=["titel", "body"], label_column="a")


def test_what_train_settles_holds_for_the_other_splits(write, tmp_path):
    write(
        "train.tsv", "".join(f"{n}\ta long text\t{x}\n" for n, x in enumerate(["a, b;c", "d"] * 9))
    )
    write("dev.tsv", "1\ttext\ta, b\n"), write("test.tsv", "1\ta long text\n")
    data = load_dataset(tmp_path, ReadOptions(no_header=True, multi_label=True))
    assert (data.validation.labels, data.test) == ([("a, b",)], None)


def test_zeros_and_ones_in_a_cell_are_no_list_of_labels(write):
    with pytest.raises(InputError, match="zeros and ones"):
        read(write("a.csv", 'text,label\nx,"[0, 1]"\ny,"[1, 1]"\n'), multi_label=True)
