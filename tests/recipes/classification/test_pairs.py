"""Pairs of texts, and heads with one score."""

import csv
import io
import itertools
import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from tests.repositories import SIZES, edited, word_pieces
from tinygrad_nlp.data import Corpus, Dataset, ReadOptions, Split, load_corpus, load_split
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes import language
from tinygrad_nlp.recipes.classification import Classifier, compare, train
from tinygrad_nlp.recipes.classification.fine_tuning import FineTuningTask
from tinygrad_nlp.recipes.model_file import read_model_file

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# Joined by a space, the two classes are the same texts. Only the border tells them apart.
ROWS = [
    row
    for thing in ("plot", "cast", "movie", "pace")
    for word in ("superb", "awful")
    for row in [(f"the {thing}", f"was {word}", "early"), (f"the {thing} was", word, "late")]
] * 6
FRAME = pd.DataFrame(ROWS, columns=["a", "b", "label"])
READ = ReadOptions(text_column="a", pair_column="b")
COLUMNS = ["--text-column", "a", "--pair-column", "b"]
QUICK = {"epochs": 8, "lr": 3e-3, "head_lr": 0.03, "batch_size": 8}
PAIRS = [
    ("the plot was superb", "the cast was awful"),
    ("the plot " * 40, "was awful"),
    ("the cast", "was superb " * 40),
    ("the plot " * 30, "was superb and " * 25),
    ("", "awful"),
    ("superb", ""),
]


@pytest.fixture(scope="module")
def pair_model(tiny_bert, tmp_path_factory):
    file = tmp_path_factory.mktemp("pairs") / "model"
    assert train(FRAME, read=READ, model=tiny_bert, out=file, **QUICK).test.accuracy == 1
    return file


@pytest.fixture
def hub_classifier(peer, pytorch, tiny_bert, tiny_llama, tmp_path):
    """Saves a random classifier, and returns its folder and transformers' scores for PAIRS."""

    def save(kind, labels, side="right"):
        library, folder = peer("transformers"), tmp_path / "theirs"
        if kind in ("bert", "distilbert"):
            named = library.BertTokenizer if kind == "bert" else library.DistilBertTokenizer
            tokenizer = named({piece: id for id, piece in enumerate(word_pieces())})
        else:
            pieces = json.loads((tiny_llama / "tokenizer.json").read_text())["model"]
            tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "<|endoftext|>", *pieces["vocab"]]
            named = library.RobertaTokenizer if kind == "roberta" else library.GPT2Tokenizer
            vocabulary = {token: id for id, token in enumerate(tokens)}
            tokenizer = named(vocabulary, list(map(tuple, pieces["merges"])))
        tokenizer.model_max_length = 31
        tokenizer.save_pretrained(folder)
        settings = json.loads((folder / "tokenizer_config.json").read_text())
        settings["truncation_side"] = tokenizer.truncation_side = side
        (folder / "tokenizer_config.json").write_text(json.dumps(settings))
        sizes = {name: SIZES[name] for name in ("hidden_size", "num_attention_heads")}
        sizes |= {"num_hidden_layers": 1, "vocab_size": len(tokenizer), "num_labels": labels}
        sizes |= {"bos_token_id": 5, "eos_token_id": 5} if kind == "gpt2" else {}
        pytorch.manual_seed(0)
        config = library.AutoConfig.for_model(kind, **sizes)
        model = library.AutoModelForSequenceClassification.from_config(config).eval()
        for weight in model.parameters():
            weight.data += 0.2 * pytorch.randn_like(weight)
        model.save_pretrained(folder)
        inputs = (
            tokenizer([a.strip()], [b.strip()], truncation=True, return_tensors="pt")
            for a, b in PAIRS
        )
        return folder, pytorch.cat([model(**each).logits for each in inputs]).detach()

    return save


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "gpt2"])
def test_pairs_get_the_probabilities_of_transformers(hub_classifier, kind, side, caplog):
    folder, expected = hub_classifier(kind, 3, side)
    found = Classifier.load(folder).predict(PAIRS)
    assert [each.text for each in found] == PAIRS
    shares = [list(each.probabilities.values()) for each in found]
    np.testing.assert_allclose(shares, expected.softmax(1), atol=1e-4)
    assert "Truncated 3 texts" in caplog.text


def test_a_head_with_one_score_gives_it(hub_classifier, cli, write, tmp_path):
    folder, expected = hub_classifier("bert", 1)
    Classifier.load(folder).save(file := tmp_path / "copy")
    assert read_model_file(file, None)[1]["format_version"] == 3
    for model in (folder, file):
        found = cli("predict", model, "--pairs", *itertools.chain(*PAIRS), "--json").json
        np.testing.assert_allclose([[each["score"]] for each in found], expected, atol=1e-4)
    shares = [[each["probabilities"]["LABEL_0"]] for each in found]
    np.testing.assert_allclose(shares, expected.sigmoid(), atol=1e-4)
    printed = cli("predict", folder, "--pairs", *PAIRS[0]).out.split("\t")
    assert float(printed[0]) == pytest.approx(expected[0].item(), abs=1e-3)
    rows = write("rows.csv", "a,b,label\n" + ",".join(PAIRS[0]) + ",1\n")
    cli("predict", folder, "--input", rows, *COLUMNS, "--output", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").score[0] == pytest.approx(expected[0].item(), abs=1e-4)
    assert "one score" in cli("evaluate", folder, rows, *COLUMNS).error
    assert "one score" in cli("explain", folder, "the plot").error
    joined = cli("predict", folder, "--input", rows, "--text-column", "a", "--text-column", "b")
    assert joined.err.count("name the second with --pair-column") == 1
    assert "use --pairs" in cli("predict", folder, *PAIRS[0]).err


def test_training_goes_on_under_the_head_of_a_hub_classifier(hub_classifier, tmp_path):
    folder, expected = hub_classifier("roberta", 2)
    Classifier.load(folder).save(tmp_path / "copy")
    rows = Split(PAIRS, ["0", "1"] * 3)
    still = {"epochs": 1, "lr": 1e-12, "head_lr": 1e-12, "out": tmp_path / "next"}
    train(Dataset("", rows, rows, None), model=tmp_path / "copy", **still)
    found = Classifier.load(tmp_path / "next").predict(PAIRS)
    shares = [[each.probabilities[label] for label in "01"] for each in found]
    np.testing.assert_allclose(shares, expected.softmax(1), atol=1e-4)


def test_several_scores_of_a_regression_are_refused(hub_classifier, tmp_path):
    folder = edited(hub_classifier("bert", 2)[0], tmp_path / "copy", problem_type="regression")
    with pytest.raises(InputError, match="regression with several outputs"):
        Classifier.load(folder)


def test_a_real_reranker(real_model, peer):
    pairs = [
        ("How many people live in Berlin?", f"{city} has 3.5 million people.") for city in "AB"
    ]
    pairs.append((pairs[0][0], "Berlin is large. " * 300))
    library = peer("transformers")
    tokenizer = library.AutoTokenizer.from_pretrained(real_model(RERANKER))
    inputs = tokenizer(pairs, padding=True, truncation=True, return_tensors="pt")
    theirs = library.AutoModelForSequenceClassification.from_pretrained(RERANKER)(**inputs).logits
    found = [[each.score] for each in Classifier.load(RERANKER).predict(pairs)]
    np.testing.assert_allclose(found, theirs.detach(), atol=1e-3)


def test_the_file_remembers_that_it_reads_pairs(pair_model, toy_model, cli, tmp_path):
    assert read_model_file(pair_model, None)[1]["format_version"] == 3
    single = read_model_file(toy_model, None)[1]
    assert (single["format_version"], "pair_column" in single["columns"]) == (2, False)
    FRAME.assign(label="late").to_csv(rows := tmp_path / "rows.csv", index=False)
    scored = cli("evaluate", pair_model, rows, "--json", "--mistakes", tmp_path / "wrong.csv")
    assert scored.json["accuracy"] == 0.5
    wrong = pd.read_csv(tmp_path / "wrong.csv")
    assert set(zip(wrong.text, wrong.pair)) == {row[:2] for row in ROWS if row[2] == "early"}
    found = Classifier.load(pair_model).predict(FRAME)
    assert [each.label for each in found] == list(FRAME.label)


def test_typed_pairs(pair_model, cli, monkeypatch, tmp_path):
    def piped(text, *options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return cli("predict", pair_model, "--pairs", *options)

    typed = cli("predict", pair_model, "--pairs", *ROWS[0][:2], *ROWS[1][:2])
    lines = [line.split("\t") for line in typed.out.splitlines()]
    assert [(first, second, label) for label, _, first, second in lines] == ROWS[:2]
    text = "".join(f"{first}\t{second}\n" for first, second, _ in ROWS[:2])
    assert piped(text).out == typed.out
    piped(text, "--output", tmp_path / "out.csv")
    table = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [tuple(row[:3]) for row in table] == [("text", "pair", "predicted_label"), *ROWS[:2]]
    assert "line 2: a pair is two texts" in piped("a\tb\nno tab\n").error
    assert "even number" in cli("predict", pair_model, "--pairs", "a", "b", "c").error
    assert "--pairs for typed" in cli("predict", pair_model, "a", "--pair-column", "b").error


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
def test_each_kind_of_table_with_empty_cells(suffix, pair_model, cli, tmp_path, caplog):
    rows = [ROWS[0], ("the plot", None, "late"), (None, "awful", "late"), ROWS[1]]
    frame, file = pd.DataFrame(rows, columns=FRAME.columns), tmp_path / f"rows.{suffix}"
    if suffix == "jsonl":  # here a record lacks the field
        file.write_text("".join(row.dropna().to_json() + "\n" for _, row in frame.iterrows()))
    else:
        getattr(frame, {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(file, index=False)
    assert load_split(file, None, READ).texts == [ROWS[0][:2], ROWS[1][:2]]
    assert "skipped 2 rows" in caplog.text
    done = cli("predict", pair_model, "--input", file, "--output", tmp_path / "out.csv")
    assert "2 rows with no text" in done.err
    assert list(pd.read_csv(tmp_path / "out.csv").predicted_label[::3]) == ["early", "late"]
    wrong = cli("evaluate", pair_model, file, "--pair-column", "c")
    assert "no pair column named 'c'" in wrong.error


def test_without_a_header_the_pair_column_is_not_guessed_to_be_the_text(write):
    file = write("rows.csv", "a b,c d e f,x\ng h,i j k l,x\n")
    split = load_split(file, None, ReadOptions(no_header=True, pair_column="2"))
    assert split == Split([("a b", "c d e f"), ("g h", "i j k l")], ["x", "x"])


def test_pairs_and_single_texts_do_not_mix(pair_model, toy_model, cli, write):
    rows = write("rows.csv", "text,b,label\nthe plot,was awful,late\n")
    assert "trained on pairs" in cli("predict", pair_model, "the plot", "was awful").error
    assert "no pair column" in cli("predict", pair_model, "--input", write("a.txt", "a\n")).error
    assert "cannot follow a pair" in cli("explain", pair_model, "the plot").error
    assert "trained on single" in cli("predict", toy_model, "--pairs", "a", "b").error
    assert "trained on single" in cli("evaluate", toy_model, rows, "--pair-column", "b").error
    assert "is the pair column" in cli("evaluate", pair_model, rows, "--text-column", "b").error
    pairs, singles = Split([["a", "b"]], ["late"]), Split(["a"], ["late"])
    for message, call in {
        "trained on pairs": lambda: Classifier.load(pair_model).evaluate(singles),
        "one kind at a time": lambda: Classifier.load(pair_model).predict(["a", ("b", "c")]),
        "all be pairs": lambda: Split(["a", ("b", "c")], ["x", "y"]),
        "another single texts": lambda: Dataset("mixed", pairs, singles, None),
        "a corpus has no pairs": lambda: load_corpus(rows, READ),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_what_cannot_read_pairs_says_so(tiny_bert, tiny_llama, cli, write, tmp_path):
    FRAME.to_csv(rows := tmp_path / "rows.csv", index=False)
    assert "repeat --text-column" in cli("train", rows, *COLUMNS).error
    both = f"{tiny_bert},cbow"
    assert "cbow reads single texts" in cli("compare", rows, *COLUMNS, "--models", both).error
    corpus = Corpus("easy", {"train": lambda: (f"{row[0]}\n" for row in ROWS)})
    language.train(corpus, model="lstm", dim=8, epochs=1, out=tmp_path / "own")
    assert "on single texts" in cli("train", rows, *COLUMNS, "--model", tmp_path / "own").error
    assert (
        "no marker between" in cli("train", rows, *COLUMNS, "--model", tiny_llama, "--freeze").err
    )
    for data in ("toy-reviews", write("barred.txt", "good ||| superb\n")):
        assert "no columns" in cli("train", data, "--pair-column", "b", "--model", tiny_bert).error


def test_joined_columns_keep_their_meaning_and_point_to_pairs(tiny_bert, caplog):
    read = ReadOptions(text_column=["a", "b"])
    train(FRAME, read=read, epochs=1)
    assert "--pair-column" not in caplog.text
    result = train(FRAME, read=read, model=tiny_bert, epochs=1)
    assert result.dataset.train.texts[0] == "the plot was superb"
    assert "--pair-column" in caplog.text


def test_training_goes_on_with_the_columns_of_the_file(pair_model):
    for read in (None, ReadOptions(pair_column="b")):
        result = train(FRAME, read=read, model=pair_model, epochs=1)
        assert result.dataset.train.has_pairs
        assert result.test.accuracy == 1


def test_a_data_set_on_the_hub_has_pairs(peer, monkeypatch):
    library = peer("datasets")
    splits = {"train": library.Dataset.from_pandas(FRAME)}
    monkeypatch.setattr(library, "load_dataset", lambda *_: splits)
    assert load_split("org/pairs", None, READ).texts == [row[:2] for row in ROWS]


def test_frozen_models_compare_on_pairs(tiny_bert, tmp_path):
    other = shutil.copytree(tiny_bert, tmp_path / "other")
    found = compare(FRAME, [tiny_bert, other], [1], read=READ, freeze=True, lr=0.03)
    assert [run.test_accuracy for run in found.runs] == [1, 1]


def test_a_run_on_pairs_resumes(pair_model, tiny_bert, tmp_path, monkeypatch):
    options = {"read": READ, "model": tiny_bert, "out": tmp_path / "model", **QUICK}
    steps, loss_of = itertools.count(), FineTuningTask._loss_in_pieces

    def interrupted(task, rows):
        if next(steps) == 25:
            raise KeyboardInterrupt
        return loss_of(task, rows)

    monkeypatch.setattr(FineTuningTask, "_loss_in_pieces", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(FRAME, **options)
    with pytest.raises(InputError, match="the data has changed"):
        train(FRAME, resume=True, **options | {"read": ReadOptions(text_column=["a", "b"])})
    for _ in ("from the checkpoint", "beside the finished file"):
        train(FRAME, resume=True, **options)
        assert (tmp_path / "model").read_bytes() == pair_model.read_bytes()
