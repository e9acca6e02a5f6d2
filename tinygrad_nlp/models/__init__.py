"""The models: text classifiers, skip-gram, language models and BERT. Each has one short file."""

from tinygrad_nlp.models.bert import Bert
from tinygrad_nlp.models.bilstm import BiLSTM
from tinygrad_nlp.models.cbow import CBOW, DeepCBOW
from tinygrad_nlp.models.dan import DAN
from tinygrad_nlp.models.llama import Llama
from tinygrad_nlp.models.ngram import NGramModel
from tinygrad_nlp.models.pooled import PooledClassifier
from tinygrad_nlp.models.recurrent_lm import RecurrentLM
from tinygrad_nlp.models.skipgram import SkipGram
from tinygrad_nlp.models.tfidf import TfidfBag
from tinygrad_nlp.models.transformer import Transformer
from tinygrad_nlp.models.word_dropout import drop_words

__all__ = [
    "CBOW", "DeepCBOW", "DAN", "BiLSTM", "TfidfBag", "drop_words",
    "SkipGram",
    "NGramModel", "RecurrentLM", "Transformer",
    "Bert", "Llama", "PooledClassifier",
]  # fmt: skip
