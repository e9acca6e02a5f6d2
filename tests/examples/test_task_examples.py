"""Tagging, translation, question answering and prompting."""

import json
import re

import pytest

SQUAD = "distilbert/distilbert-base-cased-distilled-squad"
SPLITS = "train", "valid", "test"


def figure(pattern, out):
    return float(re.search(pattern.replace("#", r"([\d.]+)"), out)[1])


def test_the_tagger_learns_and_only_whole_entities_count(run_here, capsys):
    entities = run_here("tag_entities.py")["entities"]
    assert figure("test entity F1 #%", capsys.readouterr().out) > 95
    for tags, expected in {
        "B-A I-A B-A O I-A I-B": [(0, 2, "A"), (2, 3, "A"), (4, 5, "A"), (5, 6, "B")],
        "B-A E-A I-A S-A S-A": [(0, 2, "A"), (2, 3, "A"), (3, 4, "A"), (4, 5, "A")],
    }.items():
        assert entities([("word", tag) for tag in tags.split()]) == expected


def test_a_pretrained_tagger_reads_files_as_windows_saves_them(
    run_here, tiny_bert, tmp_path, capsys
):
    sentences = "zorkmid NN O\r\nplot NN B-X\r\n\r\ncast\tB-Y\r\nqqq O\r\nplot B-X\r\n\r\n" * 100
    for split in SPLITS:
        text = "-DOCSTART- -X- O\r\n\r\n" + sentences
        (tmp_path / f"{split}.txt").write_bytes(text.encode("utf-8-sig"))
    run_here("tag_entities.py", "--data", ".", "--model", tiny_bert, "--lr", 0.01, "--epochs", 6)
    assert capsys.readouterr().out.endswith("test entity F1 100.00%\n")
    (tmp_path / "valid.txt").write_text("plot O\ncast\n")
    with pytest.raises(SystemExit, match=r"valid\.txt, line 2"):
        run_here("tag_entities.py", "--data", ".")


@pytest.mark.slow
def test_the_translator_learns_and_draws(run_here, tmp_path, capsys):
    run_here("translate.py", "--epochs", 4)
    out = capsys.readouterr().out
    assert min(figure("greedy search: #", out), figure("beam of 5: #", out)) > 90
    assert (tmp_path / "attention.png").exists()


def test_translations_must_line_up(run_here, tmp_path):
    with pytest.raises(SystemExit, match=r"cannot read train\.de"):
        run_here("translate.py", "--data", ".")
    (tmp_path / "train.de").write_text("eins\nzwei\n")
    (tmp_path / "train.en").write_text("one\n")
    with pytest.raises(SystemExit, match=r"2 lines, but train\.en has 1"):
        run_here("translate.py", "--data", ".")


@pytest.mark.slow
def test_a_tiny_model_learns_to_answer(run_here, tmp_path, capsys):
    run_here("answer_questions.py")
    assert figure("exact match #%", capsys.readouterr().out) > 90
    (tmp_path / "q.jsonl").write_text('{"question": "Who?"}\n')
    with pytest.raises(SystemExit, match="question and context"):
        run_here("answer_questions.py", "--data", "q.jsonl")


def test_the_spans_are_those_of_transformers(example, real_model, peer, pytorch, write):
    library, fact = peer("transformers"), "The Müller café was opened by Ada Quill in 1931. "
    filler = "The river runs past the old mill, and the road follows it. "
    passages = [
        filler * before + fact + filler * after for before, after in [(0, 0), (25, 40), (70, 1)]
    ]
    questions = "Who opened the café?", "When did the café open?"
    rows = [{"question": q, "context": passage} for passage in passages for q in questions]
    file = write("q.jsonl", "\n".join(map(json.dumps, rows)))
    options = "--data", file, "--model", real_model(SQUAD), "--json"
    ours = example("answer_questions.py", *options).json
    assert [each["answer"] for each in ours] == ["Ada Quill", "1931"] * 3

    tokenizer = library.AutoTokenizer.from_pretrained(SQUAD)
    model = library.AutoModelForQuestionAnswering.from_pretrained(SQUAD).eval()
    cut = {"truncation": "only_second", "max_length": 384, "stride": 128}
    for row, found in zip(rows, ours, strict=True):
        pairs, spans = tokenizer(*row.values(), return_overflowing_tokens=True, **cut), []
        for pair in pairs.encodings:
            with pytorch.no_grad():
                output = model(pytorch.tensor([pair.ids]))
            inside = [at for at, text in enumerate(pair.sequence_ids) if text == 1]
            starts, ends = (
                dict(zip(inside, logits[0, [0, *inside]].softmax(0)[1:].tolist()))
                for logits in (output.start_logits, output.end_logits)
            )
            spans += [
                (starts[a] * ends[b], pair.offsets[a][0], pair.offsets[b][1])
                for a in inside
                for b in range(a, min(a + 30, inside[-1] + 1))
            ]
        expected = pytest.approx(max(spans), abs=1e-3)
        assert (found["score"], found["start"], found["end"]) == expected


@pytest.mark.slow
def test_prompting_is_set_beside_cbow_and_fine_tuning(run_here):
    results = run_here("classify_by_prompting.py", "--shots", 0, 1)["results"]
    assert 0.6 < results["CBOW"] < results["prompting with 0 examples"] < results["fine-tuning"]
