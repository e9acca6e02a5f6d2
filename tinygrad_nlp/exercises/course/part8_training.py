"""Part 8. Training and using a model: yes-or-no labels, a transformer's optimizer, and sampling."""

import numpy as np

from tinygrad_nlp.ops import Array, Grads, Op

from .part1_rules import Sigmoid
from .part2_engine import Tensor
from .part3_learning import Adam, Softmax


class BinaryCrossEntropy(Op):
    """The loss for yes-or-no questions, such as the tags of a text that may have several.

    Each score x stands for the probability p = sigmoid(x) of a yes. `self.targets` has the shape of
    `scores`, which may be any. A target y is 1 for yes, 0 for no, or a number in between. The loss
    is the mean, over all numbers, of -y log p - (1 - y) log(1 - p). But at x = 1000 or -1000, p
    rounds to 1 or 0. This form is equal, and safe:

        one number's loss = max(x, 0) - x * y + log(1 + e^-|x|)
        d(scores) = grad * (sigmoid(x) - y) / how many numbers there are

    Sigmoid().forward gives p. Scores of 0 mean p = 0.5, and a loss of log 2. The gradient is
    [0.5 - 1, 0.5 - 0] / 2:

    >>> op, scores = BinaryCrossEntropy(np.array([1.0, 0.0])), np.array([0.0, 0.0])
    >>> loss = op.forward(scores)
    >>> round(float(loss), 3), op.backward(np.array(1.0), loss, scores)[0].tolist()
    (0.693, [-0.25, 0.25])
    """

    def __init__(self, targets: Array) -> None:
        self.targets = targets

    def forward(self, scores: Array) -> Array:
        losses = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - scores * self.targets
        return losses.mean()

    def backward(self, grad: Array, out: Array, scores: Array) -> Grads:
        return (grad * (Sigmoid().forward(scores) - self.targets) / scores.size,)


def precision_recall_f1(guesses: Array, targets: Array, label: int) -> tuple[float, float, float]:
    """How well the class `label` is found. If 1% of mail is spam, accuracy hides a useless filter.

    `guesses` and `targets` are (texts,), with class ids from 0 up. There may be many classes. A hit
    is a text whose guess and target are both `label`.

        precision = hits / the texts guessed as `label`
        recall = hits / the texts whose target is `label`
        F1 = 2 * precision * recall / (precision + recall)

    Return the three in this order. Each is 0 where its denominator is 0.

    Class 1 is guessed twice, with one hit, and 4 texts have it. F1 is 2 * 0.5 * 0.25 / 0.75:

    >>> found = precision_recall_f1(np.array([1, 1, 0, 2, 0]), np.array([1, 0, 1, 1, 1]), label=1)
    >>> [round(float(each), 3) for each in found]
    [0.5, 0.25, 0.333]
    """
    guessed, true = guesses == label, targets == label
    hits = np.sum(guessed & true)
    if hits == 0:
        return 0.0, 0.0, 0.0
    precision = hits / guessed.sum()
    recall = hits / true.sum()
    return precision, recall, 2 * precision * recall / (precision + recall)


class AdamW(Adam):
    """Adam with weight decay: each step also shrinks the weights a little, against overfitting.

    The decay is decoupled, which means that it is no part of the gradient, nor of m and v. First

        w = w - lr * weight_decay * w

    and then comes Adam's step, for which you can call super().step(). Only a weight with two or
    more axes decays: biases, gains and single numbers, of shape (), do not. A weight whose `grad`
    is None does not change at all. Read `self.lr` in each step, since a schedule changes it. Leave
    the gradients as they are.

    The decay takes 0.1 * 0.5 * 10 from 10. Then Adam's first step takes lr, as in part 3:

    >>> w = Tensor([[10.0]])
    >>> w.grad = np.array([[50.0]])
    >>> AdamW([w], lr=0.1, weight_decay=0.5).step(); w
    Tensor([[9.4]])
    """

    def __init__(self, weights: list[Tensor], lr: float, weight_decay: float = 0.1) -> None:
        super().__init__(weights, lr)
        self.weight_decay = weight_decay

    def step(self) -> None:
        for weight in self.weights:
            if weight.grad is not None and weight.data.ndim >= 2:
                weight.data = weight.data - self.lr * self.weight_decay * weight.data
        super().step()


def warmup_cosine(step: int, steps: int, warmup: int, peak: float) -> float:
    """The learning rate for `step`, which counts from 1 to `steps`. 0 <= warmup < steps.

    Adam's first steps rest on few gradients, so the rate starts low: that is the warm-up. After it,
    the rate falls along half a cosine wave, to floor = peak / 10, so that the weights can settle.

        while step <= warmup:   peak * step / warmup
        after that:             floor + (peak - floor) * (1 + cos(pi * progress)) / 2
                                with progress = (step - warmup) / (steps - warmup)

    Two steps lead up to 10. Step 3 is halfway down to the floor of 1, at 1 + 9 / 2:

    >>> [round(float(warmup_cosine(step, steps=4, warmup=2, peak=10)), 3) for step in (1, 2, 3, 4)]
    [5.0, 10.0, 5.5, 1.0]
    """
    if step <= warmup:
        return peak * step / warmup
    floor = peak / 10
    progress = (step - warmup) / (steps - warmup)
    return floor + (peak - floor) * (1 + np.cos(np.pi * progress)) / 2


def clip_grad_norm(weights: list[Tensor], max_norm: float) -> float:
    """Shrink a gradient that is too long, so that one odd batch cannot wreck the weights.

        norm = sqrt(the sum of the squares of all numbers in the `grad` of all weights)

    If norm > max_norm, multiply each `grad` by max_norm / norm, with no eps. Make new arrays, since
    two weights may hold the very same one. A `grad` that is None stays None, and counts as 0.
    Return the norm from before the clipping.

    The gradients 3 and 4 have the norm 5, so both are multiplied by 1 / 5:

    >>> a, b = Tensor([0.0]), Tensor([0.0])
    >>> a.grad, b.grad = np.array([3.0]), np.array([4.0])
    >>> float(clip_grad_norm([a, b], 1.0)), a.grad.round(3).tolist(), b.grad.round(3).tolist()
    (5.0, [0.6], [0.8])
    """
    used = [weight for weight in weights if weight.grad is not None]
    norm = np.sqrt(sum(np.sum(weight.grad**2) for weight in used))
    if norm > max_norm:
        for weight in used:
            weight.grad = weight.grad * (max_norm / norm)
    return norm


def top_p(probabilities: Array, p: float) -> Array:
    """Keep only the nucleus: the fewest tokens whose probabilities add up to at least p.

    Unlikely tokens are so many that one of them would often be drawn, and spoil the text.
    `probabilities` is (tokens,), and 0 < p <= 1. Take tokens from the likeliest down, until their
    sum is p or more, or none is left. Of equally likely tokens, take the lower id first: see
    np.argsort with kind="stable". Return a new array in the order of the ids, with 0 for all other
    tokens, and divided by its sum.

    0.5 is less than 0.7, and 0.5 + 0.3 is enough. Both are divided by 0.8:

    >>> top_p(np.array([0.3, 0.2, 0.5]), 0.7).round(3).tolist()
    [0.375, 0.0, 0.625]
    """
    order = np.argsort(-probabilities, kind="stable")
    too_few = np.sum(np.cumsum(probabilities[order]) < p)
    nucleus = order[: too_few + 1]
    kept = np.zeros(len(probabilities))
    kept[nucleus] = probabilities[nucleus]
    return kept / kept.sum()


def sample(scores: Array, temperature: float, p: float, rng: np.random.Generator) -> int:
    """Draw the id of the next token from a model's `scores` (tokens,), which may be as big as 1000.

    A temperature below 1 favours the likely tokens, and one above 1 evens the chances out.

        chances = top_p(softmax(scores / temperature), p)

    Softmax().forward works on arrays. Draw with `rng` alone, in any way: rng.choice takes the
    chances as p=. At temperature 0, return the id of the highest score, the lowest id in a tie.

    At temperature 0.5, the odds 1 : 2 : 3 become 1 : 4 : 9. The last two have 13/14, which is more
    than 0.9, so token 0 is never drawn:

    >>> rng = np.random.default_rng(0)
    >>> sorted({int(sample(np.log([1, 2, 3]), 0.5, 0.9, rng)) for _ in range(200)})
    [1, 2]
    """
    if temperature == 0:
        return int(scores.argmax())
    chances = top_p(Softmax().forward(scores / temperature), p)
    return int(rng.choice(len(chances), p=chances))
