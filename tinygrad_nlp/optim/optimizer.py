"""Optimizer, the base class of all optimizers: parameter groups, state and the update loop."""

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

required = object()  # marks a setting with no default. Optimizers copied from PyTorch import it.


class CommonSwitches(TypedDict, total=False):
    """PyTorch's other keyword arguments for an optimizer.

    `foreach` and `fused` choose among PyTorch's implementations, and change nothing here.
    `maximize` is not supported, so it must be False.
    """

    foreach: bool | None
    fused: bool | None
    maximize: bool


class Switches(CommonSwitches, total=False):
    """The same for an optimizer without AMSGrad, in which `amsgrad` must be False too."""

    amsgrad: bool


class Optimizer:
    """The base class of all optimizers. An optimizer uses the gradients to lower the loss.

    `params` is the tensors to train, such as `model.parameters()`. It may also be a list of
    parameter groups. A parameter group is a dict with its own "params" and its own settings, such
    as the learning rate "lr".

    The attribute `param_groups` holds the settings. The attribute `state` holds what the optimizer
    remembers about each parameter, such as its momentum.

    >>> w = torch.tensor([0.0], requires_grad=True)
    >>> optimizer = torch.optim.SGD([w], lr=0.25)
    >>> for _ in range(20):
    ...     optimizer.zero_grad()
    ...     loss = ((w - 3) ** 2).sum()
    ...     loss.backward()
    ...     optimizer.step()
    >>> round(w.item(), 3)
    3.0

    To write your own optimizer, subclass this class. Define the update rule on NumPy arrays in
    `_update`, or override `step`.
    """

    _own_setting: str | None = None  # a setting that most other optimizers do not have

    def __init__(self, params: Params, defaults: Mapping[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("an optimizer needs an iterable of tensors: write [tensor]")
        listed: list[Any] = list(params)
        if not listed:
            raise ValueError("the optimizer got an empty parameter list")
        self.defaults = dict(defaults)
        self.state: defaultdict[Tensor, State] = defaultdict(dict)
        self.param_groups: list[Group] = []
        groups = listed if isinstance(listed[0], dict) else [{"params": listed}]
        for group in groups:
            self.add_param_group(group)
        keep_freed_memory()  # training is about to begin

    def step(self, closure: Callable[[], Tensor] | None = None) -> Tensor | None:
        """Update, in place, every parameter that has a gradient. Call it after `backward()`.

        It does not clear the gradients. The optional `closure` is a function that computes the loss
        and its gradients. `step` calls it first, and returns its loss.

        >>> w = torch.tensor([1.0, 2.0], requires_grad=True)
        >>> optimizer = torch.optim.SGD([w], lr=0.1)
        >>> (w**2).sum().backward()
        >>> optimizer.step()
        >>> w, w.grad
        (tensor([0.8000, 1.6000], requires_grad=True), tensor([2., 4.]))
        """
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        with np.errstate(all="ignore"):  # as in PyTorch, an overflow gives inf with no warning
            for group in self.param_groups:
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        self._move(parameter, parameter.grad, group)
        return loss

    def _move(self, parameter: Tensor, grad: Tensor, group: Group) -> None:
        """Update one parameter: pass its plain arrays to the update rule, `_update`."""
        state = self.state[parameter]
        self._begin_step(parameter, state, group)
        buffers = {name: value.array for name, value in state.items() if isinstance(value, Tensor)}
        if blocks.needs_detour(self._update, parameter, grad):  # if large or sparse, for example
            blocks.update_in_blocks(self._update, parameter, grad, state, group)
        else:
            plain_state = state | buffers  # with an array in place of each tensor
            self._update(parameter.array, grad.array, plain_state, group)
        if state["step"] % blocks.FLUSH_EVERY == 0 and not grad.is_sparse:
            blocks.flush(buffers, group)  # a tiny momentum is slow to compute with, so it becomes 0
        # A graph that still needs the old weights must raise an error, and not use the new ones.
        mark_edited(parameter.array, *buffers.values())

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Clear the gradients. Without this, `backward()` adds to those of the last step.

        Each `grad` becomes None, or with `set_to_none=False` is filled with zeros.

        >>> w = torch.tensor([1.0], requires_grad=True)
        >>> optimizer = torch.optim.SGD([w], lr=0.1)
        >>> (3 * w).backward()
        >>> (3 * w).backward()
        >>> w.grad
        tensor([6.])
        >>> optimizer.zero_grad()
        >>> (3 * w).backward()
        >>> w.grad
        tensor([3.])
        """
        for parameter in self._parameters():
            if set_to_none:
                parameter.grad = None
            elif parameter.grad is not None:
                parameter.grad.detach_()
                parameter.grad.zero_()

    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        """The update rule. Change `weight` in place, and keep what you need in `state`.

        Do not change `grad`.
        """
        raise NotImplementedError(f"{type(self).__name__} has no update rule")

    def _buffers(self, group: Group) -> dict[str, float]:
        """The arrays that the update rule keeps for each parameter, with their initial values."""
        return {}

    def _begin_step(self, parameter: Tensor, state: State, group: Group) -> None:
        """Count the step, and create the arrays that the update rule needs, if they are missing."""
        state["step"] = int(state.get("step", 0)) + 1
        for name, start in sorted(self._buffers(group).items()):
            if state.get(name) is None:
                state[name] = wrap(np.full(parameter.shape, start, parameter.dtype))

    def add_param_group(self, param_group: Group) -> None:
        """Add parameters with their own settings, such as a lower learning rate for embeddings."""
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError(
                "the parameters are in a set, but a state_dict needs a fixed order: pass a list"
            )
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
        """The state and the settings, for a checkpoint. Each parameter appears as its index.

        The result is not a copy, so the next step changes it, including its step count. To keep the
        current state, use `copy.deepcopy(optimizer.state_dict())`.
        """
        positions = {parameter: at for at, parameter in enumerate(self._parameters())}
        return {
            "state": {positions[p]: state for p, state in self.state.items()},
            "param_groups": [
                {**group, "params": [positions[p] for p in group["params"]]}
                for group in self.param_groups
            ],
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume from a `state_dict()`. The dict is copied, so later steps do not change it."""
        saved = copy.deepcopy(state_dict)
        sizes = [len(group["params"]) for group in saved["param_groups"]]
        own_sizes = [len(group["params"]) for group in self.param_groups]
        if sizes != own_sizes:
            raise ValueError(
                f"the state_dict is for parameter groups of other sizes: it has {sizes} "
                f"parameters, and the optimizer has {own_sizes}"
            )
        for group in saved["param_groups"]:
            _check_supported(group, self.defaults)
            _check_same_kind(group, self)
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
    """Cast a saved state to the parameter's dtype, except for the tensors that are counters."""
    for name, value in state.items():
        if not isinstance(value, Tensor) or name in ("step", "mu_product"):
            continue
        if value.shape == parameter.shape:
            state[name] = value.to(parameter.dtype)
        elif value.ndim and name in buffers:
            raise ValueError(
                f"the state_dict's {name} has shape {value.shape}, "
                f"but its parameter has {parameter.shape}"
            )
    return state


def check_switches(switches: CommonSwitches) -> None:
    """Raise an error for an unknown keyword argument, or for a switch that must be off."""
    unknown = switches.keys() - Switches.__annotations__.keys()
    if unknown:
        raise TypeError(f"the optimizer got an unexpected keyword argument {min(unknown)!r}")
    _check_supported(dict(switches), {})


def _check_supported(group: Group, defaults: Group) -> None:
    """Raise an error for an unsupported setting. One that is among `defaults` is supported."""
    for name in ("amsgrad", "maximize"):  # a group may carry any other key, such as a name
        if group.get(name) and name not in defaults:
            raise ValueError(f"{name} is not supported by tinygrad_nlp in this optimizer")


def _check_same_kind(saved_group: Group, optimizer: Optimizer) -> None:
    """Reject another optimizer's state: its step count without our averages gives wrong steps."""
    if optimizer._own_setting and optimizer._own_setting not in saved_group:
        raise ValueError(
            f"the state_dict is from another kind of optimizer than "
            f"{type(optimizer).__name__}: it has no setting {optimizer._own_setting}"
        )


def _check_settings(group: Group) -> None:
    for name in ("lr", "eps", "weight_decay", "momentum", "alpha", "lr_decay", "momentum_decay"):
        if group.get(name) is required:
            raise ValueError(f"this optimizer needs a value for {name}")
        if isinstance(group.get(name), int | float | Tensor | np.number) and not group[name] >= 0:
            raise ValueError(f"{name} must be at least 0, got {group[name]}")
    if not all(0 <= beta < 1 for beta in group.get("betas", ())):
        raise ValueError(f"betas must be at least 0 and below 1, got {group['betas']}")
