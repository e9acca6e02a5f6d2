"""Loading pretrained models and tokenizers from the Hugging Face Hub, or from a folder."""

from tinygrad_nlp.hub.loading import load_classifier, load_linear, load_model, load_weight
from tinygrad_nlp.hub.tokenizer import Batch, HubTokenizer, load_tokenizer

__all__ = [
    "Batch",
    "HubTokenizer",
    "load_classifier",
    "load_linear",
    "load_model",
    "load_tokenizer",
    "load_weight",
]
