"""`torch._foreach_add_` and similar functions, which apply one operation to a list of tensors.

They save time on a GPU, so custom optimizers use them. Here each one is a plain loop.
"""

from collections.abc import Callable, Sequence
from typing import Any

from tinygrad_nlp.engine import Tensor

PREFIX = "_foreach_"

# What each does to one tensor. A name that ends in _ writes that result into the tensor.
RULES: dict[str, Callable[..., Tensor]] = {
    "abs": Tensor.abs,
    "add": Tensor.add,
    "addcdiv": lambda x, tensor1, tensor2, value=1: x.addcdiv(tensor1, tensor2, value=value),
    "addcmul": lambda x, tensor1, tensor2, value=1: x.addcmul(tensor1, tensor2, value=value),
    "clamp_max": Tensor.clamp_max,
    "clamp_min": Tensor.clamp_min,
    "copy": lambda x, src, non_blocking=False: src.to(x.dtype),
    "div": Tensor.div,
    "exp": Tensor.exp,
    "lerp": Tensor.lerp,
    "log": Tensor.log,
    "max": Tensor.max,
    "maximum": Tensor.maximum,
    "minimum": Tensor.minimum,
    "mul": Tensor.mul,
    "neg": Tensor.neg,
    "norm": lambda x, ord=2, dtype=None: x.norm(ord, dtype=dtype),
    "pow": lambda x, exponent: x**exponent,  # x may be a number
    "reciprocal": Tensor.reciprocal,
    "rsqrt": Tensor.rsqrt,
    "sign": Tensor.sign,
    "sqrt": Tensor.sqrt,
    "sub": Tensor.sub,
    "zero": lambda x: x.new_zeros(x.shape),
}


def function_named(name: str) -> Callable[..., Sequence[Tensor]] | None:
    """The function for a name such as `_foreach_add_`, or None if there is none."""
    rule = RULES.get(name.removeprefix(PREFIX).removesuffix("_"))
    if rule is None:
        return None

    def for_each(*args: Any, **options: Any) -> Sequence[Tensor]:
        lengths = {len(each) for each in (*args, *options.values()) if _is_list(each)}
        if len(lengths) != 1:
            raise RuntimeError(f"{name} needs lists of equal length, got {sorted(lengths)}")
        results = []
        for at in range(lengths.pop()):
            own_args = [_item(each, at) for each in args]
            result = rule(*own_args, **{key: _item(each, at) for key, each in options.items()})
            results.append(own_args[0].copy_(result) if name.endswith("_") else result)
        return results if name.endswith("_") else tuple(results)

    return for_each


def _is_list(argument: object) -> bool:
    return isinstance(argument, list | tuple)


def _item(argument: Any, at: int) -> Any:
    """A list has a value for each tensor. Anything else is the same for all."""
    return argument[at] if _is_list(argument) else argument
