"""Part 7. The layers of a transformer, and the LSTM that came before it.

`reshape` and `chunk` are given: they are two more ops for your engine. GELU and LayerNorm are ops
on arrays, as in part 1. The other tasks work on tensors, as in part 4. The engine computes their
gradients, so do not compute with `.data`.
"""

import numpy as np

from tinygrad_nlp.ops import Array, Grads, Op

from .part2_engine import Tensor, apply
from .part4_nlp import Model, attention


class Reshape(Op):
    """Given. The same elements in the same order, in another shape. One size may be -1."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape

    def forward(self, x: Array) -> Array:
        return x.reshape(self.shape)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad.reshape(x.shape),)


def reshape(x: Tensor, shape: tuple[int, ...]) -> Tensor:
    return apply(Reshape(shape), x)


class Columns(Op):
    """Given. y = x[..., start:stop]. The other columns get a gradient of 0."""

    def __init__(self, start: int, stop: int) -> None:
        self.columns = slice(start, stop)

    def forward(self, x: Array) -> Array:
        return x[..., self.columns]

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        x_grad = np.zeros(x.shape)
        x_grad[..., self.columns] = grad
        return (x_grad,)


def chunk(x: Tensor, count: int) -> list[Tensor]:
    """Given. Split the last axis into `count` equal pieces, from left to right."""
    size = x.shape[-1] // count
    return [apply(Columns(i * size, (i + 1) * size), x) for i in range(count)]


def lstm_cell(
    x: Tensor, h: Tensor, c: Tensor, w_x: Tensor, w_h: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    """One step of an LSTM. Return (new h, new c): the hidden state and the cell state.

    In `rnn_cell`, the gradient usually shrinks at every step back: the vanishing gradient problem.
    Here c is only scaled by a gate and added to, so its gradient can last for many steps.

    x is (texts, dim), h and c are (texts, size), w_x is (dim, 4 * size), w_h is (size, 4 * size)
    and the bias is (4 * size,). The four pieces are, in this order, the input gate, the forget
    gate, the candidate and the output gate:

        i, f, g, o = chunk(x @ w_x + h @ w_h + bias, 4)
        new c = sigmoid(f) * c + sigmoid(i) * tanh(g)
        new h = sigmoid(o) * tanh(new c)

    With all weights 0, each gate is 0.5 and the candidate is 0. So c falls from 2 to 1, and h is
    0.5 * tanh 1:

    >>> one, zeros = Tensor([[1.0]]), Tensor(np.zeros((1, 4)))
    >>> lstm_cell(one, one, Tensor([[2.0]]), zeros, zeros, Tensor(np.zeros(4)))
    (Tensor([[0.3808]]), Tensor([[1.0]]))
    """
    i, f, g, o = chunk(x @ w_x + h @ w_h + bias, 4)
    new_c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    new_h = o.sigmoid() * new_c.tanh()
    return new_h, new_c


GELU_A = np.sqrt(2 / np.pi)
GELU_B = 0.044715


class GELU(Op):
    """A smooth ReLU, in the tanh approximation that GPT-2 uses.

    y is close to x for a large x, and close to 0 for a very negative x, even -1000. With a = GELU_A
    and b = GELU_B, element by element:

        t = tanh(a * (x + b * x^3))
        y = 0.5 * x * (1 + t)
        dy/dx = 0.5 * (1 + t) + 0.5 * x * (1 - t^2) * a * (1 + 3 * b * x^2)

    Write x * x * x. NumPy's x**3 is much slower, and your GPT will spend much of its time here.

    At x = 0, t is 0 and the derivative is 0.5. At x = 10, t is 1, y is 10 and the derivative is 1:

    >>> x = np.array([0.0, 10.0])
    >>> y = GELU().forward(x)
    >>> y.round(4).tolist(), GELU().backward(np.array([6.0, 6.0]), y, x)[0].round(4).tolist()
    ([0.0, 10.0], [3.0, 6.0])
    """

    def forward(self, x: Array) -> Array:
        return 0.5 * x * (1 + np.tanh(GELU_A * (x + GELU_B * x * x * x)))

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        t = np.tanh(GELU_A * (x + GELU_B * x * x * x))
        inner_slope = GELU_A * (1 + 3 * GELU_B * x * x)
        return (grad * 0.5 * (1 + t + x * (1 - t * t) * inner_slope),)


def gelu(x: Tensor) -> Tensor:
    return apply(GELU(), x)


class LayerNorm(Op):
    """Layer normalisation: give each token's vector a mean of 0 and a variance of 1, then rescale.

    This keeps the inputs of every layer at a similar scale, even in a deep model. x is (..., dim),
    and gain and bias are (dim,). Each mean below is along the last axis, with keepdims=True. eps is
    `self.eps`, which prevents 0 / 0 when all elements of a row are equal.

        std = sqrt(mean((x - mean(x))^2) + eps)
        z = (x - mean(x)) / std
        y = z * gain + bias

    Each element of x also changes the mean and the std of its row. That is why dx has two means:

        dz = grad * gain
        dx = (dz - mean(dz) - z * mean(dz * z)) / std        d(gain) = grad * z       d(bias) = grad

    As in Add, you may leave d(gain) and d(bias) in the shape of `grad`. A gain may be 0.

    [1, 5] has the mean 3 and the std 2, so z is [-1, 1]. With grad = [3, 4], the gain gets [-3, 4]:

    >>> x, gain, bias = np.array([1.0, 5.0]), np.array([10.0, 10.0]), np.array([0.0, 1.0])
    >>> y = LayerNorm().forward(x, gain, bias)
    >>> grads = LayerNorm().backward(np.array([3.0, 4.0]), y, x, gain, bias)
    >>> y.round(3).tolist(), grads[1].round(3).tolist()
    ([-10.0, 11.0], [-3.0, 4.0])
    """

    def __init__(self, eps: float = 1e-5) -> None:
        self.eps = eps

    def forward(self, x: Array, gain: Array, bias: Array) -> Array:
        std = np.sqrt(x.var(-1, keepdims=True) + self.eps)
        return (x - x.mean(-1, keepdims=True)) / std * gain + bias

    def backward(self, grad: Array, out: Array, x: Array, gain: Array, bias: Array) -> Grads:
        std = np.sqrt(x.var(-1, keepdims=True) + self.eps)
        z = (x - x.mean(-1, keepdims=True)) / std
        dz = grad * gain
        dx = (dz - dz.mean(-1, keepdims=True) - z * (dz * z).mean(-1, keepdims=True)) / std
        return dx, grad * z, grad


def layer_norm(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return apply(LayerNorm(), x, gain, bias)


def multi_head_attention(
    x: Tensor, w_query: Tensor, w_key: Tensor, w_value: Tensor, w_out: Tensor, heads: int
) -> Tensor:
    """Causal self-attention with several heads, so that a token can attend to several things.

    x and the result are (texts, length, dim), and each weight is (dim, dim). Each head has
    size = dim // heads columns: head 0 has the first `size` of them, head 1 the next, and so on.

    1. The queries are x @ w_query, the keys are x @ w_key, and the values are x @ w_value.
    2. `reshape` each to (texts, length, heads, size), and transpose the two middle axes.
    3. Call your `attention` from part 4, which divides the scores by sqrt(size). Pass the causal
       mask np.tri(length, dtype=bool): a token may see only itself and the tokens before it.
    4. Undo step 2, which concatenates the heads. Return that @ w_out.

    Here all scores are 0, and the values are x. The first token sees only itself. For the second
    token, head 0 gives (2 + 4) / 2, and head 1 gives (10 + 30) / 2:

    >>> x, zeros, eye = Tensor([[[2, 10], [4, 30]]]), Tensor(np.zeros((2, 2))), Tensor(np.eye(2))
    >>> multi_head_attention(x, zeros, zeros, eye, eye, heads=2)
    Tensor([[[2.0, 10.0], [3.0, 20.0]]])
    """
    texts, length, dim = x.shape

    def split(joined: Tensor) -> Tensor:
        return reshape(joined, (texts, length, heads, dim // heads)).transpose(1, 2)

    allowed = np.tri(length, dtype=bool)
    mixed = attention(split(x @ w_query), split(x @ w_key), split(x @ w_value), allowed)
    return reshape(mixed.transpose(1, 2), x.shape) @ w_out


class TransformerBlock(Model):
    """Attention moves information between tokens. Then a feed-forward layer transforms each token.

    Each of the two layers reads a normalised copy of x (this is "pre-norm"), and adds its result to
    x. These residual connections give the gradient a direct path back through many blocks.
    x and the result are (texts, length, dim). All weights, and `heads`, are attributes of self.

        x = x + multi_head_attention(layer_norm(x, gain1, bias1), the four weights, heads)
        x = x + gelu(layer_norm(x, gain2, bias2) @ w_up + bias_up) @ w_down + bias_down

    One token, [1, 5], is normalised to [-1, 1]. It sees only itself, so attention adds [-1, 1].
    With w_down = 0, the feed-forward layer adds nothing:

    >>> block = TransformerBlock(dim=2, heads=1, rng=np.random.default_rng(0))
    >>> block.w_value = block.w_out = Tensor(np.eye(2))
    >>> block.w_down = Tensor(np.zeros((8, 2)))
    >>> block.forward(Tensor([[[1.0, 5.0]]]))
    Tensor([[[0.0, 6.0]]])
    """

    def __init__(self, dim: int, heads: int, rng: np.random.Generator) -> None:
        self.heads = heads
        self.gain1 = Tensor(np.ones(dim))
        self.bias1 = Tensor(np.zeros(dim))
        self.w_query = Tensor(rng.normal(0, dim**-0.5, (dim, dim)))
        self.w_key = Tensor(rng.normal(0, dim**-0.5, (dim, dim)))
        self.w_value = Tensor(rng.normal(0, dim**-0.5, (dim, dim)))
        self.w_out = Tensor(rng.normal(0, 0.01, (dim, dim)))  # small: a new block changes x little
        self.gain2 = Tensor(np.ones(dim))
        self.bias2 = Tensor(np.zeros(dim))
        self.w_up = Tensor(rng.normal(0, dim**-0.5, (dim, 4 * dim)))
        self.bias_up = Tensor(np.zeros(4 * dim))
        self.w_down = Tensor(rng.normal(0, 0.01, (4 * dim, dim)))
        self.bias_down = Tensor(np.zeros(dim))

    def forward(self, x: Tensor) -> Tensor:
        weights = self.w_query, self.w_key, self.w_value, self.w_out
        normalised = layer_norm(x, self.gain1, self.bias1)
        x = x + multi_head_attention(normalised, *weights, self.heads)
        hidden = gelu(layer_norm(x, self.gain2, self.bias2) @ self.w_up + self.bias_up)
        return x + hidden @ self.w_down + self.bias_down
