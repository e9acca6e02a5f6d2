"""The checks and hints for part 7: the LSTM cell and the layers of a transformer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tinygrad_nlp.exercises.checks.graphs import on_tensors, value_and_gradients
from tinygrad_nlp.exercises.checks.ops import op_task
from tinygrad_nlp.exercises.task import Case, Mistake, Task
from tinygrad_nlp.testing import samplers as s


def exact_op_task(name: str, cases: Callable[[s.Rng], Case], mistakes: Sequence[Mistake]) -> Task:
    """Compared with the solution's backward rule: finite differences fail on extreme inputs."""
    return replace(op_task(name, cases, mistakes), expect=None, count=60)


def _gates(rng: s.Rng) -> Case:
    texts, dim, size = (s.between(rng, 1, 3) for _ in range(3))
    state, gates = (texts, size), 4 * size
    shapes = {"x": (texts, dim), "h": state, "c": state}
    weights = {"w_x": (dim, gates), "w_h": (size, gates), "bias": (gates,)}
    return {name: s.values(rng, shape) for name, shape in {**shapes, **weights}.items()}


def _new_state(work: Any, **case: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for at, name in enumerate(["new h", "new c"]):
        leaves = {key: work.Tensor(value) for key, value in case.items()}
        state = work.lstm_cell(*leaves.values())
        is_pair = isinstance(state, tuple | list) and len(state) == 2
        assert is_pair, "It must return two tensors: (new h, new c)."
        results = value_and_gradients(work, state[at], leaves)
        found |= {f"{title}, for {name}": value for title, value in results.items()}
    return found


def _activations(rng: s.Rng) -> Case:
    return {"x": s.values(rng, s.shape(rng, 1, min_size=1)) * s.pick(rng, 1, 1, 1, 3, 500, 0)}


def _vectors(rng: s.Rng) -> Case:
    """In the rows that barely vary, eps matters."""
    dim = s.pick(rng, 2, 3, 3, 5)
    x = s.values(rng, (*s.shape(rng, 0, 2, min_size=1), dim))
    gain = s.values(rng, (dim,))
    gain[0] *= s.pick(rng, 1, 1, 0)
    case = {"x": s.pick(rng, x, x, x, x / 100, x * 500, np.ones_like(x)), "gain": gain}
    return {"eps": s.pick(rng, 1e-5, 1e-5, 0.1), **case, "bias": s.values(rng, (dim,))}


def _heads(rng: s.Rng) -> Case:
    heads, size = s.between(rng, 1, 3), s.between(rng, 1, 3)
    dim, length = heads * size, s.pick(rng, 1, 2, 2, 3, 4, 70)
    x = s.values(rng, (s.between(rng, 1, 2), length, dim))
    names = "w_query", "w_key", "w_value", "w_out"
    weights = {name: s.values(rng, (dim, dim)) / dim for name in names}
    return {"x": x * s.pick(rng, 1, 1, 1, 20 if length < 5 else 1), **weights, "heads": heads}


def with_random_weights(model: Any) -> Any:
    """A new model's gains of 1 and biases of 0 would hide a mix-up."""
    rng = np.random.default_rng(0)
    for weight in model.weights():
        weight.data = s.values(rng, weight.shape) / 2
    return model


def named_weights(work: Any, model: Any) -> dict[str, Any]:
    return {f"self.{name}": w for name, w in vars(model).items() if isinstance(w, work.Tensor)}


def _tokens(rng: s.Rng) -> Case:
    dim, heads = s.pick(rng, (3, 1), (4, 2), (6, 2), (6, 3))
    return {"x": s.values(rng, (s.between(rng, 1, 2), s.between(rng, 1, 4), dim)), "heads": heads}


def _block(work: Any, x: Any, heads: int) -> dict[str, Any]:
    block = with_random_weights(work.TransformerBlock(x.shape[-1], heads, np.random.default_rng(0)))
    leaves = {"x": work.Tensor(x)} | named_weights(work, block)
    return value_and_gradients(work, block.forward(leaves["x"]), leaves)


VARIANCE = "np.sqrt(x.var(-1, keepdims=True) + self.eps)\n        return"
CAUSAL = "np.tri(length, dtype=bool)"

# fmt: off
TASKS = [
    Task("lstm_cell", _gates, _new_state, count=20, mistakes=[
        ("i, f, g, o", "f, i, g, o", "The input gate comes first, and the forget gate second."),
        ("i, f, g, o", "i, f, o, g", "The candidate is third, and the output gate last."),
        ("g.tanh()", "g.sigmoid()", "The candidate is not a gate: it goes through tanh."),
        ("new_c.tanh()", "c.tanh()", "The new h is made from the new c, and not the old one."),
        ("new_c.tanh()", "new_c", "The new h uses tanh(new c)."),
        ("new_h, new_c", "new_c, new_h", "Return h first, and then c."),
        ("* c +", "* c.data +",
         "`c.data` is outside the graph, so no gradient flows back through time."),
    ]),
    exact_op_task("GELU", _activations, [
        ("1 + t + x * (1 - t * t) * inner_slope", "1 + t",
         "t depends on x too, so the product rule gives a second term."),
        (" * inner_slope", "",
         "By the chain rule, also multiply by the derivative of the expression inside the tanh."),
        ("3 * GELU_B", "GELU_B", "The derivative of x^3 is 3 x^2."),
        ("grad * 0.5", "0.5", "The chain rule multiplies the derivative by `grad`."),
    ]),
    exact_op_task("LayerNorm", _vectors, [
        (VARIANCE, "x.std(-1, keepdims=True) + self.eps\n        return",
         "eps goes inside the square root."),
        (VARIANCE, VARIANCE.replace("-1,", "-1, ddof=1,"), "Divide by dim, and not by dim - 1."),
        (VARIANCE, VARIANCE.replace("-1,", ""), "Take the variance along the last axis."),
        (" - dz.mean(-1, keepdims=True) - z * (dz * z).mean(-1, keepdims=True)", "",
         "The mean and the std depend on x too. They give the two means in dx."),
        ("dz = grad * gain", "dz = grad", "The gradient of x is multiplied by the gain too."),
        ("grad * z, grad", "grad * x, grad", "The gain multiplies z, and not x."),
    ]),
    Task("multi_head_attention", _heads,
         on_tensors("multi_head_attention", "x w_query w_key w_value w_out"), mistakes=[
        (CAUSAL, "np.ones((length, length), bool)",
         "A token can see the later tokens, which the model must predict. Use a causal mask."),
        (CAUSAL, CAUSAL + ".T", "The mask is transposed: row i allows the columns up to i."),
        (CAUSAL, "np.tri(length, k=-1, dtype=bool)", "A token may see itself too."),
        ("(texts, length, heads, dim // heads)).transpose(1, 2)",
         "(texts, heads, length, dim // heads))",
         "A reshape alone mixes up tokens and heads. Split the last axis, and then transpose."),
        ("mixed.transpose(1, 2)", "mixed", "Transpose back before you join the heads."),
        ("split(x @ w_query)", "split(x @ w_query) / heads**0.5",
         "Divide the scores by the square root of a head's size, and not of dim."),
        (" @ w_out", "", "The joined heads are multiplied by w_out."),
    ]),
    Task("TransformerBlock", _tokens, _block, count=20, mistakes=[
        ("x = x + multi", "x = multi", "The residual connection around attention is missing."),
        ("x = x + multi", "x = normalised + multi", "Add to x itself, not to its normalised copy."),
        ("return x + hidden", "return hidden", "The second residual connection is missing."),
        ("self.gain2, self.bias2", "self.gain1, self.bias1",
         "Each layer_norm has its own gain and bias."),
        ("x = x + multi_head_attention(normalised, *weights, self.heads)\n"
         "        hidden = gelu(layer_norm(x,",
         "old, x = x, x + multi_head_attention(normalised, *weights, self.heads)\n"
         "        hidden = gelu(layer_norm(old,",
         "The feed-forward layer reads the new x, after the result of attention was added."),
        ("gelu(", "Tensor.relu(", "The activation here is gelu."),
        (" + self.bias_down", "", "bias_down is missing."),
    ]),
]
# fmt: on
