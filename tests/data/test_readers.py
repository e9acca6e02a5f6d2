"""Whatever is written in a format comes back the same, and anything else gets our own error."""

import csv
import gzip
import io
import json
import os
import unicodedata

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinygrad_nlp.data import ReadOptions, Split, load_corpus, load_dataset, load_split
from tinygrad_nlp.errors import InputError


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("text", "label"), *rows])
    return text.getvalue()


def records(rows):
    return [{"text": text, "label": label} for text, label in rows]


def parquet(rows):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records(rows)), file)
    return file.getvalue()


ANY_TEXT = {
    "comma.csv": table,
    "semicolon.csv": lambda rows: table(rows, ";"),
    "tab.tsv": lambda rows: table(rows, "\t"),
    "lines.jsonl": lambda rows: "".join(
        json.dumps(r, ensure_ascii=False) + "\n" for r in records(rows)
    ),
    "array.json": lambda rows: json.dumps(records(rows), indent=1),
    "table.parquet": parquet,
    "packed.csv.gz": lambda rows: gzip.compress(table(rows).encode()),
}
ONE_LINE = {
    "barred.txt": lambda rows: "".join(f"{label} ||| {text}\n" for text, label in rows),
    "fast.txt": lambda rows: "".join(f"__label__{label} {text}\n" for text, label in rows),
}


def clean_text(characters, without=""):
    letters = st.sampled_from(characters) | st.characters(
        codec="utf-8", exclude_characters="\0\r\ufeff" + without
    )
    normalised = st.text(letters, max_size=12).map(
        lambda t: unicodedata.normalize("NFC", t).strip()
    )
    return normalised.filter(bool)


def pairs(split):
    return list(zip(split.texts, split.labels))


@pytest.mark.parametrize("name", ANY_TEXT)
@given(
    rows=st.lists(st.tuples(clean_text(',;\t"\n\\ '), clean_text(',"01')), min_size=1, max_size=5)
)
def test_any_texts_and_labels_come_back(write, name, rows):
    assert pairs(load_split(write(name, ANY_TEXT[name](rows)))) == rows


@pytest.mark.parametrize("name", ONE_LINE)
@given(
    rows=st.lists(
        st.tuples(clean_text(',|"\t', "\n"), st.from_regex(r"[a-z0-9é-]+", fullmatch=True)),
        min_size=1,
    )
)
def test_any_one_line_texts_come_back(write, name, rows):
    assert pairs(load_split(write(name, ONE_LINE[name](rows)))) == rows


@given(texts=st.tuples(clean_text('"\n'), clean_text('"\n')))
def test_a_folder_for_each_class(write, tmp_path, texts):
    write("neg/1.txt", texts[0]), write("pos/1.txt", texts[1]), write("pos/.DS_Store", b"\0\xff")
    assert load_split(tmp_path) == Split(list(texts), ["neg", "pos"])


CLEAN = 'text,label\ncafé,a\n"two\nlines",b\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "\n,\n" + CLEAN.replace("a\n", "a\n\n,\n") + ",\n\n",
        CLEAN.replace("text,label", " Review , SENTIMENT "),
        'label,id,text,\n a ,1,café,\nb ,2,"two\nlines",\n',
        unicodedata.normalize("NFD", CLEAN),
        "My reviews, 2024\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_table_as_people_save_it(write, saved):
    path = write("мои данные/My Reviews.CSV", saved)
    assert pairs(load_split(path)) == [("café", "a"), ("two\nlines", "b")]


def test_words_that_look_empty_and_labels_that_look_alike(write):
    rows = [("NA", "01"), ("null", "1"), ("None", "1"), ("long " * 200_000 + "cell", "1")]
    assert pairs(load_split(write("a.csv", table(rows)))) == rows


@pytest.mark.parametrize("third", ['"so bad', '"so" bad', 'so bad"'])
def test_stray_quotes_in_a_tsv_lose_no_row(write, third):
    texts = ['"great fun', "fine", third, "poor"]
    path = write("a.tsv", "text\tlabel\n" + "".join(f"{text}\tx\n" for text in texts))
    assert load_split(path).texts == texts


def test_options_name_columns_and_encodings(write):
    path = write("a.csv", "Tweet;Mood\ncafé;a\n".encode("cp1252"))
    assert pairs(load_split(path, None, ReadOptions("tweet", "mood", "cp1252"))) == [("café", "a")]


@pytest.mark.parametrize("middle", ["dev", "valid", "validation"])
def test_split_files_are_found_by_name(write, tmp_path, middle):
    for name in ("train", middle, "test"):
        write(f"{name}.txt", f"a ||| {name} one\nb ||| {name} two\n")
    assert load_dataset(tmp_path).validation.texts[0] == f"{middle} one"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.jsonl", "\n\n", "empty"),
        ("a.csv", "text,label\n", "no row"),
        ("a.csv", "text,label\nok,a\ncafé,b\n".encode("cp1252"), "line 3.*--encoding"),
        ("a.csv", CLEAN.encode("utf-16"), "line 1.*--encoding"),
        ("a.csv", "tweet,label\nx,y\n", "found 'tweet', 'label'.*--text-column"),
        ("a.csv", "text,label\nyes, really,a\n", "line 2.*quotes"),
        ("a.csv", 'text,label\nok,a\n"open,a\nnext,b\n', "line 3.*quote"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": \n', "line 2.*broken JSON"),
        pytest.param("a.jsonl", '{"text": ' + "[" * 100_000, "limit of 100 levels", id="deep"),
        ("a.txt", "a ||| x\nno bars\n", "line 2"),
        ("a.txt", "a ||| x\n" * 9, "only one class"),
        ("a.txt", "a ||| x\nb ||| y\n", "too few rows"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "gzip"),
        ("a.parquet", "PAR1", "Parquet"),
        ("a.xlsx", "PK", "Save it as CSV"),
    ],
)
def test_an_error_names_the_file_and_the_cause(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load_dataset(write(name, content))


def test_a_record_past_the_limit_is_refused(write):
    with pytest.raises(InputError, match=r"line 2.*limit"):
        load_dataset(write("a.csv", "text,label\n" + "x" * 2**24 + ",a\n"))


FRAGMENTS = [
    *'\n\r\t,;"[]{}:\\ \0',
    "text",
    "label",
    "|||",
    "__label__",
    "null",
    "1e999",
    "\\ud800",
]
edits = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 6),
        st.binary(max_size=3) | st.sampled_from(FRAGMENTS).map(str.encode),
    ),
    min_size=1,
    max_size=6,
)


@pytest.mark.parametrize("name", [*ANY_TEXT, *ONE_LINE])
@given(edits=edits)
@settings(max_examples=settings().max_examples * 4)
@pytest.mark.slow
def test_a_damaged_file_gives_data_or_our_own_error(write, name, edits):
    path = write(name, (ANY_TEXT | ONE_LINE)[name]([("so, so", "a"), ('"é"', "b")]))
    content = bytearray(path.read_bytes())
    for place, removed, added in edits:
        start = int(place * len(content))
        content[start : start + removed] = added
    try:
        outcome = "".join(load_split(write(name, content)).texts).encode()
    except InputError as error:
        outcome = name in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("names", "read"),
    [
        (["emma.txt", "the-great-train-robbery.txt", "more/test notes.md"], {0, 1, 2}),
        (["rows.csv", "README.md", "LICENSE.txt"], {0}),
        (["ptb.train.txt", "ptb.test.txt"], {0}),
    ],
)
def test_which_files_of_a_folder_are_the_corpus(write, tmp_path, names, read):
    for number, name in enumerate(names):
        write(name, f"text\n{number}\n")
    assert {int(line) for line in load_corpus(tmp_path).documents() if line != "text\n"} == read


def test_prose_that_mentions_a_marker_is_still_prose(write):
    text = "|||||| A NOVEL ||||||\nIt had a __label__on it.\n\nThe end.\n"
    assert "".join(load_corpus(write("novel.txt", text)).documents()) == text


def test_a_class_may_be_called_train(write, tmp_path):
    write("plane/1.txt", "wings"), write("train/1.txt", "rails")
    assert load_split(tmp_path).labels == ["plane", "train"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes: use Linux or macOS")
def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="Save it as a file"):
        load_dataset(tmp_path / "pipe")
