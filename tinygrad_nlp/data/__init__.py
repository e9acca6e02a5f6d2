"""Reading labelled texts and corpora from files, folders and the Hugging Face Hub."""

from tinygrad_nlp.data.corpus import Corpus, load_corpus
from tinygrad_nlp.data.dataset import Dataset, Split
from tinygrad_nlp.data.loading import load_dataset, load_split
from tinygrad_nlp.data.rows import ReadOptions
from tinygrad_nlp.data.toy import toy_reviews

__all__ = [
    "Corpus",
    "Dataset",
    "ReadOptions",
    "Split",
    "load_corpus",
    "load_dataset",
    "load_split",
    "toy_reviews",
]
