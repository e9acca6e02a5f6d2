"""A recurrent language model: it reads a token, updates its state, and predicts the next token."""

from typing import Any

from tinygrad_nlp import nn
from tinygrad_nlp.engine import Tensor

CELLS: dict[str, Any] = {"rnn": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}


class RecurrentLM(nn.Module):
    """A recurrent language model. `cell` is "rnn", "lstm" or "gru".

    With `tied`, the embedding matrix is also the weight matrix of the output layer.
    """

    def __init__(
        self,
        vocab_size: int,
        dim: int = 200,
        *,
        cell: str = "lstm",
        layers: int = 2,
        dropout: float = 0.2,
        tied: bool = True,
    ) -> None:
        super().__init__()
        if cell not in CELLS:
            raise ValueError(f"cell must be one of {list(CELLS)}, got {cell!r}")
        self.embedding = nn.Embedding(vocab_size, dim)
        self.recurrent = CELLS[cell](dim, dim, layers, dropout=dropout, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(dim, vocab_size)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        if tied:
            self.output.weight = self.embedding.weight

    def forward(self, ids: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        """Next-token logits (batch, length, vocabulary) for ids (batch, length), and the state.

        To continue the same texts, pass that hidden state to the next call. The state is detached
        from the computation graph, so no gradient flows back into this call from the next. This is
        truncated backpropagation through time.
        """
        hidden, state = self.recurrent(self.dropout(self.embedding(ids)), state)
        state = state.detach() if isinstance(state, Tensor) else tuple(s.detach() for s in state)
        return self.output(self.dropout(hidden)), state

    def vectors(self, ids: Tensor, is_real: Tensor) -> Tensor:
        """The state after each token, (batch, length, dim), for a classifier to pool."""
        hidden: Tensor = self.recurrent(self.dropout(self.embedding(ids)))[0]
        return hidden

    @property
    def tokens(self) -> nn.Embedding:
        """The token embedding layer, under the name that `Transformer` and `Llama` use."""
        return self.embedding
