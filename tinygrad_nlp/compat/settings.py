"""PyTorch's global settings: the default dtype and device, threads, and the random state."""

import json
import warnings
from typing import Any

import numpy as np

from tinygrad_nlp.api.serialization import from_json, to_json
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.random import stream
from tinygrad_nlp.support.browser import IN_BROWSER
from tinygrad_nlp.support.devices import CPU, META, defaults, device, is_meta
from tinygrad_nlp.support.dtypes import DType, float32, usable


def set_default_device(device: str | None) -> None:
    """Set the device of new tensors to "cpu" or "meta". A GPU raises an error."""
    defaults[0] = META if is_meta(device or CPU) else CPU


def get_default_device() -> device:
    """The device of new tensors."""
    return defaults[-1]


def set_default_dtype(d: DType) -> None:
    """Accepts float32, and raises an error for any other dtype."""
    dtype = getattr(d, "dtype", d)  # the old spelling gives a type, such as FloatTensor
    if np.dtype(usable(dtype)) != float32:
        raise NotImplementedError(
            "a default dtype other than float32 is not supported by tinygrad_nlp: "
            "pass dtype= when you create a tensor or a layer"
        )


set_default_tensor_type = set_default_dtype


def get_default_dtype() -> DType:
    """Always float32: the dtype of a tensor that is made from Python floats."""
    return float32


def set_float32_matmul_precision(precision: str) -> None:
    """Does nothing. In PyTorch it allows less precise matrix products, but never requires them."""
    if precision not in ("highest", "high", "medium"):
        raise ValueError(f"precision must be 'highest', 'high' or 'medium', got {precision!r}")


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Does nothing, because all algorithms here are deterministic."""


def set_num_threads(num: int) -> None:
    """Set the number of threads for NumPy's matrix products. Nothing else uses threads here."""
    if not IN_BROWSER:  # it has one thread
        import threadpoolctl

        threadpoolctl.threadpool_limits(num)


def get_num_threads() -> int:
    """How many threads a matrix product may use."""
    if IN_BROWSER:
        return 1
    import threadpoolctl

    return max((pool["num_threads"] for pool in threadpoolctl.threadpool_info()), default=1)


def compile(model: Any = None, **options: Any) -> Any:
    """Return the model unchanged, with a warning. In PyTorch, compiling changes only the speed."""
    warnings.warn("tinygrad_nlp has no compiler, so torch.compile changes nothing", stacklevel=2)
    return (lambda function: function) if model is None else model


def get_rng_state() -> Tensor:
    """The state of the default random number generator, as bytes. PyTorch cannot use them."""
    source = stream()
    state = {"bits": source.rng.bit_generator.state, "own": {**vars(source), "rng": None}}
    return to_json(json.loads(json.dumps(state, default=np.ndarray.tolist)))


def set_rng_state(new_state: Tensor) -> None:
    """Restore the default random number generator to a state from `get_rng_state`."""
    source = stream()
    try:
        state = from_json(new_state)
        source.rng.bit_generator.state = state["bits"]
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(
            "set_rng_state needs a state from tinygrad_nlp's own get_rng_state"
        ) from error
    vars(source).update(state["own"], rng=source.rng)
