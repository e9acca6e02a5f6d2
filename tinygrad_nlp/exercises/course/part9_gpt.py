"""Part 9. Your own GPT: train it with your tokenizer, transformer blocks and optimizer.

When all tasks pass, run this file. It takes a few minutes, and all of it runs on your engine.

    python part9_gpt.py              # on Python's own manual
    python part9_gpt.py TEXT_FILE    # on any text in UTF-8. A megabyte is a good size.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tinygrad_nlp.data import load_corpus
from tinygrad_nlp.ops import Array
from tinygrad_nlp.support.allocator import keep_freed_memory

from .part2_engine import Tensor
from .part3_learning import Softmax, cross_entropy
from .part4_nlp import Model
from .part6_text import Tokenizer, bits_per_character
from .part7_transformer import TransformerBlock, layer_norm, reshape
from .part8_training import AdamW, clip_grad_norm, sample, warmup_cosine

# The hyperparameters. If you tune them, compare results on the validation set, not the test set.
MERGES = 256
CONTEXT = 32
DIM = 64
HEADS = 4
LAYERS = 2
BATCH_SIZE = 16
STEPS = 4000
LEARNING_RATE = 0.006
MAX_EPOCHS = 8  # a short text gets fewer steps, to limit overfitting
MIN_CHARACTERS = 2_000
MAX_CHARACTERS = 2_000_000


class Stack(Model):
    """Given. A model whose weights include those of its `blocks`."""

    blocks: list[TransformerBlock]

    def weights(self) -> list[Tensor]:
        return super().weights() + [weight for block in self.blocks for weight in block.weights()]


class GPT(Stack):
    """A language model. At each position of a text, it gives the logits of the next token.

    `ids` is (texts, length), with length <= self.context. The logits are (texts, length, tokens).
    No id is padding here. Attention ignores the order of the tokens, so each position 0, 1, ...
    adds its own position embedding. The embedding matrix, `self.table`, is also the output layer.
    This is called weight tying.

        x = self.table[ids] + self.positions[np.arange(length)]
        x = block.forward(x), for each of self.blocks in turn
        logits = layer_norm(x, self.gain, self.bias) @ self.table.transpose(0, 1)

    With no blocks, token 0 at position 0 is [1, 0] + [0, 5], which is normalised to [-1, 1]. Its
    dot products with the rows of `self.table` are -1 and 2:

    >>> model = GPT(tokens=2, context=1, dim=2, heads=1, layers=0, rng=np.random.default_rng(0))
    >>> model.table, model.positions = Tensor([[1.0, 0.0], [0.0, 2.0]]), Tensor([[0.0, 5.0]])
    >>> model.forward(np.array([[0]]))
    Tensor([[[-1.0, 2.0]]])
    """

    def __init__(
        self, tokens: int, context: int, dim: int, heads: int, layers: int, rng: np.random.Generator
    ) -> None:
        self.context = context
        self.table = Tensor(rng.normal(0, 0.1, (tokens, dim)))
        self.positions = Tensor(rng.normal(0, 0.1, (context, dim)))
        self.blocks = [TransformerBlock(dim, heads, rng) for _ in range(layers)]
        self.gain = Tensor(np.ones(dim))
        self.bias = Tensor(np.zeros(dim))

    def forward(self, ids: Array) -> Tensor:
        x = self.table[ids] + self.positions[np.arange(ids.shape[1])]
        for block in self.blocks:
            x = block.forward(x)
        return layer_norm(x, self.gain, self.bias) @ self.table.transpose(0, 1)


def get_batch(ids: Array, size: int, length: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Cut `size` windows from one long text, and return (inputs, targets), both (size, length).

    The target of each input token is the token after it. `ids` has the shape (tokens,), with
    tokens > length. For each row, draw a start with `rng`, independently of the other rows. Every
    start that leaves room for the targets is equally likely. Both results are arrays of integers.

        inputs[row] = ids[start : start + length]
        targets[row] = ids[start + 1 : start + length + 1]

    Here the only possible start is 0:

    >>> [each.tolist() for each in get_batch(np.array([5, 6, 7]), 2, 2, np.random.default_rng(0))]
    [[[5, 6], [5, 6]], [[6, 7], [6, 7]]]
    """
    starts = rng.integers(len(ids) - length, size=size)
    places = starts[:, None] + np.arange(length)
    return ids[places], ids[places + 1]


def generate(
    model: GPT,
    prompt: list[int],
    count: int,
    temperature: float,
    p: float,
    rng: np.random.Generator,
) -> list[int]:
    """Generate `count` tokens after the prompt, one at a time. Return a list of the new ones only.

    The prompt has at least one token, and may be longer than the context. Do not change it. For
    each new token, give `model.forward` the last `model.context` tokens so far (or all, if there
    are fewer), as an array of shape (1, length). Then call `sample` on the logits of the last
    position. `sample` takes an array, so pass their `.data`: no gradient is needed here.

    This model has no blocks. With a gain of -1, it always gives the other token the highest logit:

    >>> rng = np.random.default_rng(0)
    >>> model = GPT(tokens=2, context=2, dim=2, heads=1, layers=0, rng=rng)
    >>> model.table, model.gain = Tensor([[9.0, 0.0], [0.0, 9.0]]), Tensor([-1.0, -1.0])
    >>> [int(id) for id in generate(model, [0], 3, temperature=0, p=1, rng=rng)]
    [1, 0, 1]
    """
    ids = list(prompt)
    for _ in range(count):
        scores = model.forward(np.array([ids[-model.context :]]))
        ids.append(sample(scores.data[0, -1], temperature, p, rng))
    return ids[len(prompt) :]


def next_token_loss(model: GPT, inputs: Array, targets: Array) -> Tensor:
    """Given. The mean cross-entropy over all positions of all texts."""
    scores = model.forward(inputs)
    return cross_entropy(reshape(scores, (targets.size, -1)), targets.reshape(-1))


def train_gpt(
    model: GPT,
    optimizer: AdamW,
    ids: Array,
    steps: int,
    rng: np.random.Generator,
    report: Callable[[int, float], None],
) -> None:
    """Train the model on the text `ids`, of shape (tokens,). For each step, from 1 to `steps`:

    1. Set `optimizer.lr` with `warmup_cosine`. The warm-up is steps // 10, and the peak is the
       learning rate that the optimizer had before the first step.
    2. Get a new batch of BATCH_SIZE windows of `model.context` tokens, and its `next_token_loss`.
    3. Clear the old gradients, run backward, and clip the gradients to a norm of 1.
    4. Call the optimizer's `step`. Then call report(step, loss), with the loss as a plain number.

    This task is graded with your own versions of everything that a GPT uses, so those tasks must
    pass first. The grader trains a tiny GPT on the built-in reviews for a few seconds. On held-out
    reviews, the GPT must need fewer bits per character than a character trigram model. Most words
    that it generates must occur in its training text.

    In this text, 1 follows 0, 2 follows 1, and 0 follows 2. The model learns to continue it:

    >>> rng = np.random.default_rng(0)
    >>> model = GPT(tokens=3, context=4, dim=8, heads=2, layers=1, rng=rng)
    >>> optimizer, ids = AdamW(model.weights(), lr=0.03), np.array([0, 1, 2] * 20)
    >>> train_gpt(model, optimizer, ids, 100, rng, report=lambda step, loss: None)
    >>> [int(id) for id in generate(model, [0], 5, temperature=0, p=1, rng=rng)]
    [1, 2, 0, 1, 2]
    """
    peak = optimizer.lr
    for step in range(1, steps + 1):
        optimizer.lr = warmup_cosine(step, steps, steps // 10, peak)
        inputs, targets = get_batch(ids, BATCH_SIZE, model.context, rng)
        loss = next_token_loss(model, inputs, targets)
        optimizer.zero_grad()
        loss.backward()
        clip_grad_norm(model.weights(), 1.0)
        optimizer.step()
        report(step, float(loss.data))


def gpt_bits(model: GPT, tokenizer: Tokenizer, text: str) -> float:
    """Given. The model's bits per character on a text. A line break is the first token's context.

    The windows overlap by half, so that a token at the start of a window still has enough context.
    """
    ids = np.array(tokenizer.encode("\n") + tokenizer.encode(text))
    stride, chances = (model.context + 1) // 2, []
    for first in range(1, len(ids), stride):
        targets = ids[first : first + stride]
        inputs = ids[: first + len(targets) - 1][-model.context :]
        scores = model.forward(inputs[None]).data[0, -len(targets) :]
        chances.append(Softmax().forward(scores)[np.arange(len(targets)), targets])
    return bits_per_character(np.log(np.concatenate(chances)), text)


def trigram_bits(train: str, text: str) -> float:
    """Given. The baseline: the bits per character of a character trigram model.

    It predicts each character from the two before it, by counting. Kneser-Ney smoothing subtracts
    0.75 from each count, and distributes that probability as the next shorter context predicts.
    A shorter context counts how many different characters came before it, and not its occurrences.
    """
    after: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for at in range(2, len(train)):
        for start in range(at - 2, at + 1):
            counts = after[train[start:at]]
            counts[train[at]] += 1
            if counts[train[at]] > 1:
                break
    alphabet, padded, chances = set(train + text), "\n\n" + text, []
    for at in range(2, len(padded)):
        chance = 1 / len(alphabet)
        for start in (at, at - 1, at - 2):
            if counts := after[padded[start:at]]:
                kept = max(counts[padded[at]] - 0.75, 0)
                chance = (kept + 0.75 * len(counts) * chance) / counts.total()
        chances.append(chance)
    return bits_per_character(np.log(chances), text)


def read_text(file: str | None) -> str:
    """Given. The text of a file, or Python's manual. If the file is unusable, the program ends."""
    if file is None:
        manual = "".join(load_corpus().documents())
        return re.sub(r"(?m)^ *[+|].*[-+|]\n", "", manual)  # no tables, or the GPT draws only those
    try:
        with Path(file).expanduser().open(encoding="utf-8-sig") as opened:
            text = opened.read(MAX_CHARACTERS + 1)
    except OSError as error:
        sys.exit(f"Error: cannot read {file}: {error.strerror}.")
    except UnicodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 can be valid UTF-8, with a NUL beside each letter
        sys.exit(f"Error: {file} is not text in UTF-8. Save it as UTF-8.")
    if len(text) < MIN_CHARACTERS:
        sys.exit(f"Error: {file} is too short. It needs at least {MIN_CHARACTERS:,} characters.")
    if len(text) > MAX_CHARACTERS:
        print(f"Only the first {MAX_CHARACTERS:,} characters are used.")
    return text[:MAX_CHARACTERS]


def printable(text: str) -> str:
    """Given. Replace control characters, and characters that the terminal cannot show."""
    shown = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def run_gpt(text: str) -> None:
    """Given. Train on the first 90% of the text. Validate on the next 5%, and test on the rest."""
    held_out, rng = len(text) // 20, np.random.default_rng(0)
    train = text[: -2 * held_out]
    print(f"Learning a tokenizer from {len(train):,} characters.", flush=True)
    tokenizer = Tokenizer(train, MERGES)
    ids = np.array(tokenizer.encode(train))
    model = GPT(len(tokenizer.tokens), CONTEXT, DIM, HEADS, LAYERS, rng)
    size = sum(weight.data.size for weight in model.weights())
    steps = min(STEPS, 1 + MAX_EPOCHS * len(ids) // (BATCH_SIZE * CONTEXT))
    print(f"Training {size:,} weights on {len(ids):,} tokens.", flush=True)
    if steps < STEPS // 10:
        print("This text is short. The trigram may win, and the GPT may write nonsense.")
    losses = []

    def report(step: int, loss: float) -> None:
        losses.append(loss)
        if step in (1, steps) or step % 100 == 0:
            print(f"step {step} of {steps}: loss {np.mean(losses):.3f}", flush=True)
            losses.clear()

    train_gpt(model, AdamW(model.weights(), LEARNING_RATE), ids, steps, rng, report)
    print("\nBits per character on held-out text (less is better):")
    for name, part in ("validation", text[len(train) : -held_out]), ("test", text[-held_out:]):
        gpt, trigram = gpt_bits(model, tokenizer, part), trigram_bits(train, part)
        print(f"{name}: your GPT {gpt:.3f}, character trigram {trigram:.3f}", flush=True)
    prompt = tokenizer.encode(train[-200:] + "\n")
    written = generate(model, prompt, 300, temperature=0.8, p=0.95, rng=rng)
    print(f"\nYour GPT writes:\n{printable(tokenizer.decode(written))}")


if __name__ == "__main__":
    if len(sys.argv) > 2 or sys.argv[1:] in (["-h"], ["--help"]):
        sys.exit("Usage: python part9_gpt.py [TEXT_FILE]")
    keep_freed_memory()  # on Linux, this makes a step faster
    run_gpt(read_text(sys.argv[1] if sys.argv[1:] else None))
