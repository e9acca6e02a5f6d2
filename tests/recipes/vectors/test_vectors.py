import pickle
import random
import zipfile

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_nlp as torch
from tinygrad_nlp.data import load_corpus
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import SkipGram
from tinygrad_nlp.recipes.vectors import WordVectors, evaluate_analogies, evaluate_similarity, train
from tinygrad_nlp.recipes.vectors.by_hand import set_gradients

NAMES = ["v.txt", "v.bin", "v.TXT.gz", "v.bin.gz"]
TOPICS = [["cat", "dog", "cow", "hen"], ["red", "blue", "green", "pink"]]


@pytest.fixture
def royal(tmp_path):
    (tmp_path / "royal.txt").write_text(
        "man 1 0 0\nwoman 1 1 0\nKing 1 0 1\nqueen 1 1 1\n$x^ -1 0 0\n"
    )
    return tmp_path / "royal.txt"


def test_words_that_keep_company_become_neighbours(tmp_path):
    rng = random.Random(0)
    lines = [" ".join(rng.choices(TOPICS[row % 2], k=4)) + " ." for row in range(3000)]
    (tmp_path / "corpus.txt").write_text("\n".join(lines))
    first, again = (train(tmp_path / "corpus.txt", dim=8, subsample=0, epochs=2) for _ in range(2))
    for word, *others in TOPICS:
        assert {near.word for near in first.vectors.similar(word, 3)} == set(others)
    assert "." not in first.vectors
    np.testing.assert_array_equal(first.vectors.table, again.vectors.table)


@given(st.integers(0, 2**32), st.sampled_from([0.1, 1, 100]))
def test_the_written_out_gradient_is_that_of_autograd(seed, scale):
    rng, model = np.random.default_rng(seed), SkipGram(9, 4).double()
    for table in model.parameters():
        table.data = torch.tensor(scale * rng.standard_normal((9, 4)))
    batch = rng.integers(9, size=(3, 5)), rng.integers(9, size=(3, 2)), rng.random((3, 5, 7))
    loss = model.run_loss(*map(torch.tensor, batch))
    set_gradients(model, *batch)
    for table, expected in zip(model.parameters(), torch.autograd.grad(loss, model.parameters())):
        np.testing.assert_allclose(table.grad.to_dense(), expected.to_dense(), atol=1e-12)


@pytest.mark.parametrize(
    "text", ["a " * 50_000, "a b\n" * 20_000, "one two"], ids=["same", "pairs", "tiny"]
)
@pytest.mark.parametrize("subsample", [0, 1e-3])
def test_a_tiny_or_repetitive_corpus_is_stable(tmp_path, text, subsample):
    (tmp_path / "corpus.txt").write_text(text)
    result = train(tmp_path / "corpus.txt", min_count=1, subsample=subsample, epochs=2)
    assert np.abs(result.vectors.table).max() < 5
    assert result.losses[-1] < 4.2  # what guessing costs


def test_a_corpus_is_lines_rows_or_a_folder_of_texts(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf one\r\n\r\ntwo")
    (tmp_path / "b.txt").write_text("three\n")
    (tmp_path / "c.csv").write_text('id,text\n1,"four\nfive"\n')
    assert list(load_corpus(tmp_path).documents()) == [" one\n", "\n", "two\n", "three\n"]
    assert list(load_corpus(tmp_path / "c.csv").documents()) == ["four\nfive\n"]


@pytest.mark.parametrize("name", NAMES)
@given(
    entries=st.dictionaries(
        st.text(st.characters(codec="utf-8", exclude_characters=" \t\n\r\v\f\0"), min_size=1),
        st.tuples(*[st.floats(width=32, allow_nan=False, allow_infinity=False)] * 2),
        min_size=1,
    )
)
def test_any_vectors_come_back(tmp_path, name, entries):
    WordVectors(list(entries), list(entries.values())).save(tmp_path / name)
    loaded = WordVectors.load(tmp_path / name)
    assert dict(zip(loaded.words, map(tuple, loaded.table.tolist()))) == entries


@pytest.mark.parametrize("word", ["new york", " the", ""])
def test_a_word_with_a_space_is_refused_by_name(tmp_path, word):
    with pytest.raises(InputError, match=repr(word)):
        WordVectors([word], [[1]]).save(tmp_path / "v.txt")
    assert list(tmp_path.iterdir()) == []


def test_glove_as_it_is_saved(tmp_path):
    (tmp_path / "g.txt").write_bytes(b"\xef\xbb\xbf1 1 2 \r\n\r\n. . . 3 4\r\nb\t5\t6")
    loaded = WordVectors.load(tmp_path / "g.txt")
    assert (loaded.words, loaded["b"].tolist()) == (["1", ". . .", "b"], [5, 6])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\nb 1\n", "line 2"),
        ("a 1 2\nb 1 2 3\n", "line 2"),
        ("2 2\na 1 2\nb 1 x\n", "line 3"),
        ("a 1 2\nb 1 nan\n", "line 2"),
        ("3 2\na 1 2\n", "promises 3"),
        ("", "no vectors"),
    ],
)
def test_a_malformed_file_names_its_line(tmp_path, content, message):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        WordVectors.load(tmp_path / "v.txt")


@pytest.mark.parametrize("name", NAMES[:2])
@given(start=st.integers(0, 30), removed=st.integers(0, 30), added=st.binary(max_size=4))
def test_a_damaged_file_gives_vectors_or_our_own_error(tmp_path, name, start, removed, added):
    WordVectors(["a", "é"], [[1, 2], [3, 4.5]]).save(tmp_path / name)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[:start] + added + content[start + removed :])
    try:
        outcome = np.isfinite(WordVectors.load(tmp_path / name).table).all()
    except InputError as error:
        outcome = name in str(error)
    assert outcome


@pytest.mark.parametrize("binary", [False, True])
def test_files_go_to_and_from_gensim(peer, tmp_path, binary):
    ours, path = WordVectors(["a", "é"], [[0.1, 2], [3, -4]]), tmp_path / NAMES[binary]
    ours.save(path)
    theirs = peer("gensim.models").KeyedVectors.load_word2vec_format(path, binary=binary)
    theirs.save_word2vec_format(path, binary=binary)
    assert WordVectors.load(path).words == theirs.index_to_key == ours.words
    np.testing.assert_array_equal(WordVectors.load(path).table, ours.table)


def test_scores_agree_with_gensim(peer, real_data, tmp_path):
    files = real_data("word_eval")
    ours = train(real_data("ptb"), epochs=1, dim=32, out=tmp_path / "v.bin").vectors
    theirs = peer("gensim.models").KeyedVectors.load_word2vec_format(
        tmp_path / "v.bin", binary=True
    )
    _, sections = theirs.evaluate_word_analogies(files / "questions-words.txt", restrict_vocab=3000)
    solved = evaluate_analogies(ours, files / "questions-words.txt", restrict=3000)
    assert solved.correct > 0
    assert [(s.correct, s.answered) for s in [*solved.sections.values(), solved]] == [
        (len(s["correct"]), len(s["correct"] + s["incorrect"])) for s in sections
    ]
    for name in ("wordsim353.tsv", "simlex999.txt"):
        _, spearman, unknown = theirs.evaluate_word_pairs(files / name)
        score = evaluate_similarity(ours, files / name)
        assert score.spearman == pytest.approx(spearman.statistic, abs=1e-3)
        assert 100 * score.skipped / (score.skipped + score.pairs) == pytest.approx(unknown)


def test_the_query_commands(cli, royal, tmp_path):
    assert (
        cli("vectors", "analogy", royal, "man", "king", "woman", "--json").json[0]["word"]
        == "queen"
    )
    nearest = cli("vectors", "similar", royal, "MAN", "--top", 1, "--json").json
    assert nearest == [{"word": "woman", "similarity": pytest.approx(0.5**0.5)}]
    assert "Did you mean queen?" in cli("vectors", "similar", royal, "quen").error
    assert len(cli("vectors", "plot", royal, "--out", tmp_path / "map.png", "--json").json) == 5


def test_the_evaluate_command_counts_what_it_skips(cli, royal, tmp_path):
    (tmp_path / "a").write_text(": royal\nman king woman queen\n: other\nman boy woman girl\n")
    (tmp_path / "s").write_text("one;two;score\nman;woman;9,5\nman;queen;2\nman;boy;8\n")
    command = (
        "vectors",
        "evaluate",
        royal,
        "--analogies",
        tmp_path / "a",
        "--similarity",
        tmp_path / "s",
    )
    found = cli(*command, "--json").json
    assert (found["analogies"]["accuracy"], found["analogies"]["skipped"]) == (1, 1)
    assert found["analogies"]["sections"]["other"]["accuracy"] is None
    assert found["similarity"][0]["spearman"] == pytest.approx(1)
    assert "100.00%" in cli(*command).out
    (tmp_path / "a").write_text("man king woman\n")
    assert "line 1" in cli(*command).error


def test_the_train_command_needs_no_corpus(cli, tmp_path):
    found = cli(
        "vectors", "train", "--epochs", 2, "--dim", 16, "--out", tmp_path / "v.txt", "--json"
    ).json
    assert found["losses"][1] < found["losses"][0]
    assert WordVectors.load(tmp_path / "v.txt").table.shape == (found["vocab_size"], 16)


@pytest.mark.parametrize("loss", ["negative", "softmax"])
def test_the_example_learns_and_prints_neighbours(example, loss):
    lines = example("skipgram.py", "--loss", loss, "--epochs", 2).out.splitlines()
    first, second = (float(line.split()[3]) for line in lines[1:3])
    assert second < first
    assert lines[3].startswith("near integer: ")


def test_vectors_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("1d.txt", "a 1\n"), archive.writestr("2d.txt", "b 1 2\n")
    with pytest.raises(InputError, match=r"1d.txt, 2d.txt. Name one"):
        WordVectors.load(tmp_path / "glove.zip")
    assert WordVectors.load(tmp_path / "glove.zip" / "2d.txt").words == ["b"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cc.en.bin", b"\xba\x16\x4f\x2f\x0c\0\0\0", "a fastText model"),
        ("words.kv", pickle.dumps({}), "gensim's .kv"),
        ("lm.safetensors", safetensors.numpy.save({"a": np.ones(1)}), "this is a model"),
        # Its first two bytes, which are the length of its header, are also those of a pickle.
        ("lm.safetensors", b'\x80\x05\0\0\0\0\0\0{"a"', "this is a model"),
        ("cut.txt", b"a 0.123456 0.234567\nb 0.345678 0.4", "cut inside its last number"),
    ],
)
def test_what_is_no_whole_vector_file_is_named(write, name, content, message):
    with pytest.raises(InputError, match=message):
        WordVectors.load(write(name, content))
