"""Text classification: train a model, use it, and compare models over seeds."""

from tinygrad_nlp.recipes.classification.classifier import Classifier, Evaluation, Prediction
from tinygrad_nlp.recipes.classification.comparison import compare
from tinygrad_nlp.recipes.classification.comparison_results import Comparison
from tinygrad_nlp.recipes.classification.explanation import Explanation, explain_prediction
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.classification.training import TrainingResult, train

__all__ = [
    "Classifier", "Comparison", "Evaluation", "Prediction", "Settings", "TrainingResult",
    "Explanation", "compare", "explain_prediction", "train",
]  # fmt: skip
