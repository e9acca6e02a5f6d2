"""CBOW and Deep CBOW: classifiers that pool the embeddings of a text's tokens into one vector.

Both models take padded ids (batch, length). They also take flat ids: all the texts joined into one
sequence, with the `offsets` at which the texts start. They return logits (batch, classes).

Pooling ignores padding, and gives zeros for an empty text. `pooling` is "mean", "sum", "max", or
"tfidf" for a weighted sum.
"""

from typing import Any

from tinygrad_nlp import nn
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.models.tfidf import TfidfBag

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "gelu": nn.GELU}


class CBOW(nn.Module):
    """Continuous bag of words: `logits = W pool(embeddings of the tokens) + b`.

    It takes ids (batch, length), padded with 0, and gives logits (batch, num_classes). `pooling`
    is "mean", "sum", "max" or "tfidf". Neither word order nor padding changes the logits:

    >>> from tinygrad_nlp.models import CBOW
    >>> model = CBOW(vocab_size=10, num_classes=3)
    >>> logits = model(torch.tensor([[4, 7, 0], [0, 7, 4]]))
    >>> logits.shape
    (2, 3)
    >>> torch.allclose(logits[0], logits[1], atol=1e-6)
    True
    """

    def __init__(
        self,
        vocab_size: int,
        num_classes: int,
        embedding_dim: int = 128,
        *,
        pooling: str = "mean",
        padding_idx: int | None = 0,
        sparse: bool = False,
    ) -> None:
        super().__init__()
        self.embedding = _bag(
            vocab_size, embedding_dim, pooling, padding_idx=padding_idx, sparse=sparse
        )
        self.output = nn.Linear(embedding_dim, num_classes)

    def forward(self, ids: Tensor, offsets: Tensor | None = None) -> Tensor:
        """Logits (batch, classes) for ids (batch, length), or for flat ids with `offsets`."""
        pooled = self.embedding(ids, offsets)
        scores: Tensor = self.output(pooled)
        return scores


class DeepCBOW(nn.Module):
    """CBOW with hidden layers, which can learn combinations such as "not good", but not word order.

    `h` starts as the pooled embeddings. Each hidden layer computes
    `h = dropout(activation(W h + b))`. A last linear layer gives the logits (batch, num_classes).

    It takes ids (batch, length), padded with 0. It also takes flat ids: all the texts joined into
    one sequence, with the `offsets` at which the texts start:

    >>> from tinygrad_nlp.models import DeepCBOW
    >>> model = DeepCBOW(vocab_size=10, num_classes=3, hidden_layers=2)
    >>> model(torch.tensor([4, 7, 2, 5, 9]), offsets=torch.tensor([0, 3])).shape
    (2, 3)
    """

    def __init__(
        self,
        vocab_size: int,
        num_classes: int,
        embedding_dim: int = 128,
        *,
        hidden_dim: int = 128,
        hidden_layers: int = 3,
        activation: str = "relu",
        dropout: float = 0.2,
        pooling: str = "mean",
        padding_idx: int | None = 0,
        sparse: bool = False,
    ) -> None:
        super().__init__()
        if activation not in ACTIVATIONS:
            raise ValueError(f"activation must be one of {list(ACTIVATIONS)}, got {activation!r}")
        self.embedding = _bag(
            vocab_size, embedding_dim, pooling, padding_idx=padding_idx, sparse=sparse
        )
        self.hidden = nn.Sequential()
        width = embedding_dim
        for _ in range(hidden_layers):
            layer = nn.Linear(width, hidden_dim)
            self.hidden.extend([layer, ACTIVATIONS[activation](), nn.Dropout(dropout)])
            width = hidden_dim
        self.output = nn.Linear(width, num_classes)

    def forward(self, ids: Tensor, offsets: Tensor | None = None) -> Tensor:
        """Logits (batch, classes) for ids (batch, length), or for flat ids with `offsets`."""
        pooled = self.embedding(ids, offsets)
        scores: Tensor = self.output(self.hidden(pooled))
        return scores


def _bag(vocab_size: int, dim: int, pooling: str, **options: Any) -> nn.EmbeddingBag:
    if pooling == "tfidf":
        return TfidfBag(vocab_size, dim, **options)
    return nn.EmbeddingBag(vocab_size, dim, mode=pooling, **options)
