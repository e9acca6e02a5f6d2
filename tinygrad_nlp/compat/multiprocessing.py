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
    while not any(worker.exitcode for worker in workers):
        running = [worker for worker in workers if worker.exitcode != 0]
        if not running:
            return
        running[0].join(0.1)
    # Find the failed worker first, because stopping the others gives them an exit code too.
    failed = next(number for number, worker in enumerate(workers) if worker.exitcode)
    for worker in workers:  # they might wait for the failed one forever
        worker.terminate()
    for worker in workers:
        worker.join()
    raise RuntimeError(f"process {failed} ended with status {workers[failed].exitcode}")


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(multiprocessing, name)
