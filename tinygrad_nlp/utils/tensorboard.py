"""Logs for TensorBoard. The library tensorboardX writes them: pip install ".[tensorboard]"."""

import functools
import os
import warnings
from typing import Any, Self

from tinygrad_nlp.engine import Tensor

__all__ = ["SummaryWriter"]

METHODS = (
    "add_scalar", "add_scalars", "add_histogram", "add_text", "add_image", "add_images",
    "add_figure", "add_embedding", "add_pr_curve", "add_hparams", "flush", "close",
)  # fmt: skip


class SummaryWriter:
    """Writes logs for TensorBoard to the folder `log_dir`.

    These methods take PyTorch's arguments: `add_scalar`, `add_scalars`, `add_histogram`,
    `add_text`, `add_image`, `add_images`, `add_figure`, `add_embedding`, `add_pr_curve`,
    `add_hparams`, `flush` and `close`. If the library tensorboardX is not installed, they log
    nothing, and you get one warning.
    """

    def __init__(self, log_dir: Any = None, comment: str = "", **options: Any) -> None:
        self.log_dir = log_dir and os.fspath(log_dir)
        self._writer = None
        try:
            import tensorboardX
        except ImportError:
            _say_once(
                "nothing is logged for TensorBoard, since tensorboardX is not installed: "
                "pip install tensorboardX"
            )
        else:
            self._writer = tensorboardX.SummaryWriter(self.log_dir, comment, **options)
            self.log_dir = self._writer.logdir

    def __getattr__(self, name: str) -> Any:
        if name not in METHODS:
            raise AttributeError(f"SummaryWriter.{name} is not supported by tinygrad_nlp")
        return functools.partial(self._call, name)

    def _call(self, method: str, /, *args: Any, **kwargs: Any) -> None:
        if self._writer is not None:
            getattr(self._writer, method)(*_plain(args), **_plain(kwargs))

    def add_graph(self, *args: Any, **kwargs: Any) -> None:
        """Logs nothing, and warns once. To draw the computation graph, use `explain.graph`."""
        _say_once("add_graph logs nothing in tinygrad_nlp: explain.graph draws the graph")

    def get_logdir(self) -> Any:
        """The folder that the logs are written to."""
        return self.log_dir

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _plain(value: Any) -> Any:
    """`value` with its tensors converted to NumPy arrays or numbers, which tensorboardX accepts."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, Tensor):
        return value.array.copy() if value.ndim else value.item()
    return value


@functools.cache
def _say_once(message: str) -> None:
    warnings.warn(message, stacklevel=3)
