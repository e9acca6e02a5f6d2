"""Embeddings: from token ids to vectors, one for each token or one for each bag of tokens."""

from itertools import pairwise
from typing import Any, Self

import numpy as np

from tinygrad_nlp.api.creation import empty
from tinygrad_nlp.api.functions import stack
from tinygrad_nlp.engine import Tensor, apply, wrap
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.ops import indexing, matrix, tuned
from tinygrad_nlp.support.dtypes import Array, DType, float16, int64
from tinygrad_nlp.support.subscripts import check_ids


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """One-hot encoding: each id becomes a vector that is 1 at that id and 0 elsewhere.

    Ids of shape (...) give (..., num_classes). By default, `num_classes` is the largest id plus 1.

    >>> F.one_hot(torch.tensor([2, 0]), 3).tolist()
    [[0, 0, 1], [1, 0, 0]]
    """
    ids = tensor.array
    width = int(ids.max()) + 1 if num_classes == -1 else num_classes
    check_ids(ids, width, "one_hot")
    return wrap((ids[..., None] == np.arange(width)).astype(int64))


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """Look up the row of the embedding matrix `weight` for each id in `input`.

    `weight` is (vocabulary_size, embedding_dim). Ids of shape (...) give (..., embedding_dim). The
    result equals `one_hot(input) @ weight`, but needs no multiplications.

    With `max_norm`, a row that is looked up and has a larger norm is scaled down, in `weight`
    itself. `norm_type` is the p of that p-norm.

    >>> matrix = torch.tensor([[0.0, 0.0], [1.0, 2.0], [3.0, 4.0]])
    >>> F.embedding(torch.tensor([2, 1]), matrix).tolist()
    [[3.0, 4.0], [1.0, 2.0]]
    """
    _check_lookup("Embedding", input, weight)
    _refuse_scaling(scale_grad_by_freq)
    if max_norm is not None:
        _limit_rows(input, weight, max_norm, norm_type)
    op = indexing.Embedding(_padding_row(padding_idx, len(weight)), sparse)
    return apply(op, weight, input)


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    *,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The sum, mean or max of the embeddings in each bag. A bag is a group of ids, such as a text.

    `input` is (bags, length). It may also be one vector with all bags joined, and then `offsets`
    says where each bag starts. Ids equal to `padding_idx` are skipped. An empty bag gives zeros.
    """
    _check_lookup("EmbeddingBag", input, weight)
    if mode not in ("sum", "mean", "max"):
        raise ValueError(f"mode must be 'sum', 'mean' or 'max', got {mode!r}")
    ids = input.array.reshape(-1)
    bounds = _bag_bounds(input, offsets, include_last_offset)
    is_real = ids[: bounds[-1]] != _padding_row(padding_idx, len(weight))
    kept = np.flatnonzero(is_real)
    ids = ids[kept]
    bounds = np.searchsorted(kept, bounds)  # where the bags start, now that the padding is gone

    if per_sample_weights is None:  # each distinct word is looked up once
        distinct, columns = np.unique(ids, return_inverse=True)
        rows = apply(indexing.Embedding(sparse=sparse), weight, wrap(distinct))
    elif mode == "sum" and per_sample_weights.shape == input.shape:
        token_weights = per_sample_weights.flatten()[kept, None]
        rows = embedding(wrap(ids), weight, sparse=sparse) * token_weights
        columns = np.arange(len(ids))
    else:
        raise ShapeError(f"per_sample_weights needs mode='sum' and the input's shape {input.shape}")

    if mode == "max":
        return _largest_in_each_bag(rows, columns, bounds)
    shares = np.ones(len(ids))
    if mode == "mean":
        lengths = np.diff(bounds)
        shares /= np.repeat(lengths, lengths)
    return pool(rows, columns, bounds, shares)


def pool(vectors: Tensor, rows: Array, bounds: Array, shares: Array) -> Tensor:
    """A weighted sum of vectors for each bag. The op `Pool` describes the arguments."""
    if vectors.dtype == float16:  # too imprecise for a long sum
        return pool(vectors.float(), rows, bounds, shares).half()
    op = matrix.Pool(rows, bounds, shares.astype(vectors.dtype))
    return apply(tuned.twin_if_large(op, vectors.array), vectors)


class _Table(Module):
    """The base class of Embedding and EmbeddingBag, which holds the embedding matrix."""

    max_norm: float | None = None
    norm_type = 2.0
    scale_grad_by_freq = False

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        _refuse_scaling(scale_grad_by_freq)
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.padding_idx = _padding_row(padding_idx, num_embeddings)
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.sparse = sparse
        if _weight is None:
            table = empty(num_embeddings, embedding_dim, dtype=dtype, device=device)
            self.weight = Parameter(table, requires_grad=not _freeze)
            self.reset_parameters()
        else:
            self.weight = Parameter(_weight, requires_grad=not _freeze)

    @classmethod
    def from_pretrained(cls, embeddings: Tensor, freeze: bool = True, **options: Any) -> Self:
        """Make a layer from an existing embedding matrix (vocabulary_size, embedding_dim).

        The matrix is not trained, unless you pass `freeze=False`. `options` go to the constructor.
        """
        if embeddings.ndim != 2:
            raise ShapeError(f"embeddings must be (vocabulary, width), got {embeddings.shape}")
        rows, width = embeddings.shape
        layer = cls(rows, width, _weight=embeddings, **options)
        layer.weight.requires_grad = not freeze
        return layer

    def reset_parameters(self) -> None:
        """Draw the matrix from the standard normal distribution, and set the padding row to 0."""
        self.weight.detach().normal_()
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx] = 0

    def extra_repr(self) -> str:
        """The size of the embedding matrix, and the options that are set."""
        padding = "" if self.padding_idx is None else f", padding_idx={self.padding_idx}"
        sparse = ", sparse=True" if self.sparse else ""
        return f"{self.num_embeddings}, {self.embedding_dim}{padding}{sparse}"


class Embedding(_Table):
    """An embedding matrix, with one learned vector for each token of the vocabulary.

    It takes integer ids of shape (...) and gives their rows of `weight`, as (..., embedding_dim).
    Every id must be below `num_embeddings`, the size of the vocabulary. The initial weights come
    from the standard normal distribution.

    >>> ids = torch.tensor([[4, 1, 0], [2, 2, 7]])  # two texts of three tokens
    >>> nn.Embedding(10, 5)(ids).shape
    (2, 3, 5)

    The row `padding_idx` starts at zero and gets no gradient. With `sparse=True`, the gradient
    holds only the rows that were looked up, and optimizers update only those rows.
    """

    def forward(self, input: Tensor) -> Tensor:
        """From ids (...) to vectors (..., embedding_dim)."""
        return embedding(
            input,
            self.weight,
            self.padding_idx,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.sparse,
        )


class EmbeddingBag(_Table):
    """One vector for each text: the mean, sum or max of its tokens' embeddings.

    It takes ids (texts, length) and gives (texts, embedding_dim). Tokens equal to `padding_idx` are
    skipped. You can also join all texts into one vector of ids, and pass `offsets` to say where
    each text starts.

    >>> bag = nn.EmbeddingBag.from_pretrained(torch.tensor([[0.0], [2.0], [4.0]]), padding_idx=0)
    >>> bag(torch.tensor([[1, 2], [2, 0]])).tolist()
    [[3.0], [4.0]]
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        *,
        mode: str = "mean",
        include_last_offset: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(num_embeddings, embedding_dim, **options)
        self.mode = mode
        self.include_last_offset = include_last_offset

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        """From ids (texts, length) to vectors (texts, embedding_dim).

        With `offsets` of shape (texts,), the ids are one vector (tokens,) instead.
        """
        if self.max_norm is not None:
            _check_lookup("EmbeddingBag", input, self.weight)
            _limit_rows(input, self.weight, self.max_norm, self.norm_type)
        return embedding_bag(
            input,
            self.weight,
            offsets,
            mode=self.mode,
            sparse=self.sparse,
            per_sample_weights=per_sample_weights,
            include_last_offset=self.include_last_offset,
            padding_idx=self.padding_idx,
        )

    def extra_repr(self) -> str:
        """The size of the embedding matrix, the options that are set, and the mode."""
        return f"{super().extra_repr()}, mode={self.mode!r}"


def _check_lookup(layer: str, input: Tensor, weight: Tensor) -> None:
    if not isinstance(input, Tensor):
        raise TypeError(f"{layer} needs a tensor of ids, got {type(input).__name__}")
    if weight.ndim != 2:
        raise ShapeError(f"{layer} needs a (vocabulary, width) weight, got {weight.shape}")
    check_ids(input.array, len(weight), f"{layer}(num_embeddings={len(weight)})")


def _refuse_scaling(scale_grad_by_freq: bool) -> None:
    if scale_grad_by_freq:
        raise NotImplementedError("scale_grad_by_freq=True is not supported")


def _limit_rows(ids: Tensor, weight: Tensor, max_norm: float, norm_type: float) -> None:
    """Scale down the rows `ids` of `weight` whose norm is above `max_norm`, as PyTorch does."""
    table = weight.detach()
    used = ids.unique()
    lengths = table[used].norm(norm_type, dim=1, keepdim=True)
    table[used] *= (max_norm / (lengths + 1e-7)).where(lengths > max_norm, 1)


def _padding_row(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise IndexError(f"padding_idx {padding_idx} is out of range for {rows} embeddings")
    return None if padding_idx is None else padding_idx % rows


def _bag_bounds(input: Tensor, offsets: Tensor | None, has_end: bool) -> Array:
    """Where each bag starts in the flattened input, and where the last one ends."""
    if input.ndim == 2 and offsets is None:
        return np.arange(len(input) + 1) * input.shape[1]
    if input.ndim != 1 or offsets is None or offsets.ndim != 1:
        raise ShapeError(
            f"EmbeddingBag got input of shape {input.shape}: it needs (bags, length) ids "
            "without offsets, or a vector of ids with a vector of offsets"
        )
    check_ids(offsets.array, len(input) + 1, "EmbeddingBag", "offset")
    bounds = offsets.array if has_end else np.append(offsets.array, len(input))
    if bounds[0] != 0 or (np.diff(bounds) < 0).any():
        raise ValueError("EmbeddingBag needs offsets that start at 0 and never decrease")
    return bounds


def _largest_in_each_bag(rows: Tensor, columns: Array, bounds: Array) -> Tensor:
    bags = [rows[columns[start:end]] for start, end in pairwise(bounds)]
    # The sum of an empty bag is the zeros that it should give.
    return stack([bag.max(0).values if len(bag) else bag.sum(0) for bag in bags])
