"""`torch.multiprocessing`: Python's own module, plus `spawn`. Tensors are copied, never shared."""

import multiprocessing
from collections.abc import Callable
from typing import Any

from tinygrad_nlp.support.browser import refuse_in_browser

__all__ = ["spawn"]


def spawn(
    fn: Callable[..., Any], args: tuple[Any, ...] = (), nprocs: int = 1, join: bool = True
) -> None:
    """Run `fn(number, *args)` in each of `nprocs` new processes, and wait for them."""
    if not join:
        raise NotImplementedError("spawn with join=False is not supported by tinygrad_nlp")
    refuse_in_browser("spawn", "processes")
    context = multiprocessing.get_context("spawn")
    workers = [context.Process(target=fn, args=(number, *args)) for number in range(nprocs)]
    for worker in workers:
        worker.start()
    while running := [worker for worker in workers if worker.is_alive()]:
        running[0].join(0.1)
        if any(worker.exitcode for worker in workers):  # the others might wait for it for ever
            for worker in running:
                worker.terminate()
    if failed := [number for number, worker in enumerate(workers) if worker.exitcode]:
        raise RuntimeError(f"process {failed[0]} ended with status {workers[failed[0]].exitcode}")


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(multiprocessing, name)
