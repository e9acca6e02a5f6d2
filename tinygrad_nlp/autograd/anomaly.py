"""Anomaly detection: raising an error at the first op that produces a NaN or an infinity."""

import copy
import linecache
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.forgetting import recalled
from tinygrad_nlp.engine.grad_mode import mode, no_grad
from tinygrad_nlp.engine.gradients import Gradient, Sent
from tinygrad_nlp.engine.graph import Node, newest_first
from tinygrad_nlp.engine.hooks import as_tensor
from tinygrad_nlp.engine.observer import Observer
from tinygrad_nlp.ops import Array, Op, reductions
from tinygrad_nlp.support.frames import users_frame
from tinygrad_nlp.support.keywords import also_taking

_origins: WeakKeyDictionary[Node, str] = WeakKeyDictionary()


class AnomalyError(RuntimeError):
    """An op or its backward rule produced a NaN or an infinity."""


class detect_anomaly:
    """A `with` block that raises `AnomalyError` at the first op that gives a NaN or an infinity.

    It checks the forward pass and the backward pass in this thread. The error names the op and
    your line of code. The check is slow, so use it only for debugging.
    """

    def __enter__(self) -> None:
        self._previous, mode.observer = mode.observer, _Detector(mode.observer)

    def __exit__(self, *exception: object) -> None:
        mode.observer = self._previous


class set_detect_anomaly(detect_anomaly):
    """Switch `detect_anomaly` on or off. A `with` block switches it back at its end."""

    @also_taking(mode="enabled")
    def __init__(self, enabled: bool) -> None:
        self._previous = others = mode.observer
        while isinstance(others, _Detector):
            others = others.previous
        mode.observer = _Detector(others) if enabled else others

    def __enter__(self) -> None:
        pass


class _Detector(Observer):
    def op_ran(self, op: Op, inputs: Sequence[Tensor], output: Tensor) -> None:
        super().op_ran(op, inputs, output)
        if output.grad_fn:
            _origins[output.grad_fn] = _users_line()
        arrays, result = [tensor.array for tensor in inputs], output.array
        faulty = np.isnan(result)
        if not faulty.any() and np.isinf(result).any():
            faulty = _unintended_infinities(op, arrays, output)
        if faulty.any():
            name = type(op).__name__
            given = [at for at, array in enumerate(arrays) if np.isnan(array).any()]
            cause = f" Its input {given[0]} held NaN already: check the data." if given else ""
            raise AnomalyError(
                f"{name} produced {_describe(result, faulty)} in the forward pass"
                f"{_inputs_there(arrays, faulty)}.{cause}\n{_users_line()}"
            )

    def rule_ran(self, node: Node, upstream: Gradient, sent: Sent) -> None:
        super().rule_ran(node, upstream, sent)
        for position, grad in enumerate(sent):
            if grad is not None and (faulty := ~np.isfinite(_numbers(grad))).any():
                recalled(newest_first(node))
                unknown = "Run the forward pass under detect_anomaly too, to see the op's line."
                was_given = not np.isfinite(_numbers(upstream)).all()
                cause = " Its upstream gradient was not finite either." if was_given else ""
                raise AnomalyError(
                    f"{node.name()} produced {_describe(_numbers(grad), faulty)} in the backward "
                    f"pass, in the gradient of input {position}"
                    f"{_inputs_there(node.saved[1:], faulty)}.{cause}\n"
                    f"{_origins.get(node, unknown)}"
                )


def _unintended_infinities(op: Op, arrays: list[Array], output: Tensor) -> Array:
    """Where the op itself made an infinity. Those that come from a mask's -inf are intended."""
    infinite: Array = np.isinf(output.array)
    if output.ndim == 0 and isinstance(op, reductions.Sum | reductions.Mean):
        return infinite  # a total, such as the loss, that a mask has leaked into
    if not output.requires_grad and (mode.grad_enabled or np.isin(arrays[0], (0, 1)).all()):
        infinite = infinite & (output.array > 0)  # log(tril(ones)) is a way to write a mask
    if any(np.isinf(array).any() for array in arrays):
        unmasked = [np.where(np.isinf(array), np.ones_like(array), array) for array in arrays]
        with np.errstate(all="ignore"):
            infinite = infinite & np.isinf(copy.copy(op).forward(*unmasked))
    return infinite


def _numbers(grad: Gradient) -> Array:
    watching, mode.observer = mode.observer, None  # adding pieces up may itself run ops
    try:
        with no_grad():
            return as_tensor(grad).array
    finally:
        mode.observer = watching


def _describe(array: Array, faulty: Array) -> str:
    value = array[faulty].flat[0]
    place = f" at {np.argwhere(faulty)[0].tolist()} of shape {array.shape}" if array.ndim else ""
    return f"{'NaN' if np.isnan(value) else f'an infinity ({value})'}{place}"


def _inputs_there(arrays: list[Array], faulty: Array) -> str:
    """For an op that works element by element, the numbers that went wrong."""
    if not arrays or any(array.shape not in (faulty.shape, ()) for array in arrays):
        return ""
    values = [np.broadcast_to(array, faulty.shape)[faulty].flat[0] for array in arrays[:4]]
    return f", from {' and '.join(f'{value:g}' for value in values)}"


def _users_line() -> str:
    frame = users_frame()
    file, line = frame.f_code.co_filename, frame.f_lineno
    source = linecache.getline(file, line).strip()
    return f'The op was created in File "{file}", line {line}:\n    {source}'
