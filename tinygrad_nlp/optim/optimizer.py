"""What all optimizers share: parameter groups, state, and the loop over the parameters."""

import copy
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypedDict

import numpy as np

from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.engine.edits import mark_edited
from tinygrad_nlp.engine.grad_mode import enable_grad
from tinygrad_nlp.optim import blocks
from tinygrad_nlp.optim.blocks import Group, State
from tinygrad_nlp.support.allocator import keep_freed_memory
from tinygrad_nlp.support.dtypes import Array

Params: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]]

required = object()  # PyTorch's default for a setting that has none, which copied optimizers import


class Switches(TypedDict, total=False):
    """Two choose among PyTorch's kernels, which give the same numbers. Two must be off."""

    foreach: bool | None
    fused: bool | None
    amsgrad: bool
    maximize: bool


class Optimizer:
    """Subclasses give the rule, `_update`, on plain arrays. Yours may override `step` instead."""

    def __init__(self, params: Params, defaults: Mapping[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("an optimizer needs an iterable of tensors: write [tensor]")
        listed: list[Any] = list(params)
        if not listed:
            raise ValueError("the optimizer got an empty parameter list")
        self.defaults = dict(defaults)
        self.state: defaultdict[Tensor, State] = defaultdict(dict)
        self.param_groups: list[Group] = []
        for group in listed if isinstance(listed[0], dict) else [{"params": listed}]:
            self.add_param_group(group)
        keep_freed_memory()  # training is about to begin

    def step(self, closure: Callable[[], Tensor] | None = None) -> Tensor | None:
        """Move every parameter that has a gradient. `closure` recomputes the loss first."""
        loss = None if closure is None else enable_grad()(closure)()
        with np.errstate(all="ignore"):
            for group in self.param_groups:
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        self._move(parameter, parameter.grad, group)
        return loss

    def _move(self, parameter: Tensor, grad: Tensor, group: Group) -> None:
        state = self.state[parameter]
        self._begin_step(parameter, state, group)
        buffers = {name: value.array for name, value in state.items() if isinstance(value, Tensor)}
        if blocks.needs_detour(self._update, parameter, grad):
            blocks.update_in_blocks(self._update, parameter, grad, state, group)
        else:
            self._update(parameter.array, grad.array, state | buffers, group)
        if state["step"] % blocks.FLUSH_EVERY == 0 and not grad.is_sparse:
            blocks.flush(buffers)
        mark_edited(parameter.array, *buffers.values())

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Clear the gradients. Without this, backward() adds to those of the last step."""
        for parameter in self._parameters():
            grad = parameter.grad
            parameter.grad = None if set_to_none or grad is None else grad.detach_().zero_()

    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        """Edit `weight` in place, and keep what you need in `state`. `grad` must stay as it is."""
        raise NotImplementedError(f"{type(self).__name__} has no update rule")

    def _buffers(self, group: Group) -> dict[str, float]:
        """The arrays that the rule keeps for each parameter, and the value that they start at."""
        return {}

    def _begin_step(self, parameter: Tensor, state: State, group: Group) -> None:
        state["step"] = int(state.get("step", 0)) + 1
        for name in sorted(self._buffers(group).keys() - state.keys()):
            start = self._buffers(group)[name]
            state[name] = wrap(np.full(parameter.shape, start, parameter.dtype))

    def add_param_group(self, param_group: Group) -> None:
        """Add parameters with settings of their own, such as a lower rate for embeddings."""
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("a set has no fixed order, which a state_dict relies on: pass a list")
        parameters = [given] if isinstance(given, Tensor) else list(given)
        if not parameters and isinstance(given, Iterator):
            warnings.warn("this group's generator of parameters is empty or used up", stacklevel=3)
        for parameter in parameters:
            if not isinstance(parameter, Tensor):
                raise TypeError(f"an optimizer updates tensors, not {type(parameter).__name__}")
            if not parameter.is_leaf:
                raise ValueError("can't optimize a non-leaf Tensor: it is the result of an op")
        if not set(parameters).isdisjoint(self._parameters()):
            raise ValueError("some parameters appear in more than one parameter group")
        group = {**self.defaults, **param_group, "params": parameters}
        _check_supported(group, self.defaults)
        _check_settings(group)
        self.param_groups.append(group)

    def state_dict(self) -> dict[str, Any]:
        """The state and the groups, with parameters as their positions. It shares memory."""
        positions = {parameter: at for at, parameter in enumerate(self._parameters())}
        return {
            "state": {positions[p]: dict(state) for p, state in self.state.items()},
            "param_groups": [
                {**group, "params": [positions[p] for p in group["params"]]}
                for group in self.param_groups
            ],
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from a copy of `state_dict`, so that the optimizer it came from is unaffected."""
        saved = copy.deepcopy(state_dict)
        sizes = [len(group["params"]) for group in saved["param_groups"]]
        if sizes != [len(group["params"]) for group in self.param_groups]:
            raise ValueError(f"the state_dict is for parameter groups of other sizes: {sizes}")
        for group in saved["param_groups"]:
            _check_supported(group, self.defaults)
        positions = [at for group in saved["param_groups"] for at in group["params"]]
        parameters = dict(zip(positions, self._parameters()))
        buffers = {name for group in self.param_groups for name in self._buffers(group)}
        states = {
            parameters[at]: _fitted(state, parameters[at], buffers.union(blocks.MOMENTA))
            for at, state in saved["state"].items()
        }
        self.state = defaultdict(dict, states)
        for group, saved_group in zip(self.param_groups, saved["param_groups"]):
            group.update(saved_group, params=group["params"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def _parameters(self) -> list[Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self.defaults.items())
        return f"{type(self).__name__}({settings})"


def _fitted(state: State, parameter: Tensor, buffers: set[str]) -> State:
    """Saved state in the parameter's dtype. PyTorch's 0-d counters become numbers."""
    for name, value in state.items():
        if isinstance(value, Tensor) and name in ("step", "mu_product"):
            state[name] = value.item()
        elif isinstance(value, Tensor) and value.shape == parameter.shape:
            state[name] = value.to(parameter.dtype)
        elif isinstance(value, Tensor) and value.ndim and name in buffers:
            raise ValueError(
                f"the state_dict's {name} has shape {value.shape}, "
                f"but its parameter has {parameter.shape}"
            )
    return state


def check_switches(switches: Switches) -> None:
    if unknown := switches.keys() - Switches.__annotations__.keys():
        raise TypeError(f"the optimizer got an unexpected keyword argument {min(unknown)!r}")
    _check_supported(dict(switches), {})


def _check_supported(group: Group, defaults: Group) -> None:
    """An optimizer of your own that has such a setting among its defaults implements it."""
    for name in ("amsgrad", "maximize"):  # a group may carry any other key, such as a name
        if group.get(name) and name not in defaults:
            raise ValueError(f"{name} is not supported by tinygrad_nlp's optimizers")


def _check_settings(group: Group) -> None:
    for name in ("lr", "eps", "weight_decay", "momentum", "alpha", "lr_decay", "momentum_decay"):
        if group.get(name) is required:
            raise ValueError(f"this optimizer needs a value for {name}")
        if isinstance(group.get(name), int | float | Tensor | np.number) and not group[name] >= 0:
            raise ValueError(f"{name} must be at least 0, got {group[name]}")
    if not all(0 <= beta < 1 for beta in group.get("betas", ())):
        raise ValueError(f"betas must be at least 0 and below 1, got {group['betas']}")
