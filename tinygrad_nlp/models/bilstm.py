"""A text classifier with a bidirectional LSTM, which reads a text forwards and backwards."""

import math

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence


class BiLSTM(nn.Module):
    """A text classifier: embeddings, a bidirectional LSTM, pooling, and a linear layer.

    It takes ids (batch, length), padded with 0, and gives logits (batch, num_classes). `pooling`
    combines the LSTM's hidden states into one vector. It is "max", "mean" or "sum".
    """

    def __init__(
        self,
        vocab_size: int,
        num_classes: int,
        embedding_dim: int = 128,
        *,
        hidden_dim: int = 128,
        hidden_layers: int = 1,
        dropout: float = 0.2,
        pooling: str = "max",
        sparse: bool = False,
    ) -> None:
        super().__init__()
        if pooling not in ("max", "mean", "sum"):
            raise ValueError(f"pooling must be 'max', 'mean' or 'sum', got {pooling!r}")
        self.pooling = pooling
        self.embedding = nn.Embedding(vocab_size, embedding_dim, padding_idx=0, sparse=sparse)
        self.lstm = nn.LSTM(
            embedding_dim, hidden_dim, hidden_layers, dropout=dropout, bidirectional=True
        )
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(2 * hidden_dim, num_classes)

    def forward(self, ids: Tensor, offsets: Tensor | None = None) -> Tensor:
        """Logits (batch, classes) for ids (batch, length), or for flat ids with `offsets`."""
        scores: Tensor = self.output(self.dropout(self.pool(ids, offsets)))
        return scores

    def pool(self, ids: Tensor, offsets: Tensor | None = None) -> Tensor:
        """One vector for each text, (batch, 2 * hidden_dim), from the states of both directions."""
        # Packing stops each text at its own end, so padding never reaches a state.
        packed = pack_padded_sequence(
            *_padded(ids, offsets), batch_first=True, enforce_sorted=False
        )
        states, _ = self.lstm(packed._replace(data=self.dropout(self.embedding(packed.data))))
        if self.pooling == "max":
            return pad_packed_sequence(states, padding_value=-math.inf)[0].amax(0)
        padded, lengths = pad_packed_sequence(states)
        return padded.sum(0) / (lengths[:, None] if self.pooling == "mean" else 1)


def _padded(ids: Tensor, offsets: Tensor | None) -> tuple[Tensor, Tensor]:
    """Ids (batch, longest) and their lengths. An empty text is read as one padding token."""
    if offsets is not None:
        sizes = np.diff(offsets.array, append=len(ids)).tolist()
        ids = pad_sequence(ids.split(sizes), batch_first=True)
    rows = np.pad(ids.array, [(0, 0), (0, 1)])
    return wrap(rows), wrap(np.max((rows != 0) * np.arange(rows.shape[1]), 1) + 1)
