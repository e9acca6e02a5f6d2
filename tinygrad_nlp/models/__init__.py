"""The models, each in one short file."""

from tinygrad_nlp.models.cbow import CBOW, DeepCBOW

__all__ = ["CBOW", "DeepCBOW"]
