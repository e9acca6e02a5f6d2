"""Word vectors: train them with skip-gram, load and save them, query and evaluate them."""

from tinygrad_nlp.recipes.vectors.evaluation import evaluate_analogies, evaluate_similarity
from tinygrad_nlp.recipes.vectors.training import Settings, TrainingResult, read_words, train
from tinygrad_nlp.recipes.vectors.word_map import plot_words
from tinygrad_nlp.recipes.vectors.word_vectors import Neighbour, WordVectors

__all__ = [
    "Neighbour", "Settings", "TrainingResult", "WordVectors",
    "evaluate_analogies", "evaluate_similarity", "plot_words", "read_words", "train",
]  # fmt: skip
