"""Gradients as return values, and the check against finite differences."""

from tinygrad_nlp.autograd.checking import GradcheckError, gradcheck
from tinygrad_nlp.autograd.differentiate import grad

__all__ = ["GradcheckError", "grad", "gradcheck"]
