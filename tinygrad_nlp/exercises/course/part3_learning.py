"""Part 3. Learning: softmax, the cross-entropy loss, dropout, and two optimizers."""

import numpy as np

from tinygrad_nlp.ops import Array, Grads, Op

from .part2_engine import Tensor, apply


class Softmax(Op):
    """Turn logits into probabilities, along the last axis: y[i] = e^x[i] / (the sum of all e^x[j]).

    Logits are a model's raw scores, and can be any numbers. e^1000 overflows. But y stays the same
    if you subtract one number from a whole row, so subtract each row's maximum first.

    Raising one logit lowers all the other probabilities. That is why the gradient has a sum:

        dx = y * (grad - sum(grad * y)), with the sum along the last axis, and keepdims=True.

    [1000, 1000] becomes [0, 0], and then [0.5, 0.5]. With grad = [4, 0] the sum is 2, and dx is
    0.5 * [4 - 2, 0 - 2]:

    >>> x = np.array([1000.0, 1000.0])
    >>> y = Softmax().forward(x)
    >>> y.tolist(), Softmax().backward(np.array([4.0, 0.0]), y, x)[0].tolist()
    ([0.5, 0.5], [1.0, -1.0])
    """

    def forward(self, x: Array) -> Array:
        powers = np.exp(x - x.max(-1, keepdims=True))
        return powers / powers.sum(-1, keepdims=True)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (out * (grad - (grad * out).sum(-1, keepdims=True)),)


def softmax(scores: Tensor) -> Tensor:
    return apply(Softmax(), scores)


class CrossEntropy(Op):
    """The cross-entropy loss: the mean over the rows of -log(the probability of the true class).

    `scores` holds the logits, of shape (rows, classes). `self.targets`, of shape (rows,), holds the
    true class of each row. The output is one number. A probability can round to 0, so do not take
    its log. Use this form, where z is a row's logits minus their maximum:

        a row's loss = log(sum(e^z)) - z[target]
        d(scores) = grad * (softmax(scores) - one_hot(targets)) / rows

    Softmax().forward computes the softmax of an array. Two equal logits give a loss of log 2. If
    the true class is 1, the gradient is [0.5, 0.5] - [0, 1]:

    >>> op, scores = CrossEntropy(np.array([1])), np.array([[3.0, 3.0]])
    >>> loss = op.forward(scores)
    >>> round(float(loss), 3), op.backward(np.array(1.0), loss, scores)[0].tolist()
    (0.693, [[0.5, -0.5]])
    """

    def __init__(self, targets: Array) -> None:
        self.targets = targets

    def forward(self, scores: Array) -> Array:
        z = scores - scores.max(1, keepdims=True)
        losses = np.log(np.exp(z).sum(1)) - z[np.arange(len(z)), self.targets]
        return losses.mean()

    def backward(self, grad: Array, out: Array, scores: Array) -> Grads:
        one_hot = np.eye(scores.shape[1])[self.targets]
        return (grad * (Softmax().forward(scores) - one_hot) / len(scores),)


def cross_entropy(scores: Tensor, targets: Array) -> Tensor:
    return apply(CrossEntropy(targets), scores)


def dropout(x: Tensor, p: float, training: bool, rng: np.random.Generator) -> Tensor:
    """In training, set each element to 0 with probability p. This reduces overfitting.

    Divide the other elements by 1 - p, so that the expected value stays the same. If `training` is
    False, return x unchanged. rng.random(x.shape) draws numbers from 0 to 1. You need no new op:
    multiply x by an array (the mask), and Mul applies the same mask to the gradient.

    With p = 0.5, about half of the 3s become 0, and the others become 3 / 0.5:

    >>> y = dropout(Tensor([3.0] * 100), 0.5, True, np.random.default_rng(0))
    >>> np.unique(y.data).tolist()
    [0.0, 6.0]
    """
    if not training:
        return x
    kept = rng.random(x.shape) >= p
    return x * (kept / (1 - p))


class Optimizer:
    """Given. `step` updates each weight's `data` from its `grad`. `lr` is the learning rate."""

    def __init__(self, weights: list[Tensor], lr: float) -> None:
        self.weights, self.lr = weights, lr

    def zero_grad(self) -> None:
        for weight in self.weights:
            weight.grad = None

    def step(self) -> None:
        raise NotImplementedError


class SGD(Optimizer):
    """Stochastic gradient descent with momentum. The velocity is a decaying sum of past gradients.

    For each weight w with gradient g, and its velocity v in `self.v`:

        v = momentum * v + g
        w = w - lr * v

    Skip a weight whose `grad` is None: the loss did not depend on it.

    With g = 1 in two steps, v is 1 and then 0.5 * 1 + 1. So w falls from 10 by 2 * 1, and then by
    2 * 1.5:

    >>> w = Tensor([10.0])
    >>> w.grad, optimizer = np.array([1.0]), SGD([w], lr=2.0, momentum=0.5)
    >>> optimizer.step(); optimizer.step(); w
    Tensor([5.0])
    """

    def __init__(self, weights: list[Tensor], lr: float, momentum: float = 0.9) -> None:
        super().__init__(weights, lr)
        self.momentum = momentum
        self.v = [np.zeros(weight.shape) for weight in weights]

    def step(self) -> None:
        for i, weight in enumerate(self.weights):
            if weight.grad is None:
                continue
            v = self.v[i] = self.momentum * self.v[i] + weight.grad
            weight.data = weight.data - self.lr * v


class Adam(Optimizer):
    """Momentum, with a step size for each element. A rare word's embedding gets full steps too.

    Count the calls of `step` in `self.t`, from 1. For each weight w with gradient g, m and v are
    moving averages of g and g^2. Keep them in `self.m` and `self.v`. They start at 0, so they are
    too small in the first steps. The second line, the bias correction, makes up for that:

        m = beta1 * m + (1 - beta1) * g          v = beta2 * v + (1 - beta2) * g^2
        m_hat = m / (1 - beta1^t)                v_hat = v / (1 - beta2^t)
        w = w - lr * m_hat / (sqrt(v_hat) + eps)

    Skip a weight whose `grad` is None.

    At t = 1 with g = 50, we get m = 5, v = 2.5, m_hat = 50 and v_hat = 2,500. So w falls by
    lr * 50 / 50. The size of the first step does not depend on the size of g:

    >>> w = Tensor([10.0])
    >>> w.grad = np.array([50.0])
    >>> Adam([w], lr=0.1).step(); w
    Tensor([9.9])
    """

    def __init__(self, weights: list[Tensor], lr: float) -> None:
        super().__init__(weights, lr)
        self.beta1, self.beta2, self.eps, self.t = 0.9, 0.999, 1e-8, 0
        self.m = [np.zeros(weight.shape) for weight in weights]
        self.v = [np.zeros(weight.shape) for weight in weights]

    def step(self) -> None:
        self.t += 1
        for i, weight in enumerate(self.weights):
            if weight.grad is None:
                continue
            m = self.m[i] = self.beta1 * self.m[i] + (1 - self.beta1) * weight.grad
            v = self.v[i] = self.beta2 * self.v[i] + (1 - self.beta2) * weight.grad**2
            m_hat, v_hat = m / (1 - self.beta1**self.t), v / (1 - self.beta2**self.t)
            weight.data = weight.data - self.lr * m_hat / (np.sqrt(v_hat) + self.eps)
