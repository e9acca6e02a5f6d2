"""Starting a classifier's embeddings from word vectors, or from GPT-2's token table."""

import numpy as np

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.gpt2_files import names_gpt2, read_gpt2
from tinygrad_nlp.recipes.vectors import WordVectors
from tinygrad_nlp.text import SubwordTokenizer, Vocabulary

GPT2_TOKENS = 50_256  # without the marker for the end of a text


def load_pretrained(source: str, tokenizer: str, scale: float) -> WordVectors:
    """The vectors under the spellings that `tokenizer` gives, with the deviation `scale`."""
    if names_gpt2(source) and tokenizer != "gpt2":
        raise InputError(
            f"{source}: a folder or Hub id stands for GPT-2, and needs --tokenizer gpt2"
        )
    vectors = _gpt2_table(source) if names_gpt2(source) else WordVectors.load(source)
    rows = vectors.rows
    if tokenizer == "word":  # it gives lower case, for which "paris" is better than "Paris"
        rows = {word: rows.get(word, row) for word, row in vectors.rows_in_any_case.items()}
    special = Vocabulary.PAD, Vocabulary.UNK
    rows = {word: rows[word] for word in sorted(rows, key=rows.__getitem__) if word not in special}
    if not rows:
        raise InputError(f"{source}: it has no vector for any word")
    table = vectors.table[list(rows.values())]
    if scale:
        # Tables differ widely in size, and in GPT-2's, all vectors share one large offset.
        table -= table.mean(0, dtype=np.float64).astype(np.float32)
        table *= scale / (float(table.std()) or 1)
    return WordVectors(list(rows), table)


def _gpt2_table(source: str) -> WordVectors:
    tokenizer = SubwordTokenizer("gpt2")
    table = read_gpt2(source, only=["wte.weight"])[1].get("wte.weight")
    if table is None or table.ndim != 2:
        raise InputError(f"{source}: it has no token table, wte.weight. Download the model again.")
    rows = table.array[:GPT2_TOKENS]
    return WordVectors([tokenizer.token(id) for id in range(len(rows))], rows)
