"""The checks and hints for part 8: binary labels, AdamW, its schedule, clipping and sampling."""

from typing import Any

import numpy as np

from tinygrad_nlp.exercises.checks.transformer import exact_op_task
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.ops import Array
from tinygrad_nlp.testing import samplers as s

# A right sampler's share is off by MARGIN with a chance of 2 e^(-2 DRAWS MARGIN^2) < 1e-8 at most
# (Hoeffding's bound), and it misses a token of the chance SURE_TO_COME more rarely still.
DRAWS = 1000
MARGIN = 0.1
SURE_TO_COME = 0.03


def _answers(rng: s.Rng) -> Case:
    shape = s.shape(rng, 1, 3, min_size=1)
    targets = s.pick(rng, s.ids(rng, 2, shape) * 1.0, s.ids(rng, 5, shape) / 4)
    return {"targets": targets, "scores": s.values(rng, shape) * s.pick(rng, 1, 1, 30, 2000, 0)}


def _guesses(rng: s.Rng) -> Case:
    classes, texts = s.pick(rng, 2, 3, 5), s.pick(rng, 1, 2, 4, 8, 8, 30, 2000)
    guesses, targets = s.ids(rng, classes, (2, texts))
    return {"guesses": guesses, "targets": targets, "label": s.between(rng, 0, classes - 1)}


def _weights_and_steps(rng: s.Rng) -> Case:
    kinds = (), (2,), (1, 1), (2, 2), (1, 2, 1)
    shapes = [s.pick(rng, *kinds) for _ in range(s.between(rng, 1, 3))]
    steps, scale = s.between(rng, 1, 4), s.pick(rng, 1, 1, 1, 1e-5)
    grads = [
        [None if s.pick(rng, 0, 0, 0, 1) else scale * s.values(rng, shape) for shape in shapes]
        for _ in range(steps)
    ]
    return {
        "weights": [s.values(rng, shape) for shape in shapes],
        "weight_decay": s.pick(rng, 0.1, 0.5, 0.5, 0),
        "lr_in_each_step": [s.pick(rng, 0.1, 0.2) for _ in range(steps)],
        "grads_in_each_step": grads,
    }


def _decayed(
    work: Any, weights: Any, weight_decay: float, lr_in_each_step: Any, grads_in_each_step: Any
) -> dict[str, Any]:
    tensors = [work.Tensor(weight.copy()) for weight in weights]
    optimizer = work.AdamW(tensors, lr_in_each_step[0], weight_decay)
    for lr, grads in zip(lr_in_each_step, grads_in_each_step):
        optimizer.lr = lr
        for tensor, grad in zip(tensors, grads):
            tensor.grad = grad
        optimizer.step()
    return {f"weights[{at}] at the end": tensor.data for at, tensor in enumerate(tensors)}


def _moment(rng: s.Rng) -> Case:
    steps = s.pick(rng, 4, 10, 50, 3000)
    warmup = s.pick(rng, 0, steps // 2, s.between(rng, 1, steps - 1))
    step = s.pick(rng, 1, max(warmup, 1), warmup + 1, steps, *rng.integers(1, steps, 3).tolist())
    return {"step": step, "steps": steps, "warmup": warmup, "peak": s.pick(rng, 1.0, 0.5, 10.0)}


def _gradients(rng: s.Rng) -> Case:
    count, scale = s.between(rng, 1, 4), s.pick(rng, 1, 1, 1, 0.1, 0)
    unit = s.pick(rng, 1, 1, 1, 0.0001)  # beside a tiny norm, an eps shows
    grads = [unit * scale * s.values(rng, s.shape(rng, 0, 3, min_size=1)) for _ in range(count)]
    return {
        "grads": [s.pick(rng, grad, grad, grad, None) for grad in grads],
        "max_norm": unit * s.pick(rng, 0.5, 1.0, 3.0),
        "the_first_array_is_used_twice": s.pick(rng, False, True),
    }


def _clipped(work: Any, grads: Any, max_norm: float, the_first_array_is_used_twice: bool) -> Any:
    grads = [grad if grad is None else np.array(grad) for grad in grads]
    if the_first_array_is_used_twice:
        grads.append(grads[0])
    weights = [work.Tensor(np.ones(np.shape(grad))) for grad in grads]
    for weight, grad in zip(weights, grads):
        weight.grad = grad
    norm = work.clip_grad_norm(weights, max_norm)
    after = {f"The gradient of weight {at}": weight.grad for at, weight in enumerate(weights)}
    left = np.sqrt(sum(np.sum(np.square(grad)) for grad in after.values() if grad is not None))
    return after | {"The result": norm, "The new norm, divided by max_norm": left / max_norm}


def _chances(rng: s.Rng) -> Case:
    """Eighths and 128ths add up without rounding, so a tie or a sum of exactly p is exact."""
    tokens, parts = s.pick(rng, (2, 8), (3, 8), (4, 8), (50, 128))
    if s.pick(rng, True, True, False):
        exact = rng.multinomial(parts, np.ones(tokens) / tokens) / parts
        return {"probabilities": exact, "p": s.between(rng, 1, 8) / 8}
    return {"probabilities": rng.dirichlet([2] * tokens), "p": s.pick(rng, 0.01, 0.6, 0.9, 1.0)}


def _scores(rng: s.Rng) -> Case:
    return {"scores": rng.permutation(np.log([12, 5, 2, 1]))}


def _draws(work: Any, scores: Array, temperature: float, p: float, count: int) -> list[int]:
    rng, lent = np.random.default_rng(0), scores.copy()
    draws = [work.sample(lent, temperature, p, rng) for _ in range(count)]
    assert np.array_equal(lent, scores), "It edits its argument scores. Work on a copy."
    are_ids = all(isinstance(id, int | np.integer) and 0 <= id < len(scores) for id in draws)
    assert are_ids, "It must return one integer: the id of a token."
    return draws


def _verdict(share: float, chance: float) -> str:
    if share > chance + MARGIN or share > chance == 0:
        return "too often"
    if share < chance - MARGIN or (share == 0 and chance > SURE_TO_COME):
        return "too rarely"
    return "right"


def _sampled(work: Any, scores: Array) -> dict[str, Any]:
    """Only the tokens' frequencies are checked, so an answer may draw in any way."""
    found: dict[str, Any] = {}
    for temperature, p, name, given in [
        (1, 1, "scores", scores),
        (0.5, 1, "scores", scores),
        (2, 0.8, "scores", scores),
        (1, 0.7, "scores + 1000", scores + 1000),
        (0.001, 1, "scores / 1000", scores / 1000),
    ]:
        powers = np.exp((given - given.max()) / temperature)
        chances = work.top_p(powers / powers.sum(), p)
        draws = _draws(work, given, temperature, p, DRAWS)
        shares = np.bincount(draws, minlength=len(scores)) / DRAWS
        title = (
            f"With {name}, {temperature=} and {p=}, the probabilities "
            f"are {chances.round(2).tolist()}. How often each token is drawn in {DRAWS:,} draws"
        )
        found[title] = [_verdict(share, chance) for share, chance in zip(shares, chances)]
    is_repeatable = _draws(work, scores, 2, 1, 30) == _draws(work, scores, 2, 1, 30)
    assert is_repeatable, "Draw only with `rng`, so that the same seed gives the same text."
    for greedy in scores, np.array([1.0, 3.0, 3.0]), np.array([1.0, 1.000001]):
        title = f"The tokens drawn with temperature=0, for the scores {greedy.tolist()}"
        found[title] = sorted(set(_draws(work, greedy, 0, 1, 20)))
    return found


DECAY = "weight.data = weight.data - self.lr * self.weight_decay * weight.data"
CHANCES = "top_p(Softmax().forward(scores / temperature), p)"

# fmt: off
TASKS = [
    exact_op_task("BinaryCrossEntropy", _answers, [
        ("np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))", "np.log1p(np.exp(scores))",
         "e^1000 overflows. Use the stable form, with max(x, 0) and e^-|x|."),
        ("losses.mean()",
         "-np.mean(self.targets * np.log(p := Sigmoid().forward(scores))"
         " + (1 - self.targets) * np.log(1 - p))",
         "p rounds to 0 or 1, and log 0 is -inf. Use the stable form, on the logits."),
        ("losses.mean()", "losses.sum()", "The loss is the mean, and not the sum."),
        (" / scores.size", "", "The loss is a mean, so its gradient is divided too."),
        ("scores.size", "len(scores)", "The mean is over all elements, and not only the rows."),
        ("grad * (Sigmoid", "(Sigmoid", "The chain rule multiplies by `grad`, which may not be 1."),
    ]),
    Task("precision_recall_f1", _guesses, count=80, mistakes=[
        ("return precision, recall", "return recall, precision",
         "Precision and recall are swapped: precision divides by the guesses."),
        ("if hits == 0", "if False", "Where a denominator is 0, the result is 0."),
        ("guessed & true", "guesses == targets", "A correct guess of another class is not a hit."),
        ("== label, targets == label", "== 1, targets == 1", "The class is `label`, not always 1."),
        ("2 * precision * recall / (precision + recall)", "(precision + recall) / 2",
         "F1 is the harmonic mean, which is low if either of the two is low."),
    ]),
    Task("AdamW", _weights_and_steps, _decayed, count=60, mistakes=[
        (DECAY, "weight.grad = weight.grad + self.weight_decay * weight.data",
         "That is an L2 penalty, which Adam would rescale. Shrink the weight itself."),
        ("self.lr * self.weight_decay", "self.weight_decay", "The decay is multiplied by lr too."),
        (" and weight.data.ndim >= 2", "", "A weight with one axis does not decay."),
        (">= 2", "== 2", "A weight with more than two axes decays too."),
        (">= 2", "!= 1", "A weight that is one number has no axes, and does not decay."),
        ("weight.grad is not None and ", "", "A weight whose `grad` is None does not decay."),
        (f"{DECAY}\n        super().step()",
         "pass\n        super().step()\n        for weight in self.weights:\n"
         f"            if weight.grad is not None and weight.data.ndim >= 2: {DECAY}",
         "The decay comes first, and then Adam's step."),
        ("super().step()", "pass", "After the decay comes Adam's step: call super().step()."),
    ]),
    Task("warmup_cosine", _moment, count=120, mistakes=[
        ("peak * step /", "peak * (step - 1) /",
         "Steps count from 1, so the first learning rate is not 0."),
        ("peak / 10", "0", "The learning rate falls to peak / 10, and not to 0."),
        ("(peak - floor)", "peak", "The height of the cosine wave is peak - floor."),
        ("(step - warmup) / (steps - warmup)", "step / steps",
         "The cosine starts where the warm-up ends."),
        ("np.pi * ", "", "Half a wave goes from cos(0) to cos(pi): multiply by pi."),
    ]),
    Task("clip_grad_norm", _gradients, _clipped, count=100, mistakes=[
        ("if norm > max_norm", "if norm > 0",
         "Do not change the gradients if their norm is at most max_norm."),
        ("weight.grad = weight.grad * (", "weight.grad *= (",
         "`*=` shrinks an array twice if two weights share it. Make a new array."),
        ("np.sqrt(sum(np.sum(weight.grad**2) for", "(sum(np.sqrt(np.sum(weight.grad**2)) for",
         "That is a sum of norms. Add up all squares first, and take one square root."),
        ("max_norm / norm)", "max_norm / (norm + 1e-6))", "Add no eps: here the norm is not 0."),
        (" if weight.grad is not None", "", "Skip a weight whose `grad` is None."),
        ("return norm", "return min(norm, max_norm)", "Return the norm from before the clipping."),
    ]),
    Task("top_p", _chances, count=100, mistakes=[
        ("too_few + 1", "too_few", "Also keep the token with which the sum reaches p."),
        ("< p)", "<= p)", "A sum of exactly p is enough."),
        ("kept / kept.sum()", "kept", "Divide by the sum, so that the probabilities add up to 1."),
        ("kept / kept.sum()", "kept[order] / kept.sum()", "Return them in the order of the ids."),
        ('np.argsort(-probabilities, kind="stable")',
         'np.argsort(probabilities, kind="stable")[::-1]',
         "[::-1] puts the higher id first in a tie. Sort -probabilities, with a stable sort."),
        ("(-probabilities", "(probabilities", "Start from the most likely token."),
    ]),
    Task("sample", _scores, _sampled, count=2, seconds=10, mistakes=[
        ("scores / temperature", "scores * temperature", "Divide the logits by the temperature."),
        ("scores / temperature", "scores", "The temperature is not used."),
        (CHANCES, "Softmax().forward(scores / temperature)", "p is not used: call top_p."),
        (CHANCES,
         "Softmax().forward(np.log(top_p(Softmax().forward(scores), p)) / temperature)",
         "The temperature comes first, and then top_p."),
        ("rng.choice(len(chances), p=chances)", "chances.argmax()",
         "That always takes the most likely token. Draw one at random, with these probabilities."),
        ("temperature == 0", "temperature < 0.01",
         "Any temperature above 0 still draws at random."),
        ("if temperature == 0", "if False", "Temperature 0 needs a case of its own: the argmax."),
    ]),
]
# fmt: on
