"""The work behind `Module.state_dict` and `Module.load_state_dict`.

As in PyTorch, each module in the tree handles its own tensors, so a subclass can change how they
are saved or loaded. To do that, it overrides `state_dict`, `_save_to_state_dict` or
`_load_from_state_dict`, or it defines `get_extra_state` and `set_extra_state`.
"""

import itertools
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from tinygrad_nlp import nn
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.subclassing import accepts, overrides

if TYPE_CHECKING:
    from tinygrad_nlp.nn.module import Module

State = dict[str, Any]
Write = Callable[[], object]

EXTRA_STATE = "_extra_state"


def save(module: "Module", destination: State, prefix: str, keep_vars: bool) -> None:
    """Put the state of the module, and then that of its children, into `destination`."""
    module._save_to_state_dict(destination, prefix, keep_vars)
    for name, child in module._child_modules():
        options: Any = {
            "destination": destination,
            "prefix": f"{prefix}{name}.",
            "keep_vars": keep_vars,
        }
        if overrides(child, nn.Module, "state_dict") and accepts(child.state_dict, **options):
            child.state_dict(**options)
        else:
            save(child, **options)


def save_own(self: "Module", destination: State, prefix: str, keep_vars: bool) -> None:
    """`_save_to_state_dict`: one module's state, without that of its children."""
    for name, tensor in _saved_tensors(self).items():
        destination[prefix + name] = tensor if keep_vars else tensor.detach()
    if hasattr(type(self), "get_extra_state"):
        destination[prefix + EXTRA_STATE] = self.get_extra_state()  # type: ignore[attr-defined]


def load(module: "Module", state: Mapping[str, Any], strict: bool) -> tuple[list[str], list[str]]:
    """Load the whole tree, and return the missing keys and the unexpected keys."""
    missing: list[str] = []
    unexpected: list[str] = []
    errors: list[str] = []
    writes: list[Write] = []  # they run after all checks, so a failed load changes nothing
    metadata = getattr(state, "_metadata", {})

    def visit(part: "Module", given: State, prefix: str) -> None:
        if overrides(part, nn.Module, "_load_from_state_dict"):
            about = metadata.get(prefix[:-1], {})
            part._load_from_state_dict(given, prefix, about, True, missing, unexpected, errors)
        else:
            writes.extend(_plan(part, given, prefix, missing, unexpected, errors))
        shares = _by_child(part, given, prefix)
        for name, child in part._child_modules():
            visit(child, shares.get(name, {}), f"{prefix}{name}.")

    visit(module, dict(state), "")
    if strict and (missing or unexpected):
        own = module.state_dict()
        if own.keys() != state.keys():
            raise RuntimeError(
                f"the state_dict does not fit {type(module).__name__}: "
                f"missing keys {missing}, unexpected keys {unexpected}"
            )
        # The keys are those that a subclass's own `state_dict` gives.
        for key in unexpected:
            writes.extend(_plan_copy(key, own[key], state[key], errors))
        missing.clear()
        unexpected.clear()
    if errors:
        raise ShapeError(f"the state_dict does not fit {type(module).__name__}: {errors[0]}")
    for write in writes:
        write()
    return missing, unexpected


def share_memory(module: "Module", state: Mapping[str, Any]) -> None:
    """Make each of the module's tensors use the memory of the tensor with its key in `state`."""
    for key, tensor in module.state_dict(keep_vars=True).items():
        if isinstance(tensor, Tensor) and key in state:
            tensor.data = state[key].detach()


def load_own(
    self: "Module",
    state_dict: State,
    prefix: str,
    local_metadata: State,
    strict: bool,
    missing_keys: list[str],
    unexpected_keys: list[str],
    error_msgs: list[str],
) -> None:
    """`_load_from_state_dict`: load one module's state, without that of its children."""
    missing, unexpected = (missing_keys, unexpected_keys) if strict else ([], [])
    for write in _plan(self, state_dict, prefix, missing, unexpected, error_msgs):
        write()


def _plan(
    module: "Module",
    given: State,
    prefix: str,
    missing: list[str],
    unexpected: list[str],
    errors: list[str],
) -> list[Write]:
    """The copies that will load one module's own state. Any mismatch is added to the lists."""
    own: State = {prefix + name: tensor for name, tensor in _saved_tensors(module).items()}
    writes = []
    for key in own:
        if key in given:
            writes += _plan_copy(key, own[key], given[key], errors)
    if hasattr(type(module), "set_extra_state"):
        key = prefix + EXTRA_STATE
        own[key] = None
        if key in given:
            writes.append(partial(module.set_extra_state, given[key]))  # type: ignore[attr-defined]
    missing += [key for key in own if key not in given]
    unexpected += [key for key in _by_child(module, given, prefix).get(None, {}) if key not in own]
    return writes


def _plan_copy(key: str, tensor: Tensor, value: Tensor, errors: list[str]) -> list[Write]:
    materialize = getattr(tensor, "materialize", None)
    if materialize is not None:  # a lazy layer's tensor, which has no shape yet
        return [partial(materialize, value.shape), partial(_copy, tensor, value)]
    if tuple(value.shape) != tensor.shape:
        errors.append(
            f"size mismatch for {key}: the state_dict has {value.shape}, "
            f"and the module has {tensor.shape}"
        )
        return []
    return [partial(_copy, tensor, value)]


def _copy(tensor: Tensor, value: Tensor) -> None:
    if tensor.is_meta:  # it has no memory to copy into yet
        tensor.data = tensor.new_zeros(tensor.shape)
    tensor.detach().copy_(value.detach())


def _saved_tensors(module: "Module") -> dict[str, Tensor]:
    is_saved = module._part_names["parameters"] | module._part_names["buffers"]
    return {name: tensor for name, tensor in module._own_tensors().items() if is_saved[name]}


def _by_child(module: "Module", given: State, prefix: str) -> dict[str | None, State]:
    """The entries under `prefix`, grouped by their child module's name. The rest is at None."""
    children = dict(module._child_modules())
    shares: dict[str | None, State] = {}
    for key, value in given.items():
        if str(key).startswith(prefix):
            path = str(key).removeprefix(prefix).split(".")[:-1]
            beginnings = itertools.accumulate(path, "{}.{}".format)  # a name may have a dot in it
            owner = next((name for name in beginnings if name in children), None)
            shares.setdefault(owner, {})[key] = value
    return shares
