"""The cross-entropy losses. They are single ops, for speed and for numerical stability.

The other losses are built from simpler ops, in nn/.
"""

import numpy as np

from tinygrad_nlp.ops.activations import shift_to_zero, softmax
from tinygrad_nlp.ops.base import Array, Grads, Op
from tinygrad_nlp.ops.summation import total


class CrossEntropy(Op):
    """loss = -log softmax(logits)[target], for logits (N, C) and class ids (N,).

    The gradient is softmax(logits) - one_hot(target): what was predicted, minus what was true.
    Why: the loss is log sum(exp(logits)) - logits[target]. The derivative of the first term is the
    softmax. That of the second is 1 at the target, and 0 elsewhere.
    """

    reads = ("logits target",)

    def forward(self, logits: Array, target: Array) -> Array:
        shifted = shift_to_zero(logits, 1)
        right_logit = shifted[np.arange(len(target)), target]
        return np.log(total(np.exp(shifted), (1,))) - right_logit

    def backward(self, grad: Array, out: Array, logits: Array, target: Array) -> Grads:
        predicted = softmax(logits, (1,))
        one_hot = target[:, None] == np.arange(logits.shape[1])
        return grad[:, None] * (predicted - one_hot), None


class BinaryCrossEntropy(Op):
    """loss = -t log p - (1 - t) log(1 - p), so dloss/dp = (p - t) / (p (1 - p)).

    The two lower limits are PyTorch's. Without them, p = 0 or p = 1 would give an infinity.
    """

    LOG_FLOOR = -100
    VARIANCE_FLOOR = 1e-12
    reads = ("p target", "p")

    def forward(self, p: Array, target: Array) -> Array:
        log_yes = np.maximum(np.log(p), self.LOG_FLOOR)
        log_no = np.maximum(np.log1p(-p), self.LOG_FLOOR)
        return -target * log_yes - (1 - target) * log_no

    def backward(self, grad: Array, out: Array, p: Array, target: Array) -> Grads:
        grad_p = grad * (p - target) / np.maximum(p * (1 - p), self.VARIANCE_FLOOR)
        return grad_p, grad * np.log((1 - p) / p) if self.needs_grad[1] else None
