"""Probability distributions. Each can draw samples, and give the log-probability of a value."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tinygrad_nlp.api.arranging import broadcast_tensors
from tinygrad_nlp.api.creation import rand, randn
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.operands import Operand, constant, floating, promote
from tinygrad_nlp.nn.functional import binary_cross_entropy_with_logits, one_hot
from tinygrad_nlp.support.dtypes import Array

__all__ = ["Bernoulli", "Categorical", "Multinomial", "Normal", "Uniform"]


class Categorical:
    """A random choice of one class, such as the next token. Give either `probs` or `logits`.

    Both are (..., classes). `probs` are weights, which are divided by their sum. `logits` are raw
    scores, and the probabilities are softmax(logits). A sample has the shape (...).

    >>> choice = torch.distributions.Categorical(probs=torch.tensor([1.0, 1.0, 2.0]))
    >>> choice.probs
    tensor([0.2500, 0.2500, 0.5000])
    >>> choice.log_prob(torch.tensor(2))  # log 0.5
    tensor(-0.6931)
    >>> len(choice.sample((10,)))
    10
    """

    def __init__(self, probs: Tensor | None = None, logits: Tensor | None = None) -> None:
        given = _one_of(probs, logits)
        if logits is None:
            self.probs = given / given.sum(-1, keepdim=True)
            self.logits = _short_of_certain(self.probs).log()
        else:
            self.probs, self.logits = given.softmax(-1), given.log_softmax(-1)
        _check((self.probs >= 0).all(), "Categorical needs weights from 0 up, and not all 0")
        self.batch_shape = given.shape[:-1]

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Random class ids, of shape `(*sample_shape, *batch_shape)`."""
        rows = self.probs.reshape(-1, self.probs.shape[-1])
        drawn = rows.multinomial(math.prod(sample_shape), replacement=True)
        return drawn.T.reshape((*sample_shape, *self.batch_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        """The log of the probability of each class id in `value`."""
        ids, logits = broadcast_tensors(value.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, ids[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        """-sum(p log p) over the classes, in nats."""
        finite = self.logits.clamp(min=float(np.finfo(self.logits.dtype).min))  # 0 log 0 is 0
        return -(self.probs * finite).sum(-1)

    def perplexity(self) -> Tensor:
        """exp(entropy). It is k when k classes are equally likely."""
        return self.entropy().exp()


class Multinomial:
    """The counts of the classes in `total_count` random draws. Give either `probs` or `logits`."""

    def __init__(
        self, total_count: int = 1, probs: Tensor | None = None, logits: Tensor | None = None
    ) -> None:
        self.total_count, self._draw = total_count, Categorical(probs, logits)
        self.probs, self.logits = self._draw.probs, self._draw.logits

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Random counts `(*sample_shape, ..., classes)`. Each row adds up to `total_count`."""
        drawn = self._draw.sample((self.total_count, *sample_shape))
        return one_hot(drawn, self.probs.shape[-1]).sum(0).to(self.probs.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        """`log(n! / (k_1! k_2! ...)) + sum(k_i log p_i)`, for counts k that add up to n."""
        counts = value.array.astype(np.float64)
        log_orders = _log_factorial(counts.sum(-1)) - _log_factorial(counts).sum(-1)
        terms = self.logits.where(value != 0, 0) * value
        return terms.sum(-1) + constant(log_orders, terms.dtype)


class Bernoulli:
    """A coin flip: 1 with probability p, else 0. Give p as `probs`, or as sigmoid(`logits`)."""

    def __init__(self, probs: Operand | None = None, logits: Operand | None = None) -> None:
        given = _one_of(probs, logits)
        self.probs = given if logits is None else given.sigmoid()
        _check(((self.probs >= 0) & (self.probs <= 1)).all(), "Bernoulli needs probs from 0 to 1")
        safe = _short_of_certain(self.probs)
        self.logits = safe.log() - (-safe).log1p() if logits is None else given

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Random zeros and ones, as floats, of shape `(*sample_shape, *probs.shape)`."""
        return self.probs.expand((*sample_shape, *self.probs.shape)).bernoulli()

    def log_prob(self, value: Tensor) -> Tensor:
        """log p where `value` is 1, and log(1 - p) where it is 0."""
        logits, value = broadcast_tensors(self.logits, value)
        return -binary_cross_entropy_with_logits(logits, value, reduction="none")

    def entropy(self) -> Tensor:
        """-p log p - (1 - p) log(1 - p), in nats."""
        return -self.log_prob(self.probs)


class Normal:
    """The normal (Gaussian) distribution, with mean `loc` and standard deviation `scale`."""

    def __init__(self, loc: Operand, scale: Operand) -> None:
        self.loc, self.scale = self.mean, self.stddev = _parameters(loc, scale)
        _check((self.scale > 0).all(), "Normal needs a scale above 0")

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """A sample that passes gradients to `loc` and `scale`: the reparameterisation trick."""
        return self.loc + randn((*sample_shape, *self.loc.shape), dtype=self.loc.dtype) * self.scale

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Random values of shape `(*sample_shape, *loc.shape)`, with no gradient."""
        return self.rsample(sample_shape).detach()

    def log_prob(self, value: Tensor) -> Tensor:
        """The log of the density: -((value - loc) / scale)^2 / 2 - log(scale sqrt(2 pi))."""
        distance = (value - self.loc) / self.scale
        return -(distance.square() + math.log(2 * math.pi)) / 2 - self.scale.log()

    def entropy(self) -> Tensor:
        """(1 + log(2 pi)) / 2 + log(scale), in nats."""
        return (1 + math.log(2 * math.pi)) / 2 + self.scale.log()


class Uniform:
    """Every value from `low` up to `high` is equally likely. `high` itself is left out."""

    def __init__(self, low: Operand, high: Operand) -> None:
        self.low, self.high = _parameters(low, high)
        _check((self.low < self.high).all(), "Uniform needs low below high")

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """A sample that passes gradients to `low` and `high`: low + rand() (high - low)."""
        shares = rand((*sample_shape, *self.low.shape), dtype=self.low.dtype)
        return self.low + shares * (self.high - self.low)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Random values of shape `(*sample_shape, *low.shape)`, with no gradient."""
        return self.rsample(sample_shape).detach()

    def log_prob(self, value: Tensor) -> Tensor:
        """The log of the density: -log(high - low) inside the range, and -inf outside it."""
        return (-self.entropy()).where((self.low <= value) & (value < self.high), -math.inf)

    def entropy(self) -> Tensor:
        """log(high - low), in nats."""
        return (self.high - self.low).log()


def _parameters(a: Operand, b: Operand) -> tuple[Tensor, ...]:
    return broadcast_tensors(*map(floating, promote(a, b)))


def _one_of(probs: Operand | None, logits: Operand | None) -> Tensor:
    given = [value for value in (probs, logits) if value is not None]
    _check(len(given) == 1, "give either probs or logits, and not both")
    return _parameters(given[0], 0)[0]


def _short_of_certain(probs: Tensor) -> Tensor:
    """Keep probabilities away from 0 and 1, as PyTorch does, so that every logarithm is finite."""
    eps = float(np.finfo(probs.dtype).eps)
    return probs.clamp(eps, 1 - eps)


def _log_factorial(counts: Array) -> Array:
    """log(n!) for each n. It is infinite below 0, which gives such a count the probability 0."""
    result = np.where(counts < 0, np.inf, 0.0)
    is_positive = counts > 0  # few are, among the counts of a whole vocabulary
    result[is_positive] = [math.lgamma(count + 1) for count in counts[is_positive].tolist()]
    return result


def _check(holds: object, message: str) -> None:
    if not holds:
        raise ValueError(message)
