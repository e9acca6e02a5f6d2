"""The models, each in one short file."""

from tinygrad_nlp.models.cbow import CBOW, DeepCBOW
from tinygrad_nlp.models.dan import DAN
from tinygrad_nlp.models.skipgram import SkipGram
from tinygrad_nlp.models.word_dropout import drop_words

__all__ = ["CBOW", "DAN", "DeepCBOW", "SkipGram", "drop_words"]
