"""Parts 6 to 9: the solutions against oracles, the checks against answers, and the GPT's run."""

import re

import numpy as np
import pytest

from tinygrad_nlp import exercises
from tinygrad_nlp.exercises.checks import gpt, text, training, transformer
from tinygrad_nlp.exercises.course import part6_text, part7_transformer, part8_training, part9_gpt
from tinygrad_nlp.exercises.course.part2_engine import Tensor, apply
from tinygrad_nlp.exercises.marking import Trial, answer_key, explain, outcome
from tinygrad_nlp.exercises.syllabus import Syllabus

TASKS = [*text.TASKS, *transformer.TASKS, *training.TASKS, *gpt.TASKS]

RIGHT = {
    "merge_pair": """
        out = []
        for id in ids:
            if out and (out[-1], id) == pair:
                out[-1] = new_id
            else:
                out.append(id)
        return out
    """,
    "apply_bpe": """
        ids = list(bytes(word, "utf-8"))
        while ranks := [merges.index(pair) for pair in zip(ids, ids[1:]) if pair in merges]:
            ids = merge_pair(ids, merges[min(ranks)], 256 + min(ranks))
        return ids
    """,
    "multi_head_attention": """
        pieces = [chunk(x @ w, heads) for w in (w_query, w_key, w_value)]
        allowed = np.arange(x.shape[1])[:, None] >= np.arange(x.shape[1])
        rows = np.split(np.arange(x.shape[2]), heads)
        return sum(attention(q, k, v, allowed) @ w_out[r] for q, k, v, r in zip(*pieces, rows))
    """,
    "BinaryCrossEntropy.forward": "return np.mean(np.logaddexp(0, scores) - scores * self.targets)",
    "top_p": """
        kept = np.zeros_like(probabilities)
        for id in sorted(range(len(kept)), key=lambda id: -probabilities[id]):
            if kept.sum() < p:
                kept[id] = probabilities[id]
        return kept / kept.sum()
    """,
    "sample": """
        if not temperature:
            return np.argmax(scores)
        chances = top_p(Softmax().forward(scores / temperature), p)
        return np.argmax(np.log(chances) + rng.gumbel(size=len(scores)))
    """,
    "get_batch": """
        starts = [int(rng.random() * (len(ids) - length)) for _ in range(size)]
        windows = np.stack([ids[start : start + length + 1] for start in starts])
        return windows[:, :-1], windows[:, 1:]
    """,
}

WRONG = [
    ("merge_pair", "return [new_id if p == pair else p[0] for p in pairwise(ids)]", "expected"),
    ("bits_per_character", "return -log_probabilities.mean() / np.log(2)", "per token"),
    ("top_p", "return probabilities.copy()", "expected"),
    ("sample", "return rng.integers(len(scores))", "too rarely"),
    ("get_batch", "return (np.tile(ids[:length], (size, 1)),) * 2", "expected"),
]

# Edits of a part's solution that go wrong only in a corner, and what the grader must say.
NEARLY_RIGHT = [
    ("train_bpe", 6, "{word: list(word.encode())", "{word: list(word.lower().encode())", "got "),
    ("apply_bpe", 6, "ids = list(word.encode())", "ids = list(word.lower().encode())", "got "),
    ("AdamW", 8, "weight.data.ndim >= 2", "len(weight.shape) != 1", "no axes"),
    ("clip_grad_norm", 8, "(max_norm / norm)", "max_norm / (1e-6 + norm)", "no eps"),
    ("sample", 8, "if temperature == 0", "if temperature <= 0.1", "still draws"),
    ("get_batch", 9, "rng.integers(len(ids) - length, size=size)",
     "rng.choice(len(ids) - length, size, replace=size > len(ids) - length)", "independently"),
    ("train_gpt", 9, "steps // 10, peak", "steps / 10, peak", "learning rates"),
    ("train_gpt", 9, "get_batch(ids, BATCH_SIZE", "get_batch(ids, 8", "BATCH_SIZE windows"),
]  # fmt: skip


def failure(student, name, body):
    student.answer(name, body)
    task = name.partition(".")[0]
    return student.failures(task).get(task)


@pytest.mark.slow
@pytest.mark.parametrize("name", RIGHT)
def test_another_right_answer_passes(student, name):
    assert failure(student, name, RIGHT[name]) is None


@pytest.mark.slow
@pytest.mark.parametrize(("name", "body", "said"), WRONG, ids=[name for name, _, _ in WRONG])
def test_a_wrong_answer_fails(student, name, body, said):
    assert said in failure(student, name, body)


@pytest.mark.slow
@pytest.mark.parametrize(("task", "part", "right", "wrong", "said"), NEARLY_RIGHT)
def test_a_nearly_right_answer_fails(student, task, part, right, wrong, said):
    student.edit(part, right, wrong)
    assert said in student.failures(task)[task]


@pytest.mark.slow
def test_a_student_may_change_the_batch_size_of_the_run(student):
    student.edit(9, "BATCH_SIZE = 16", "BATCH_SIZE = 4")
    assert student.failures("train_gpt") == {}


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_each_usual_mistake_fails_and_gets_its_own_hint(task, tmp_path):
    syllabus = Syllabus()
    key = answer_key(syllabus, task, seed=7)
    for mistake in task.mistakes:
        work = syllabus.with_mistake(task.name, mistake)
        trials = [Trial(case, right, outcome(task, work, case), "") for case, right in key]
        assert explain(syllabus, task, tmp_path, trials).endswith(f"Hint: {mistake[2]}")


def test_every_task_has_usual_mistakes_and_a_worked_example(student):
    work = exercises.load(student.folder)
    assert [task.name for task in TASKS if len(task.mistakes) < 3] == []
    assert [task.name for task in TASKS if ">>>" not in getattr(work, task.name).__doc__] == []


@pytest.mark.slow
def test_the_graded_gpt_needs_the_students_own_attention(student):
    student.answer("multi_head_attention", "return x")
    assert "your multi_head_attention" in student.failures("train_gpt")["train_gpt"]


@pytest.fixture
def torch(pytorch):
    return pytorch


def test_a_block_equals_pytorchs(torch):
    block = part7_transformer.TransformerBlock(6, 2, np.random.default_rng(0))
    w = {name: t.data for name, t in vars(transformer.with_random_weights(block)).items()
         if isinstance(t, Tensor)}  # fmt: skip
    theirs = torch.nn.TransformerEncoderLayer(
        6, 2, 24, 0, torch.nn.GELU("tanh"), batch_first=True, norm_first=True, dtype=torch.float64
    )
    values = [
        np.hstack([w["w_query"], w["w_key"], w["w_value"]]).T, np.zeros(18), w["w_out"].T,
        np.zeros(6), w["w_up"].T, w["bias_up"], w["w_down"].T, w["bias_down"],
        w["gain1"], w["bias1"], w["gain2"], w["bias2"],
    ]  # fmt: skip
    theirs.load_state_dict(dict(zip(theirs.state_dict(), map(torch.tensor, values), strict=True)))
    x, grad = np.random.default_rng(1).normal(size=(2, 2, 5, 6))
    ours, their_x = Tensor(x), torch.tensor(x, requires_grad=True)
    out, their_out = block.forward(ours), theirs(their_x, torch.ones(5, 5).triu(1).bool())
    (out * grad).sum().backward()
    their_out.backward(torch.tensor(grad))
    assert np.allclose(out.data, their_out.detach())
    assert np.allclose(ours.grad, their_x.grad)
    assert np.allclose(block.gain1.grad, theirs.norm1.weight.grad)
    assert np.allclose(block.bias2.grad, theirs.norm2.bias.grad)


def test_the_lstm_cell_equals_pytorchs(torch):
    theirs = torch.nn.LSTMCell(2, 3, dtype=torch.float64).requires_grad_(False)
    x, h, c = (np.random.default_rng(at).normal(size=(4, n)) for at, n in enumerate([2, 3, 3]))
    weights = theirs.weight_ih.T, theirs.weight_hh.T, theirs.bias_ih + theirs.bias_hh
    ours = part7_transformer.lstm_cell(*map(Tensor, [x, h, c, *(w.numpy() for w in weights)]))
    expected = theirs(torch.tensor(x), (torch.tensor(h), torch.tensor(c)))
    assert np.allclose([state.data for state in ours], torch.stack(expected))


def test_binary_cross_entropy_equals_pytorchs(torch):
    scores, targets = np.array([[-1000, 0.5], [1000, -2]]), np.array([[1, 0.25], [0, 1]])
    ours, theirs = Tensor(scores), torch.tensor(scores, requires_grad=True)
    with np.errstate(over="ignore"):
        loss = apply(part8_training.BinaryCrossEntropy(targets), ours)
        loss.backward()
    expected = torch.nn.functional.binary_cross_entropy_with_logits(theirs, torch.tensor(targets))
    expected.backward()
    assert np.isclose(loss.data, expected.item())
    assert np.allclose(ours.grad, theirs.grad)


def test_adamw_equals_pytorchs(torch):
    start, *grads = np.random.default_rng(0).normal(size=(5, 2, 3))
    ours, theirs = Tensor(start), torch.tensor(start, requires_grad=True)
    optimizers = (
        part8_training.AdamW([ours], 0.1),
        torch.optim.AdamW([theirs], 0.1, weight_decay=0.1),
    )
    for grad in grads:
        ours.grad = grad
        theirs.grad = torch.tensor(grad)
        for optimizer in optimizers:
            optimizer.step()
    assert np.allclose(ours.data, theirs.detach())


def test_the_tokenizer_loses_nothing_of_a_new_text():
    tokenizer = part6_text.Tokenizer("the cat and the hat, мир и мир\n" * 3, 30)
    new = " the  end\t\r\n\n語🙂 हिन्दी e\u0301 _x_ " + "a" * 50
    assert tokenizer.decode(tokenizer.encode(new)) == new
    assert len(tokenizer.encode(" the мир")) == 2


def test_the_trigrams_chances_add_up_to_one():
    def chance(text):
        return 2 ** (-part9_gpt.trigram_bits("abracadabra\nabba", text) * len(text))

    for before in "ab", "rr", "a\n":
        assert sum(chance(before + next) for next in "abcdr\n") == pytest.approx(chance(before))


@pytest.mark.parametrize("context", [1, 4, 5])
def test_each_held_out_token_is_scored_once_from_the_tokens_before_it(context):
    model = part9_gpt.GPT(256, context, 4, 1, 0, np.random.default_rng(0))
    model.positions.data *= 0  # with no blocks either, it is a bigram model
    ids = list("\nto bé or not".encode())
    losses = [part9_gpt.next_token_loss(model, np.array([[a]]), np.array([[b]])).data
              for a, b in zip(ids, ids[1:])]  # fmt: skip  # noqa: RUF007
    bits = part9_gpt.gpt_bits(model, part6_text.Tokenizer("", 0), "to bé or not")
    assert bits == pytest.approx(sum(losses) / np.log(2) / 12)


def test_a_bom_and_crlf_change_nothing(tmp_path):
    story = "жил-был кот 語\n" * 200
    (tmp_path / "story.txt").write_bytes(story.replace("\n", "\r\n").encode("utf-8-sig"))
    assert part9_gpt.read_text(str(tmp_path / "story.txt")) == story


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "cannot read"),
        (b"", "too short"),
        (b"caf\xe9 " * 500, "Save it as UTF-8"),
        (("cafe " * 500).encode("utf-16-le"), "Save it as UTF-8"),
    ],
    ids=["missing", "empty", "cp1252", "utf-16"],
)
def test_a_file_that_cannot_be_used_gets_one_message(tmp_path, content, said):
    if content is not None:
        (tmp_path / "story.txt").write_bytes(content)
    with pytest.raises(SystemExit, match=said):
        part9_gpt.read_text(str(tmp_path / "story.txt"))


def test_the_built_in_text_is_long_enough_to_learn_from_and_has_no_tables():
    manual = part9_gpt.read_text(None)
    assert len(manual) > 100_000
    assert "+-----" not in manual


@pytest.mark.slow
def test_the_finish_trains_on_a_users_file_and_writes_only_text(student, python, write):
    story = write("story.txt", "".join(f"кот \x1b[2J {n % 7}語\n" for n in range(200)))
    script = student.folder / "part9_gpt.py"
    said = python(script, story, env={"PYTHONIOENCODING": "ascii"}).out
    assert re.search(r"test: your GPT \d+\.\d+, character trigram \d\.\d+", said)
    assert said.partition("Your GPT writes:")[2].strip()
    assert "\x1b" not in said
