"""The checks and hints for part 9: the GPT, its batches, its training loop and generation."""

from typing import Any

import numpy as np

from tinygrad_nlp.data import toy_reviews
from tinygrad_nlp.exercises.checks.graphs import value_and_gradients
from tinygrad_nlp.exercises.checks.transformer import named_weights, with_random_weights
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.ops import Array
from tinygrad_nlp.testing import samplers as s

TOKENS = 300  # so that the ids do not fit into one byte
ROWS = 2000  # with up to 4 starts, a share is off by 0.1 with a chance below 1e-16


def _ids(rng: s.Rng) -> Case:
    shape = s.between(rng, 1, 3), s.between(rng, 1, 5)
    return {"ids": s.ids(rng, s.pick(rng, 2, 7), shape), "layers": s.pick(rng, 0, 1, 2, 3)}


def _scores(work: Any, ids: Array, layers: int) -> dict[str, Any]:
    model = with_random_weights(work.GPT(7, 5, 4, 2, layers, np.random.default_rng(0)))
    return value_and_gradients(work, model.forward(ids), named_weights(work, model))


def _long_text(rng: s.Rng) -> Case:
    length = s.pick(rng, 1, 2, 3, 20)
    return {"ids": rng.permutation(TOKENS)[: length + s.between(rng, 1, 4)], "length": length}


def _windows(work: Any, ids: Array, length: int) -> dict[str, Any]:
    """An answer may draw the starts in any way. No id occurs twice in `ids`."""
    batch = work.get_batch(ids, ROWS, length, np.random.default_rng(0))
    is_pair = isinstance(batch, tuple | list) and len(batch) == 2
    assert is_pair, "It must return two arrays: (inputs, targets)."
    for part in batch:
        is_integers = isinstance(part, np.ndarray) and part.dtype.kind in "iu"
        assert is_integers, "Both results must be arrays of integers."
        assert part.shape == (ROWS, length), "Both results must have the shape (size, length)."
    rows, counts = np.unique(np.hstack(batch), axis=0, return_counts=True)
    again = work.get_batch(ids, ROWS, length, np.random.default_rng(0))
    other = work.get_batch(ids, ROWS, length, np.random.default_rng(1))
    is_drawn = np.array_equal(batch, again) and (len(rows) == 1 or not np.array_equal(batch, other))
    assert is_drawn, "Draw the starts only with `rng`."
    assert np.allclose(counts / ROWS, 1 / len(rows), atol=0.1), "Each start must be equally likely."
    rng = np.random.default_rng(0)
    pairs = (work.get_batch(ids, 2, length, rng)[0] for _ in range(100))
    can_repeat = any(np.array_equal(*pair) for pair in pairs)  # by chance, 0.75^100 < 1e-12 do not
    assert can_repeat, "Draw each start independently: two rows may get the same one."
    return {
        f"The different inputs among {ROWS:,} rows": rows[:, :length],
        "Their targets": rows[:, length:],
    }


def _prompt(rng: s.Rng) -> Case:
    temperature, p = s.pick(rng, (0, 1.0), (1.0, 0.001))  # each leaves one token to draw
    return {
        "context": s.between(rng, 2, 4),
        "prompt": s.ids(rng, TOKENS, (s.between(rng, 1, 6),)).tolist(),
        "count": s.pick(rng, 0, 1, 2, 3, 8),
        "temperature": temperature,
        "p": p,
    }


def _written(work: Any, context: int, prompt: list[int], **settings: Any) -> dict[str, Any]:
    def forward(ids: Array) -> Any:
        assert np.ndim(ids) == 2, "The model takes an array of the shape (1, length)."
        assert np.shape(ids)[1] <= context, "The model takes at most `model.context` tokens."
        best = np.cumsum(ids, axis=1) % TOKENS
        return work.Tensor(np.arange(TOKENS) == best[..., None])

    rng = np.random.default_rng(0)
    model = work.GPT(TOKENS, context, 2, 1, 0, rng)
    model.forward = forward
    written = work.generate(model, prompt, *settings.values(), rng)
    drawn = [work.generate(model, [1], 8, 1.0, 1.0, rng) for _ in range(2)]
    return {
        f"With a model that favours the sum of the ids that it sees, modulo {TOKENS}": written,
        "Two texts differ at temperature=1 and p=1": not np.array_equal(*drawn),
    }


def _follows_the_recipe(work: Any) -> None:
    """Train for a few steps, and check what the model and the optimizer receive."""
    rng, steps = np.random.default_rng(0), 25
    model = with_random_weights(work.GPT(20, 3, 4, 2, 1, rng))
    model.table.data = model.table.data * 5  # so that the gradients need clipping
    optimizer = work.AdamW(model.weights(), 0.01)
    own_forward, own_step = model.forward, optimizer.step
    batches, rates, norms, reports = [], [], [], []

    def forward(ids: Array) -> Any:
        batches.append(np.array(ids))
        return own_forward(ids)

    def step() -> None:
        grads = [weight.grad for weight in model.weights()]
        assert all(grad is not None for grad in grads), "The optimizer steps with no gradients."
        norms.append(np.sqrt(sum(np.sum(grad**2) for grad in grads)))
        assert not np.isnan(norms[-1]), "The previous step's gradients were not cleared."
        rates.append(optimizer.lr)
        own_step()
        for weight in model.weights():  # this shows in the next step, unless it is cleared
            weight.grad = np.full(weight.shape, np.nan)

    model.forward = forward
    optimizer.step = step
    work.train_gpt(model, optimizer, np.arange(20), steps, rng, lambda *said: reports.append(said))
    assert len(rates) == steps, f"With {steps=}, the optimizer steps {len(rates)} times."
    wanted = [work.warmup_cosine(at + 1, steps, steps // 10, 0.01) for at in range(steps)]
    assert np.allclose(rates, wanted), (
        f"With {steps=} and lr=0.01, the learning rates must begin {np.round(wanted[:4], 5)} and "
        f"end at {wanted[-1]:.3g}. They begin {np.round(rates[:4], 5)} and end at {rates[-1]:.3g}."
    )
    assert np.isclose(max(norms), 1, 1e-4), "The gradients are not clipped to a norm of 1."
    is_new = len({batch.tobytes() for batch in batches}) >= steps
    assert is_new, "Each step needs a new batch."
    is_whole = all(batch.shape == (work.BATCH_SIZE, model.context) for batch in batches)
    assert is_whole, "A batch has BATCH_SIZE windows of `model.context` tokens."
    is_told = [said[0] for said in reports] == list(range(1, steps + 1))
    assert is_told, "Call report(step, loss) once in each step, with steps counted from 1."
    is_plain = all(isinstance(said[-1], float | np.ndarray) for said in reports)
    assert is_plain, "Report float(loss.data): a Tensor would keep its whole graph in memory."


def _beats_the_trigram(work: Any, seed: int) -> None:
    _follows_the_recipe(work)
    splits, rng = toy_reviews().splits, np.random.default_rng(seed)
    train = "".join(f"{line}\n" for line in rng.permutation(splits["train"].texts)[:600])
    test = "".join(f"{line}\n" for line in rng.permutation(splits["test"].texts)[:40])
    tokenizer = work.Tokenizer(train, 120)
    model = work.GPT(len(tokenizer.tokens), 8, 32, 2, 1, rng)
    optimizer, ids = work.AdamW(model.weights(), 0.02), np.array(tokenizer.encode(train))
    work.train_gpt(model, optimizer, ids, 200, rng, lambda step, loss: None)

    gpt, trigram = work.gpt_bits(model, tokenizer, test), work.trigram_bits(train, test)
    assert gpt < trigram, (
        "Your GPT needs more bits per character than a character trigram. Does it learn to predict "
        "the targets of `get_batch` from its inputs?"
    )
    written = tokenizer.decode(work.generate(model, tokenizer.encode("\n"), 100, 0.7, 0.9, rng))
    known = set(train.split())
    is_text = np.mean([word in known for word in written.split()]) > 0.5
    assert is_text, f"Most of the words that your GPT writes are not in its text: {written!r}"


CLIP = "clip_grad_norm(model.weights(), 1.0)"

# fmt: off
TASKS = [
    Task("GPT", _ids, _scores, count=24, mistakes=[
        (" + self.positions[np.arange(ids.shape[1])]", "", "Add the position embeddings."),
        ("[np.arange(ids.shape[1])]", "[np.arange(-ids.shape[1], 0)]",
         "A text that is shorter than the context still starts at position 0."),
        ("x = block.forward(x)", "x = x + block.forward(x)",
         "A block has its residual connections inside. Do not add x again."),
        ("in self.blocks:", "in self.blocks[:1]:", "Go through all of the blocks, in turn."),
        ("layer_norm(x, self.gain, self.bias)", "x", "The last layer_norm is missing."),
        ("self.table.transpose(0, 1)", "self.table.data.T",
         "`.data` is outside the graph. The output layer needs a gradient: transpose the Tensor."),
    ]),
    Task("get_batch", _long_text, _windows, count=12, seconds=10, mistakes=[
        ("ids[places + 1]", "ids[places]", "A target is the token after its input."),
        ("ids[places], ids[places + 1]", "ids[places + 1], ids[places]", "The inputs come first."),
        ("len(ids) - length,", "max(len(ids) - length - 1, 1),",
         "The last start is never drawn. rng.integers(n) gives 0 to n - 1."),
        ("rng.integers(len(ids) - length, size=size)",
         "np.full(size, rng.integers(len(ids) - length))", "Draw a start for each row."),
    ]),
    Task("generate", _prompt, _written, mistakes=[
        ("ids[len(prompt) :]", "ids", "Return only the new tokens."),
        ("ids[-model.context :]", "ids[: model.context]", "Keep the last tokens, not the first."),
        ("ids[-model.context :]", "ids[-1:]", "The model needs its whole context, not one token."),
        ("ids[-model.context :]", "prompt[-model.context :]",
         "The model must also see the tokens that it has generated."),
        ("data[0, -1]", "data[0, 0]", "The logits of the next token are at the last position."),
        ("sample(scores.data[0, -1], temperature, p, rng)", "scores.data[0, -1].argmax()",
         "That always takes the most likely token. Call `sample`."),
    ]),
    Task("train_gpt", lambda rng: {"seed": int(rng.integers(1000))}, _beats_the_trigram,
         expect=lambda work, seed: None, count=1, seconds=40, alone=False, mistakes=[
        ("optimizer.zero_grad()", "pass",
         "Call zero_grad before backward, because backward adds to the old gradients."),
        ("steps // 10, peak", "steps // 10, optimizer.lr",
         "optimizer.lr changes in each step. Keep the peak in a variable, before the loop."),
        ("optimizer.lr = warmup", "_ = warmup", "Assign the new learning rate to `optimizer.lr`."),
        (CLIP, "pass", "Clip after backward, and before the optimizer's step."),
        ("range(1, steps + 1)", "range(1, steps)", "range(1, steps) leaves out the last step."),
    ]),
]
# fmt: on
