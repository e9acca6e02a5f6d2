"""TF-IDF pooling: a word weighs more if it is frequent in this text and rare in other texts."""

from typing import Any

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import ones
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.nn.embedding import _bag_bounds, _check_lookup, pool
from tinygrad_nlp.support.browser import importing_for
from tinygrad_nlp.support.dtypes import Array


class TfidfBag(nn.EmbeddingBag):
    """A sum of a text's word vectors, weighted by TF-IDF. Words such as "the" get low weights.

    A word's weight is `(1 + log(its count in the text)) * idf`, where idf is the inverse document
    frequency. The weights of each text are then scaled to an L2 norm of 1. Until you call `fit`,
    every idf is 1.
    """

    idf: Tensor

    def __init__(self, num_embeddings: int, embedding_dim: int, **options: Any) -> None:
        super().__init__(num_embeddings, embedding_dim, mode="tfidf", **options)
        self.register_buffer("idf", ones(num_embeddings))

    def fit(self, ids: Tensor, offsets: Tensor | None = None) -> None:
        """Set `idf = 1 + log((1 + texts) / (1 + texts with the word))` from the training texts."""
        counts = self._counts(ids, offsets)
        texts_with = np.bincount(counts.indices, minlength=self.num_embeddings)
        self.idf.array[:] = 1 + np.log((1 + counts.shape[0]) / (1 + texts_with))

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        """Vectors (texts, embedding_dim) for ids (texts, length), or flat ids with `offsets`."""
        if per_sample_weights is not None or self.max_norm is not None:
            raise ValueError("TfidfBag takes neither per_sample_weights nor max_norm")
        weights = self.weights(input, offsets)
        used, columns = np.unique(weights.indices, return_inverse=True)
        vectors = nn.functional.embedding(wrap(used), self.weight, sparse=self.sparse)
        return pool(vectors, columns, weights.indptr, weights.data)

    def weights(self, ids: Tensor, offsets: Tensor | None = None) -> Any:
        """The TF-IDF weights, as a SciPy sparse matrix (texts, vocabulary)."""
        matrix = self._counts(ids, offsets)
        values = (1 + np.log(matrix.data)) * self.idf.array[matrix.indices]
        text_of: Array = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        lengths = np.sqrt(np.bincount(text_of, values**2))
        matrix.data = values / np.maximum(lengths[text_of], 1e-12)
        return matrix

    def _counts(self, ids: Tensor, offsets: Tensor | None) -> Any:
        with importing_for("TfidfBag"):
            from scipy.sparse import csr_array

        _check_lookup("TfidfBag", ids, self.weight)
        bounds, flat = _bag_bounds(ids, offsets, self.include_last_offset), ids.array.reshape(-1)
        is_word = (flat != self.padding_idx).astype(np.float32)
        counts = csr_array((is_word, flat, bounds), (len(bounds) - 1, len(self.idf)), copy=True)
        counts.sum_duplicates()
        counts.eliminate_zeros()
        return counts
