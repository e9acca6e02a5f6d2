"""Padding and packing, the two ways to put sequences of different lengths in one batch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tinygrad_nlp.api.creation import full, tensor
from tinygrad_nlp.api.functions import cat
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.random import stream
from tinygrad_nlp.support.dtypes import Array

__all__ = [
    "PackedSequence",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
]


class PackedSequence(NamedTuple):
    """A batch of sequences without padding, as `pack_padded_sequence` makes it.

    `data` holds time step 0 of every sequence, longest sequence first, then time step 1, and so on.
    `batch_sizes[t]` is the number of sequences that have a time step t. `sorted_indices` sorts the
    batch by length, and `unsorted_indices` restores its order. Both are None with
    `enforce_sorted=True`.
    """

    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None = None
    unsorted_indices: Tensor | None = None

    def to(self, *args: Any, **kwargs: Any) -> "PackedSequence":
        """The same sequences, with `data` cast as by `Tensor.to`."""
        return self._replace(data=self.data.to(*args, **kwargs))


def pad_sequence(
    sequences: Sequence[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack tensors (length, ...) of different lengths, and pad the end of the shorter ones.

    The result is (longest, batch, ...), or (batch, longest, ...) with `batch_first=True`. For token
    ids, `padding_value` should be the id of the padding token. `padding_side="left"` pads the start
    instead, so that all prompts end at the same position.

    >>> texts = [torch.tensor([5, 6, 7]), torch.tensor([8])]
    >>> nn.utils.rnn.pad_sequence(texts, batch_first=True)
    tensor([[5, 6, 7],
            [8, 0, 0]])
    """
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"padding_side must be 'left' or 'right', got {padding_side!r}")
    rows = cat(list(sequences))
    lengths = np.array([len(sequence) for sequence in sequences])
    members, times = np.nonzero(np.arange(lengths.max()) < lengths[:, None])
    if padding_side == "left":
        times += lengths.max() - lengths[members]
    return _spread(rows, times, members, (lengths.max(), len(lengths)), batch_first, padding_value)


def pack_padded_sequence(
    input: Tensor,
    lengths: Tensor | Sequence[int],
    batch_first: bool = False,
    enforce_sorted: bool = True,
) -> PackedSequence:
    """Remove the padding, so that a recurrent layer stops at each sequence's real end.

    `input` is (longest, batch, ...), or (batch, longest, ...) with `batch_first=True`. `lengths`
    are the lengths without padding. Pass `enforce_sorted=False` unless the sequences are sorted by
    length, longest first.

    >>> padded = torch.tensor([[5, 6, 7], [8, 0, 0]])
    >>> packed = nn.utils.rnn.pack_padded_sequence(padded, [3, 1], batch_first=True)
    >>> packed.data
    tensor([5, 8, 6, 7])
    >>> packed.batch_sizes
    tensor([2, 1, 1])
    """
    by_time = input.transpose(0, 1) if batch_first else input
    counts = tensor(lengths).long()
    if counts.shape != by_time.shape[1:2] or not 1 <= counts.min() <= counts.max() <= len(by_time):
        raise ShapeError(
            f"pack_padded_sequence got input of shape {input.shape} and lengths {counts.tolist()}: "
            f"it needs one length for each sequence, from 1 to {len(by_time)}"
        )
    order = counts.argsort(descending=True)
    if enforce_sorted and (counts[order] != counts).any():
        raise RuntimeError(
            "lengths must be sorted in decreasing order, or pass enforce_sorted=False"
        )
    sizes = (np.arange(int(counts.max()))[:, None] < counts.array).sum(1)
    times, members = packed_places(sizes.tolist())
    orders = () if enforce_sorted else (order, order.argsort())
    return PackedSequence(by_time[times, order.array[members]], tensor(sizes).long(), *orders)


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack tensors (length, ...): `pad_sequence` and then `pack_padded_sequence`."""
    lengths = [len(sequence) for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The inverse of `pack_padded_sequence`: the padded tensor and the lengths."""
    sizes = sequence.batch_sizes.tolist()
    if total_length is not None and total_length < len(sizes):
        raise ValueError(f"total_length must be at least the longest length, {len(sizes)}")
    times, members = packed_places(sizes)
    if sequence.sorted_indices is not None:
        members = sequence.sorted_indices.array[members]
    shape = (total_length or len(sizes), sizes[0])
    if batch_first and sequence.sorted_indices is None and stream().is_pytorchs:
        # PyTorch gives a transposed view here, and dropout draws its mask in the order of memory.
        padded = _spread(sequence.data, times, members, shape, False, padding_value).transpose(0, 1)
    else:
        padded = _spread(sequence.data, times, members, shape, batch_first, padding_value)
    return padded, tensor(np.bincount(members)).long()


def packed_places(batch_sizes: list[int]) -> tuple[Array, ...]:
    """For each row of a packed sequence, its time step and the number of its sequence."""
    return np.nonzero(np.arange(batch_sizes[0]) < np.array(batch_sizes)[:, None])


def _spread(
    rows: Tensor,
    times: Array,
    members: Array,
    shape: tuple[int, int],
    batch_first: bool,
    value: float,
) -> Tensor:
    """A padded batch, with each row at its time step (`times`) in its sequence (`members`)."""
    padded = full(
        (*(shape[::-1] if batch_first else shape), *rows.shape[1:]), value, dtype=rows.dtype
    )
    padded[(members, times) if batch_first else (times, members)] = rows
    return padded
