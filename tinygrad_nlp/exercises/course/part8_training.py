"""Part 8. Training and using a model: binary labels, AdamW, gradient clipping, and sampling."""

import numpy as np

from tinygrad_nlp.ops import Array, Grads, Op

from .part1_rules import Sigmoid
from .part2_engine import Tensor
from .part3_learning import Adam, Softmax


class BinaryCrossEntropy(Op):
    """The loss for yes-or-no questions, such as whether a text has each of several tags.

    `scores` holds the logits, in any shape. A logit x means that the probability of a yes is
    p = sigmoid(x). `self.targets` has the same shape. A target y is 1 for yes, 0 for no, or a
    number in between. The loss is the mean, over all elements, of -y log p - (1 - y) log(1 - p).
    But at x = 1000 or -1000, p rounds to 1 or 0. So use this equal, numerically stable form:

        one element's loss = max(x, 0) - x * y + log(1 + e^-|x|)
        d(scores) = grad * (sigmoid(x) - y) / the number of elements

    Sigmoid().forward gives p. Logits of 0 mean p = 0.5, and a loss of log 2. The gradient is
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
    """Return the precision, the recall and the F1 score of the class `label`, in this order.

    Accuracy misleads when a class is rare. If 1% of mail is spam, a filter that finds no spam still
    has 99% accuracy.

    `guesses` (the predictions) and `targets` have the shape (texts,), and hold class ids counted
    from 0. There may be many classes. A hit, or true positive, is a text whose guess and target are
    both `label`. Each result is 0 if its denominator is 0.

        precision = hits / the number of texts guessed as `label`
        recall = hits / the number of texts whose target is `label`
        F1 = 2 * precision * recall / (precision + recall)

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
    """Adam with weight decay: each step also shrinks the weights a little, to reduce overfitting.

    The decay is decoupled: it is not part of the gradient, or of m and v. First compute

        w = w - lr * weight_decay * w

    and then take Adam's step, for which you can call super().step(). Only a weight with two or more
    axes decays. Biases, gains and scalars, of shape (), do not. A weight whose `grad` is None does
    not change at all. Read `self.lr` in each step, because a learning rate schedule changes it. Do
    not change the gradients.

    The decay subtracts 0.1 * 0.5 * 10 from 10. Then Adam's first step subtracts lr, as in part 3:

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

    In its first steps, Adam has seen only a few gradients, so the learning rate starts low. This is
    the warm-up. Then the learning rate falls along half a cosine wave, from `peak` to its minimum,
    floor = peak / 10. The small steps at the end help the weights to converge.

        while step <= warmup:   peak * step / warmup
        after that:             floor + (peak - floor) * (1 + cos(pi * progress)) / 2
                                with progress = (step - warmup) / (steps - warmup)

    The learning rate rises to 10 in two steps. At step 3 it is halfway down to 1, at 1 + 9 / 2:

    >>> [round(float(warmup_cosine(step, steps=4, warmup=2, peak=10)), 3) for step in (1, 2, 3, 4)]
    [5.0, 10.0, 5.5, 1.0]
    """
    if step <= warmup:
        return peak * step / warmup
    floor = peak / 10
    progress = (step - warmup) / (steps - warmup)
    return floor + (peak - floor) * (1 + np.cos(np.pi * progress)) / 2


def clip_grad_norm(weights: list[Tensor], max_norm: float) -> float:
    """Gradient clipping: limit the gradient's norm, so that one batch cannot cause a huge update.

        norm = sqrt(the sum of the squares of all elements in the `grad` of all weights)

    If norm > max_norm, multiply each `grad` by max_norm / norm, with no eps. Make new arrays,
    because two weights may share one gradient array. A `grad` that is None stays None, and counts
    as 0. Return the norm from before the clipping.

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
    """Nucleus sampling: keep the fewest tokens whose probabilities add up to at least p.

    There are so many unlikely tokens that one of them would often be drawn, and spoil the text.
    `probabilities` has the shape (tokens,), and 0 < p <= 1. Take the tokens in order, the most
    likely first, until their sum is at least p or no token is left. In a tie, take the lower id
    first: see np.argsort with kind="stable".

    Return a new array in the order of the ids. Set all other tokens to 0, and divide by the sum.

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
    """Draw the id of the next token. `scores` holds a model's logits, of shape (tokens,).

    A logit may be as large as 1000. A temperature below 1 favours the likely tokens, and a
    temperature above 1 makes the probabilities more equal.

        probabilities = top_p(softmax(scores / temperature), p)

    Softmax().forward works on arrays. Draw in any way, but only with `rng`: for example, rng.choice
    takes the probabilities as p=. At temperature 0, return the id of the highest logit. In a tie,
    return the lowest id.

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
