"""Buffer: a tensor in a module that is saved but not trained, as with `register_buffer`."""

from tinygrad_nlp.engine import Tensor


class Buffer(Tensor):
    """A tensor that a Module keeps as part of its state, and does not train.

    It shares the memory of `data`. With `persistent=False`, `state_dict` leaves it out.

    >>> layer = nn.Module()
    >>> layer.mask = nn.Buffer(torch.ones(3))
    >>> list(layer.state_dict()), list(layer.parameters())
    (['mask'], [])
    """

    def __init__(self, data: Tensor | None = None, *, persistent: bool = True) -> None:
        data = Tensor() if data is None else data
        self.array = data.array
        self.requires_grad = data.requires_grad
        self.persistent = persistent
