"""Clearer messages for the errors that layers raise, with the name of the layer that failed."""

import inspect
from typing import TYPE_CHECKING, Any

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.utils.rnn import PackedSequence

if TYPE_CHECKING:
    from tinygrad_nlp.nn.module import Module

ONE_TENSOR = (Tensor, Tensor | None, Tensor | PackedSequence)


def improve(error: Exception, module: "Module", args: tuple[Any, ...], kwargs: Any) -> None:
    """Add the layer's name to the error. If the layer was given a tuple, raise a clearer error."""
    is_new = "_first_seen" not in vars(error) and isinstance(error, TypeError | AttributeError)
    if is_new and _was_given_a_pair(module, args, kwargs):
        clearer = TypeError(
            f"{type(module).__name__} needs a tensor, but got a tuple. Recurrent and attention "
            "layers return a pair, so unpack it first: `output, _ = layer(...)`. "
            "Sequential cannot do that: write a Module with its own forward"
        )
        _name_the_layer(clearer, module)
        raise clearer from None
    if isinstance(error, ShapeError | IndexError) or "_first_seen" in vars(error):
        _name_the_layer(error, module)


def _was_given_a_pair(module: "Module", args: tuple[Any, ...], kwargs: Any) -> bool:
    """Whether `forward` got a pair where its annotations ask for one tensor."""
    try:
        call = inspect.signature(module.forward).bind(*args, **kwargs)
    except (TypeError, ValueError):
        return False
    for name, value in call.arguments.items():
        wanted = call.signature.parameters[name].annotation
        is_pair = type(value) is tuple and len(value) == 2
        if is_pair and isinstance(value[0], Tensor | PackedSequence) and wanted in ONE_TENSOR:
            return True
    return False


def _name_the_layer(error: Exception, module: "Module") -> None:
    """Add to the message the path, within `module`, of the layer that raised the error.

    The error passes through every enclosing module, and each one calls this function. The outermost
    module calls it last, so the final message has the full path.
    """
    if "_first_seen" not in vars(error):  # the innermost module is the first to see it
        vars(error)["_first_seen"] = (id(module), str(error))
    layer_id, message = vars(error)["_first_seen"]
    for path, inner in module.named_modules():
        if path and id(inner) == layer_id:
            error.args = (f"{message} (in layer {path!r} of {type(module).__name__})",)
