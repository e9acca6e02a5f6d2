"""`grad`, custom ops with `Op` or `Function`, the gradient check and anomaly detection."""

from tinygrad_nlp.autograd import function, functional
from tinygrad_nlp.autograd.anomaly import AnomalyError, detect_anomaly, set_detect_anomaly
from tinygrad_nlp.autograd.checking import GradcheckError, gradcheck, gradgradcheck
from tinygrad_nlp.autograd.differentiate import backward, grad
from tinygrad_nlp.autograd.function import Function
from tinygrad_nlp.autograd.legacy import Variable
from tinygrad_nlp.engine import apply
from tinygrad_nlp.ops import Op

__all__ = [
    "backward", "grad", "Op", "apply", "Function", "function", "functional", "Variable",
    "GradcheckError", "gradcheck", "gradgradcheck",
    "AnomalyError", "detect_anomaly", "set_detect_anomaly",
]  # fmt: skip
