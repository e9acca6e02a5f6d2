"""A classifier on top of a pretrained model: it pools the token vectors, and computes logits."""

from typing import TypeAlias

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import arange, ones, zeros
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.models.bert import Bert
from tinygrad_nlp.models.llama import Llama
from tinygrad_nlp.models.recurrent_lm import RecurrentLM
from tinygrad_nlp.models.transformer import Transformer
from tinygrad_nlp.nn.functional import normalize

Body: TypeAlias = Bert | Llama | RecurrentLM | Transformer

POOLINGS = ("mean", "first", "last")


class PooledClassifier(nn.Module):
    """A text classifier made of a pretrained `body` and a new `head`.

    The body gives a vector for each token. `pooling` makes one vector of them: their "mean", or the
    vector of the "first" or the "last" token. The head turns that vector into logits.
    """

    def __init__(self, body: Body, head: nn.Module, pooling: str = "mean") -> None:
        super().__init__()
        if pooling not in POOLINGS:
            raise ValueError(f"pooling must be one of {POOLINGS}, got {pooling!r}")
        self.body, self.head, self.pooling = body, head, pooling

    @property
    def embedding(self) -> nn.Embedding:
        """The body's token embedding layer."""
        return self.body.tokens

    def forward(self, ids: Tensor, offsets: Tensor, segments: Tensor | None = None) -> Tensor:
        """Logits (batch, classes) for flat `ids`: all the texts joined into one sequence.

        `offsets` (batch,) says where each text starts. For pairs of texts, `segments` has the shape
        of `ids`, and says which text of its pair each id belongs to.
        """
        scores: Tensor = self.head(self.pool(ids, offsets, segments))
        return scores

    def pool(self, ids: Tensor, offsets: Tensor, segments: Tensor | None = None) -> Tensor:
        """One vector for each text, (batch, dim), pooled from the body's token vectors."""
        rows, is_real = padded(ids, offsets)
        # Only BERT has segment embeddings. The others use the special tokens between the texts.
        table = getattr(self.body, "segments", None)
        if segments is not None and table is not None and table.num_embeddings > 1:
            vectors: Tensor = self.body(rows, is_real, padded(segments, offsets)[0])
        else:
            vectors = self.body.vectors(rows, is_real)
        lengths = is_real.sum(1).clamp(min=1)
        if self.pooling == "mean":
            return (vectors * is_real[..., None]).sum(1) / lengths[:, None]
        return vectors[:, 0] if self.pooling == "first" else vectors[arange(len(rows)), lengths - 1]


class Standardizer(nn.Module):
    """Scales vectors to length 1, and then standardizes each feature.

    So one learning rate suits the vectors of any pretrained model.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.mean, self.spread = zeros(dim), ones(dim)
        self.register_buffer("mean", self.mean)
        self.register_buffer("spread", self.spread)

    def fit(self, vectors: Tensor) -> None:
        """Measure each feature's mean and standard deviation on `vectors` (texts, dim)."""
        units = normalize(vectors)
        self.mean, spread = units.mean(0), units.std(0, correction=0)
        self.spread = spread.clamp(min=spread.mean().item() / 10 or 1)  # a feature may be constant

    def forward(self, vectors: Tensor) -> Tensor:
        """(unit vectors - mean) / standard deviation, in the shape of `vectors`."""
        return (normalize(vectors) - self.mean) / self.spread


def padded(ids: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """Flat ids as rows (batch, longest) that are padded with 0, and a mask of the real ids."""
    lengths = np.diff(offsets.array, append=len(ids))
    is_real = np.arange(max(lengths.max(), 1)) < lengths[:, None]
    rows = np.zeros(is_real.shape, np.int64)
    rows[is_real] = ids.array
    return wrap(rows), wrap(is_real)
