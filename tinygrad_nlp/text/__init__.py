"""Turning text into token ids: tokenizers, the vocabulary, and storage for many texts."""

from tinygrad_nlp.text.documents import Documents
from tinygrad_nlp.text.tokenizers import (
    TOKENIZERS,
    CharTokenizer,
    SubwordTokenizer,
    Tokenizer,
    WhitespaceTokenizer,
    WordTokenizer,
    get_tokenizer,
)
from tinygrad_nlp.text.vocabulary import Vocabulary

__all__ = [
    "TOKENIZERS", "CharTokenizer", "SubwordTokenizer", "Tokenizer", "WhitespaceTokenizer",
    "WordTokenizer", "get_tokenizer", "Documents", "Vocabulary",
]  # fmt: skip
