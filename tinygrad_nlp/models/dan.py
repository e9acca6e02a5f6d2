"""The deep averaging network (Iyyer et al., 2015)."""

from typing import Any

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.models.cbow import DeepCBOW
from tinygrad_nlp.models.word_dropout import drop_words


class DAN(DeepCBOW):
    """The deep averaging network: `DeepCBOW` with word dropout.

    In training, each word is dropped with the probability `word_dropout`. The other arguments are
    those of `DeepCBOW`.
    """

    def __init__(
        self, *args: Any, word_dropout: float = 0.3, hidden_layers: int = 1, **options: Any
    ) -> None:
        super().__init__(*args, hidden_layers=hidden_layers, **options)
        if self.embedding.padding_idx is None:
            raise ValueError("DAN needs a padding_idx, since a dropped word becomes padding")
        self.word_dropout = word_dropout

    def forward(self, ids: Tensor, offsets: Tensor | None = None) -> Tensor:
        """Logits (batch, classes), as in `DeepCBOW`. Words are dropped in training mode only."""
        if self.training:
            ids = drop_words(ids, self.word_dropout, self.embedding.padding_idx or 0)
        return super().forward(ids, offsets)
