"""Text classification: train a model, use it, and compare models over several random seeds."""

from tinygrad_nlp.recipes.classification.classifier import Classifier
from tinygrad_nlp.recipes.classification.comparison import compare
from tinygrad_nlp.recipes.classification.comparison_results import Comparison
from tinygrad_nlp.recipes.classification.evaluation import Evaluation
from tinygrad_nlp.recipes.classification.explanation import Explanation, explain_prediction
from tinygrad_nlp.recipes.classification.predictions import (
    MultiLabelPrediction,
    Prediction,
    ScorePrediction,
)
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.classification.tables import predict_file, write_mistakes
from tinygrad_nlp.recipes.classification.training import TrainingResult, train

__all__ = [
    "Classifier", "Comparison", "Evaluation", "Prediction", "Settings", "TrainingResult",
    "Explanation", "MultiLabelPrediction", "ScorePrediction",
    "compare", "explain_prediction", "predict_file", "train", "write_mistakes",
]  # fmt: skip
