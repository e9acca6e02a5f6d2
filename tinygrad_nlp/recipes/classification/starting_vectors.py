"""Initialising a classifier's embeddings from word vectors, or from GPT-2's embedding matrix."""

import numpy as np

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository, names_repository
from tinygrad_nlp.hub.tokenizer import read_tokenizer
from tinygrad_nlp.hub.tokenizer_files import has_tokenizer
from tinygrad_nlp.hub.weights import Weights
from tinygrad_nlp.recipes.vectors import WordVectors
from tinygrad_nlp.text import SubwordTokenizer, Vocabulary

GPT2_TOKENS = 50_256  # without the marker for the end of a text


def load_pretrained(source: str, tokenizer: str, scale: float) -> WordVectors:
    """The vectors, with words spelled as by `tokenizer`, and the standard deviation `scale`."""
    if names_repository(source) and tokenizer != "gpt2":
        raise InputError(
            f"{source}: a folder or Hub id stands for GPT-2, and needs --tokenizer gpt2"
        )
    vectors = _gpt2_table(source) if names_repository(source) else WordVectors.load(source)
    rows = vectors.rows
    if tokenizer == "word":  # it gives lower case, for which "paris" is better than "Paris"
        rows = {word: rows.get(word, row) for word, row in vectors.rows_in_any_case.items()}
    special = Vocabulary.PAD, Vocabulary.UNK
    rows = {word: rows[word] for word in sorted(rows, key=rows.__getitem__) if word not in special}
    if not rows:
        raise InputError(f"{source}: it has no vector for any word")
    table = vectors.table[list(rows.values())]
    if scale:
        # Sets of vectors differ widely in scale, and all of GPT-2's share one large offset.
        table -= table.mean(0, dtype=np.float64).astype(np.float32)
        table *= scale / (float(table.std()) or 1)
    return WordVectors(list(rows), table)


def _gpt2_table(source: str) -> WordVectors:
    repository, tokenizer = Repository(source), SubwordTokenizer("gpt2")
    if (kind := repository.config.get("model_type")) != "gpt2":
        raise InputError(
            f"{source}: its model_type is {kind!r}, and --vectors takes only GPT-2's embeddings. "
            "To use the whole model, give it as --model."
        )
    rows = Weights(repository)["wte.weight"][:GPT2_TOKENS]
    if has_tokenizer(repository):
        own = read_tokenizer(repository)
        if any(own.decode([id]) != tokenizer.decode([id]) for id in range(len(rows))):
            raise InputError(
                f"{source}: it has a vocabulary of its own, and --vectors needs GPT-2's. "
                "Give it as --model instead."
            )
    return WordVectors([tokenizer.token(id) for id in range(len(rows))], rows)
