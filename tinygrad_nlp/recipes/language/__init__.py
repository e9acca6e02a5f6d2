"""Language models: train n-gram, recurrent and transformer models, evaluate them, generate text."""

from tinygrad_nlp.recipes.language.language_model import Candidate, Evaluation, LanguageModel
from tinygrad_nlp.recipes.language.networks import load_gpt2
from tinygrad_nlp.recipes.language.sampling import Sampling
from tinygrad_nlp.recipes.language.scoring import Score
from tinygrad_nlp.recipes.language.settings import Settings
from tinygrad_nlp.recipes.language.training import TrainingResult, train

__all__ = [
    "Candidate", "Evaluation", "LanguageModel", "Sampling", "Score", "Settings", "TrainingResult",
    "load_gpt2", "train",
]  # fmt: skip
