"""Tuned twins: faster versions of some ops, for large inputs. Tests compare each with its original.

Most are for float32. They save a costly value from `forward` for `backward`. They also work in
place, because with a large vocabulary each copy of an array takes tens of megabytes. The last three
call SciPy, and are not used if SciPy is not installed.
"""

import functools
import importlib.util
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tinygrad_nlp.ops import activations, arithmetic, losses, matrix
from tinygrad_nlp.ops.activations import shift_to_zero
from tinygrad_nlp.ops.base import Array, Grads, Op
from tinygrad_nlp.ops.summation import centred, total

LARGE = 16_384  # numbers
WORTH_SCIPY = 1024  # numbers. The textbook forms of these ops go number by number, which is slow.
BLOCK = 32_768  # this many numbers stay in the CPU cache through a dozen passes
LONGEST_ROW = 4096  # in a longer row, a sum that is not pairwise would be inaccurate


class ReusingOp(Op):
    """An op whose `backward` reuses a value from `forward`.

    `forward` stores the value with `keep`. `reuse(x, compute)` returns it, and the caller may edit
    it. In a second backward pass the value is gone, so `reuse` calls `compute(x)`. It also does so
    for a second derivative, which must record how the value is computed from x.
    """

    _kept: tuple[Array, Array] | None = None

    def keep(self, x: Array, value: Array) -> Array:
        self._kept = x, value
        return value

    def reuse(self, x: Array, compute: Callable[[Array], Array]) -> Array:
        kept, self._kept = self._kept, None
        return kept[1] if kept and kept[0] is x else compute(x)


class CrossEntropy(losses.CrossEntropy, ReusingOp):
    """loss = -log softmax(logits)[target]. The gradient is softmax(logits) - one_hot(target).
    With `smoothing`, that share of the loss is the mean of -log softmax(logits) over all classes.
    """

    smoothing = 0.0  # label smoothing: the share of the target that is spread over all classes

    def forward(self, logits: Array, target: Array) -> Array:
        shifted = shift_to_zero(logits, 1)
        right_logit = shifted[np.arange(len(target)), target]
        if self.smoothing:
            mean_logit = shifted.mean(1)
            if np.isinf(mean_logit).any():  # the sum of masked logits such as -1e38 overflows
                mean_logit = shifted.mean(1, np.float64).astype(shifted.dtype)
            right_logit = (1 - self.smoothing) * right_logit + self.smoothing * mean_logit
        weights = self.keep(logits, np.exp(shifted, out=shifted))
        return np.log(total(weights, (1,))) - right_logit

    def backward(self, grad: Array, out: Array, logits: Array, target: Array) -> Grads:
        error = self.reuse(logits, lambda logits: np.exp(shift_to_zero(logits, 1)))
        error *= (grad / total(error, (1,)))[:, None]  # now grad * softmax(logits)
        error[np.arange(len(target)), target] -= grad * (1 - self.smoothing)
        if self.smoothing:
            error -= grad[:, None] * (self.smoothing / logits.shape[1])
        return error, None


class Mul(arithmetic.Mul):
    """c = a * b. Each input's gradient is the upstream gradient times the other input."""

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        """Skip a gradient that is not needed, such as that of dropout's mask."""
        return grad * b if self.needs_grad[0] else None, grad * a if self.needs_grad[1] else None


class ReLU(activations.ReLU):
    """y = max(x, 0). The gradient passes through where x > 0, and is 0 elsewhere."""

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        if not isinstance(x, np.ndarray):
            return super().backward(grad, out, x)
        # `where` is slow on a random mask. We multiply as integers, because inf * 0 is NaN.
        return ((grad.view(np.int32) * ~(out <= 0)).view(np.float32),)


class _Gated(ReusingOp):
    """y = x s, where the gate s is sigmoid(p(x)) and p(x) = c0 x + c1 x^3 + c2 x^5 + ..."""

    P: tuple[float, ...]

    def forward(self, x: Array) -> Array:
        return x * self.keep(x, self._gate(x))

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        """dy/dx = s + x s (1 - s) p'(x)."""
        if not isinstance(x, np.ndarray):  # a second derivative
            return super().backward(grad, out, x)
        result = self.reuse(x, self._gate)
        slope_of_p = [(2 * power + 1) * c for power, c in enumerate(self.P)]
        for s, near, upstream in _blocks(result, x, grad):
            factor = _odd_polynomial(slope_of_p, near.clip(-20, 20))  # beyond, s (1 - s) is 0
            factor *= 1 - s
            factor += 1
            s *= factor
            s *= upstream
        return (result,)

    def _gate(self, x: Array) -> Array:
        gate, minus_p = np.empty(x.shape, x.dtype), [-c for c in self.P]
        for s, near in _blocks(gate, x):
            np.exp(_odd_polynomial(minus_p, near), out=s)
            s += 1
            np.divide(1, s, out=s)
        return gate


class GELU(_Gated, activations.GELU):
    """y = x P(Z < x), without erf: this gate is a minimax fit, within 3e-8 of P(Z < x)."""

    P = (1.595769882, 0.0726661692, -6.51899468e-5, -1.106123894e-4, 7.92948924e-6, -2.64526714e-7,
         3.51234252e-9)  # fmt: skip


class TanhGELU(_Gated, activations.TanhGELU):
    """y = x (1 + tanh u) / 2 = x sigmoid(2 u), with u = c (x + k x^3)."""

    P = (2 * activations.TanhGELU.C, 2 * activations.TanhGELU.C * activations.TanhGELU.K)


class Softmax(activations.Softmax):
    """y = exp(x) / sum(exp(x)). It subtracts a row's largest logit only where that is needed."""

    def forward(self, x: Array) -> Array:
        weights = np.exp(x)
        sums = _row_sums(weights)
        weights /= sums
        # Above this range exp overflows. Below it, exp gives 0 where the probability is not 0.
        unsafe = ~((sums >= 1) & (sums < 1e30))[..., 0]
        if unsafe.any():
            weights[unsafe] = activations.softmax(x[unsafe], (-1,))
        return weights

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        if not isinstance(x, np.ndarray):
            return super().backward(grad, out, x)
        result = grad - _row_dots(grad, out)
        result *= out
        return (result,)


class Standardize(activations.Standardize, ReusingOp):
    """y = (x - mean) / sqrt(variance + eps), the main step of LayerNorm."""

    def forward(self, x: Array) -> Array:
        y, spreads = self._centred_and_spreads(x)
        y /= self.keep(x, spreads)
        return y

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        if not isinstance(x, np.ndarray):
            return super().backward(grad, out, x)
        width = x.shape[-1]
        kept = out * (_row_dots(grad, out) / -width)
        kept += grad
        kept -= _row_sums(grad) / width
        kept /= self.reuse(x, lambda x: self._centred_and_spreads(x)[1])
        return (kept,)

    def _centred_and_spreads(self, x: Array) -> tuple[Array, Array]:
        means = _row_sums(x) / x.shape[-1]
        y = x - means
        variances = _row_dots(y, y) / x.shape[-1]
        if (means * means <= 100 * variances).all():
            return y, np.sqrt(variances + self.eps)
        y = centred(x, self.dim)  # in a nearly constant row, the mean's rounding error would show
        return y, self._spread(y)


class Erf(activations.Erf):
    """y = erf x, so dy/dx is a bell curve."""

    def forward(self, x: Array) -> Array:
        from scipy.special import erf

        return erf(x).astype(x.dtype, copy=False)


class ExactGELU(activations.GELU):
    """y = x P(Z < x), for the inputs that the float32 twin above does not take."""

    def normal_cdf(self, x: Array) -> Array:
        if not isinstance(x, np.ndarray):
            return super().normal_cdf(x)
        return (1 + Erf().forward(x / math.sqrt(2))) / 2


class Pool(matrix.Pool):
    """y = M x, where the sparse matrix M has each token's share at (its bag, its row of x)."""

    def forward(self, x: Array) -> Array:
        from scipy.sparse import csr_array

        shape = len(self.bounds) - 1, len(x)
        self._matrix: Any = csr_array((self.shares, self.rows, self.bounds), shape)
        return self._matrix @ x

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        if not isinstance(grad, np.ndarray):
            return super().backward(grad, out, x)
        return (self._matrix.T @ grad,)


TWINS: dict[type[Op], type[Op]] = {
    losses.CrossEntropy: CrossEntropy,
    arithmetic.Mul: Mul,
    activations.ReLU: ReLU,
    activations.GELU: GELU,
    activations.TanhGELU: TanhGELU,
    activations.Softmax: Softmax,
    activations.Standardize: Standardize,
}

SCIPY_TWINS: dict[type[Op], type[Op]] = {
    activations.Erf: Erf,
    activations.GELU: ExactGELU,
    matrix.Pool: Pool,
}


def twin_if_large(op: Op, x: Array) -> Op:
    """The op itself for a small input x, and otherwise its twin, if that can take x."""
    if x.size > LARGE and type(op) in TWINS and _has_float32_rows(op, x):
        return TWINS[type(op)](**vars(op))
    if type(op) in SCIPY_TWINS and _is_worth_scipy(op, x) and has_scipy():
        return SCIPY_TWINS[type(op)](**vars(op))
    return op


@functools.cache
def has_scipy() -> bool:
    return importlib.util.find_spec("scipy") is not None


def _has_float32_rows(op: Op, x: Array) -> bool:
    if x.dtype != np.float32 or not x.flags.c_contiguous:
        return False
    dims = getattr(op, "dim", None)
    return dims is None or (dims in [(-1,), (x.ndim - 1,)] and x.shape[-1] <= LONGEST_ROW)


def _is_worth_scipy(op: Op, x: Array) -> bool:
    if isinstance(op, matrix.Pool):  # SciPy's matrices have no float16
        return len(op.rows) * x.shape[1] > WORTH_SCIPY and x.dtype != np.float16
    return x.size > WORTH_SCIPY


def _blocks(*arrays: Array) -> Iterator[list[Array]]:
    flat = [array.reshape(-1) for array in arrays]
    for start in range(0, len(flat[0]), BLOCK):
        yield [array[start : start + BLOCK] for array in flat]


def _odd_polynomial(coefficients: Sequence[float], x: Array) -> Array:
    """c0 x + c1 x^3 + ..., by Horner's rule."""
    squares = x * x
    value = squares * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        value += coefficient
        value *= squares
    value += coefficients[0]
    value *= x
    return value


def _row_sums(x: Array) -> Array:
    """The sum of each row, as a matrix product. NumPy's `sum` is slow on many short rows."""
    width = x.shape[-1]
    return (x.reshape(-1, width) @ np.ones(width, x.dtype)).reshape(*x.shape[:-1], 1)


def _row_dots(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i->...", a, b)[..., None]
