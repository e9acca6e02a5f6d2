"""Grading a function of the course's tensors by its result and by its inputs' gradients."""

from collections.abc import Callable, Mapping
from typing import Any

from tinygrad_nlp.exercises.checks.ops import upstream


def value_and_gradients(work: Any, result: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    assert isinstance(result, work.Tensor), (
        f"It returns {type(result).__name__}, and must return a Tensor."
        + " A computation on `.data` is not recorded in the graph." * (result is not None)
    )
    (result * upstream(result.shape)).sum().backward()
    return {"The result": result.data} | {f"The gradient of {n}": t.grad for n, t in inputs.items()}


def on_tensors(name: str, tensors: str) -> Callable[..., Any]:
    """Calls the function `name`, with the arguments named in `tensors` as tensors."""

    def run(work: Any, **case: Any) -> dict[str, Any]:
        leaves = {key: work.Tensor(case[key]) for key in tensors.split()}
        return value_and_gradients(work, getattr(work, name)(*(case | leaves).values()), leaves)

    return run
