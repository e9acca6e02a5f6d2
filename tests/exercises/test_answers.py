"""Answers as students write them. None is spelled like the solution or the grader's own edits."""

import pytest

from tinygrad_nlp.exercises.checks.rules import CORNERS
from tinygrad_nlp.exercises.marking import Trial, cases_of, explain, outcome
from tinygrad_nlp.exercises.syllabus import Syllabus

SYLLABUS = Syllabus()
TASKS = {task.name: task for task in SYLLABUS.tasks[:28]}  # test_second_half.py has the others

WALK = """
    order, seen = [], set()
    def visit(t):
        if t not in seen:
            seen.add(t)
            for p in t.parents:
                visit(p)
            order.append(t)
    visit(loss)
    return order{}
"""
QUEUE = """
    order = [loss]
    for t in order:
        order += [p for p in dict.fromkeys(t.parents) if p not in order]
    return order
"""
BACKWARD = """
    loss.grad = np.array(1.0)
    for t in walk_order(loss):
        if t.parents:
            for p, g in zip(t.parents, t.op.backward(t.grad, t.data, *[p.data for p in t.parents])):
                {}
"""
NUDGING = """
    x, slopes = x.copy(), np.empty_like(x)
    for i in np.ndindex(x.shape):
        x[i] += eps
        up = f(x)
        x[i] -= 2 * eps
        slopes[i] = (up - f(x)) / {}
        x[i] += eps
    return slopes
"""
SGD = """
    for w, v in zip(self.weights, self.v):
        if w.grad is not None:
            {}
            w.data -= self.lr * v
"""
ADAM = """
    self.t = self.t + 1
    for w, m, v in zip(self.weights, self.m, self.v):
        if w.grad is not None:
            m += (1 - self.beta1) * (w.grad - m)
            v += (1 - self.beta2) * (w.grad * w.grad - v)
            a, b = {}
            w.data -= self.lr * (m / a) / ((v / b) ** 0.5 + self.eps)
"""
VOCABULARY = """
    ids = {{"<pad>": 0, "<unk>": 1}}
    for word, count in Counter({}).most_common():
        if count {} min_count:
            ids[word] = len(ids)
    return ids
"""
ENCODE = """
    width = max(len(text) for text in texts)
    return np.array([[{} for w in t] + [0] * (width - len(t)) for t in texts]{})
"""
SKIPGRAM = """
    true = (context * centre).sum(1).sigmoid().log()
    false = ({}(noise * centre).sum(2).sigmoid()).log().sum(0)
    return (-true - false).sum(){}
"""
ATTENTION = """
    scores = (query @ key.transpose(-2, -1)) * {}
    return {} @ value
"""
PERPLEXITY = """
    logs = [p[t] for ps, ts in zip(log_probabilities, targets) for p, t in zip(ps, ts) if {}]
    return {} ** (-sum(logs) / len(logs))
"""
STEP = """
    {}
    loss = cross_entropy(model.forward(ids{}), targets)
    loss.backward()
    optimizer.step()
    return loss.data.item()
"""
FINISH = """
    vocabulary = build_vocabulary(texts)
    ids, model = encode(texts, vocabulary), {}(len(vocabulary), len(set(targets)), rng)
    optimizer = SGD(model.weights(), {})
    for epoch in range(6):
        for rows in np.array_split({}(len(ids)), 100):
            train_step(model, optimizer, ids[rows], targets[rows])
    return model, vocabulary
"""
DEEP = """
    h = self.hidden_bias + self.pool(ids) @ self.hidden_weight
    return self.bias + dropout({}, self.p, {}, self.rng) @ self.weight
"""
INLINE = """
    h = (self.pool(ids) @ self.hidden_weight + self.hidden_bias).relu()
    if training:
        h = h * ({}) / (1 - self.p)
    return h @ self.weight + self.bias
"""
MASK = "return x * ({}) / (1 - p) if training else x"
SKIPPING = """
    for i, w in enumerate({}):
        if {}:
            {}
        self.v[i] = {} * self.v[i] + w.grad
        w.data = w.data - self.lr * self.v[i]
"""
STACK = """
    order, seen, stack = [], [], [(loss, False)]
    while stack:
        t, is_done = stack.pop()
        if is_done:
            order.append(t)
        elif {}:
            seen.append(t)
            t.was_seen = True
            stack += [(t, True), *((p, False) for p in t.parents)]
    return order[::-1]
"""
PRODUCT = """
    product, count = 1.0, 0
    for at in np.ndindex(targets.shape):
        if targets[at] != PAD:
            product *= {}(np.exp(log_probabilities[at][targets[at]]))
            count += 1
    return product ** (-1 / count)
"""
SCATTER = "g = np.zeros(table.shape, {})\nnp.add.at(g, {}, grad)\nreturn (g,)"
LOOPED_GATHER = """
    g = np.zeros(table.shape)
    for row in range(len(table)):
        for at in np.ndindex(self.ids.shape):
            if self.ids[at] == row:
                g[row] += grad[at]
    return [g]
"""
LOOPED_LOSS = """
    import math
    total = 0
    for row, target in zip(scores.tolist(), self.targets):
        top = max(row)
        total += math.log(sum(math.exp(z - top) for z in row)) + top - row[target]
    return total / len(scores)
"""
COUNTING = """
    shares = np.zeros((len(ids), self.table.shape[0]))
    for row, text in enumerate(ids):
        words = [word for word in text if word != PAD]
        for word in words:
            shares[row, word] += 1 / len(words)
    return Tensor(shares) @ self.table
"""
TWICE = """
    before = cross_entropy(model.forward(ids[::-1], True), targets[::-1]).data
    optimizer.zero_grad()
    backward_from = cross_entropy(model.forward(ids, True), targets)
    backward_from.backward()
    optimizer.step()
    return np.float32({})
"""
TRAINED = FINISH.format("DeepCBOW", 0.3, "rng.permutation")
ADDING = "p.grad = unbroadcast(g, p.shape) + (0 if p.grad is None else p.grad)"
POOL = "mask = np.sign(ids)\nreturn ({}).sum(axis=1) * (1 / {})"
CORRECTED = "1 - self.beta1**self.t, 1 - self.beta2**self.t"
ROOT, MASKED = "key.shape[-1] ** -0.5", "softmax(scores - 1e9 * ~allowed)"

WRONG = [
    ("Add.backward", "return 0.5 * grad, 0.5 * grad", "Do not split"),
    ("Add.backward", "return np.ones(a.shape) + 0 * b, np.ones(b.shape) + 0 * a", "chain rule"),
    ("Add.forward", "a += b\nreturn a", "forward edits a in place"),
    ("Mul.backward", "return a * grad, b * grad", "swapped"),
    ("Mul.backward", "return b, a", "chain rule"),
    ("Mul.backward", "da = grad * b\ngrad *= a\nreturn da, grad", "backward edits grad in place"),
    ("Sum.backward", "return [np.full(x.shape, 1.0)]", "chain rule"),
    ("Sum.backward", "return (grad,)", "shape of x"),
    ("Transpose.backward", "return (np.transpose(grad),)", "reverses all axes"),
    ("Transpose.backward", "return (np.reshape(grad, x.shape),)", "does not move"),
    ("MatMul.backward", "return np.matmul(grad, b.T), np.matmul(a.T, grad)", "batch axes"),
    ("MatMul.backward", "return grad @ b.mT, grad.mT @ a", "order matters"),
    ("ReLU.backward", "grad[x <= 0] = 0\nreturn (grad,)", "backward edits grad in place"),
    ("ReLU.backward", "return np.where(x > 0, grad, 0)", "needs a comma"),
    ("ReLU.backward", "return (np.where(grad > 0, grad, 0.0),)", "sign of x"),
    ("Sigmoid.forward", "e = np.exp(x)\nreturn e / (e + 1)", "overflows"),
    ("Sigmoid.backward", "return (grad * (x - x * x),)", "is the output"),
    ("Tanh.backward", "return (grad - grad * x * x,)", "is the output"),
    ("Tanh.backward", "return (1 / np.cosh(x) ** 2,)", "chain rule"),
    ("Gather.backward", "g = 0 * table\ng[self.ids] += grad\nreturn (g,)", "id is repeated"),
    ("Gather.backward", "g = 0 * table\ng[self.ids] = grad\nreturn (g,)", "id is repeated"),
    ("unbroadcast", "while grad.ndim > len(shape):\n    grad = grad.sum(0)\nreturn grad", "a 1."),
    ("unbroadcast", "grad.sum(0)", "no `return`"),
    ("walk_order", WALK.format(""), "list reversed"),
    ("walk_order", WALK.format("[::-1]"), "not recursion"),
    ("walk_order", QUEUE, "after its last use"),
    ("backward", BACKWARD.format("p.grad = unbroadcast(g, p.shape)"), "Add them up"),
    ("backward", BACKWARD.format("p.grad = g + (0 if p.grad is None else p.grad)"), "not undone"),
    (
        "backward",
        BACKWARD.format(
            "g = unbroadcast(g, p.shape)\n"
            "                if p.grad is None: p.grad = g\n"
            "                else: p.grad += g"
        ),
        "`+=` edits an array",
    ),
    ("numerical_gradient", NUDGING.format("eps"), "2 eps apart"),
    ("numerical_gradient", "return 0 * x + (f(x + eps) - f(x - eps)) / 2 / eps", "one element"),
    ("Softmax.forward", "return np.exp(x) / np.exp(x).sum(axis=-1)[..., None]", "overflows"),
    ("Softmax.backward", "return (grad * (out - out**2),)", "sigmoid's backward rule"),
    (
        "CrossEntropy.forward",
        "p = Softmax().forward(scores)\nreturn -np.log(p[range(len(p)), self.targets]).mean()",
        "rounds to 0",
    ),
    (
        "CrossEntropy.backward",
        "p = Softmax().forward(scores)\np[range(len(p)), self.targets] -= 1\nreturn (grad * p,)",
        "by the number of rows",
    ),
    ("dropout", "return x * rng.binomial(1, 1 - p, x.shape) if training else x", "keep the mean"),
    ("dropout", "return x * (rng.random(x.shape) > p) / (1 - p)", "Outside training"),
    ("dropout", "return Tensor(x.data * (rng.random(x.shape) > p * training))", "its `.data`"),
    ("SGD.step", SGD.format("v = self.momentum * v + w.grad"), "forgotten between steps"),
    ("SGD.step", SGD.format("v += (1 - self.momentum) * (w.grad - v)"), "moving average"),
    ("Adam.step", ADAM.format("1, 1"), "bias correction is missing"),
    ("Adam.step", ADAM.format("1 - self.beta1, 1 - self.beta2"), "to the power t"),
    ("build_vocabulary", VOCABULARY.format("sum(texts, [])", ">="), "alphabet"),
    ("build_vocabulary", VOCABULARY.format("sorted(sum(texts, []))", ">"), "exactly min_count"),
    ("encode", ENCODE.format("vocabulary.get(w, 0)", ""), "unknown word is UNK"),
    ("encode", ENCODE.format("vocabulary.get(w, 1)", ", float"), "must be integers"),
    ("encode", "texts[0].append('<pad>')\nreturn np.array([[1]])", "edits its argument texts"),
    ("CBOW.pool", "return self.table[ids].sum(1) / len(ids[0])", "Padding is in the mean"),
    ("CBOW.pool", POOL.format("self.table[ids]", "mask.sum(1)[:, None].clip(1)"), "in the sum"),
    ("CBOW.forward", "return self.pool(ids).data @ self.weight.data", "not recorded in the graph"),
    ("DeepCBOW.forward", DEEP.format("h", "training"), "Without the ReLU"),
    ("DeepCBOW.forward", DEEP.format("h.relu()", "True"), "Pass `training` to"),
    ("skipgram_loss", SKIPGRAM.format("", " / true.shape[0]"), "need a minus sign"),
    ("skipgram_loss", SKIPGRAM.format("1 - ", ""), "mean over the pairs"),
    ("rnn_cell", "return bias + (h @ w_h + x @ w_x).tanh()", "inside the tanh"),
    ("rnn_cell", "return (x @ w_x + Tensor(h.data) @ w_h + bias).tanh()", "through time"),
    ("attention", ATTENTION.format("1", MASKED), "sqrt(dim)"),
    ("attention", ATTENTION.format(ROOT, "(allowed * softmax(scores))"), "before the softmax"),
    ("perplexity", PERPLEXITY.format("True", "np.e"), "Padding is in the mean"),
    ("perplexity", PERPLEXITY.format("t", "2"), "base is e"),
    ("train_step", STEP.format("pass", ", True"), "call zero_grad"),
    ("train_step", STEP.format("optimizer.zero_grad()", ""), "training=True"),
    ("train_classifier", FINISH.format("CBOW", 0.3, "rng.permutation"), "hidden layer"),
    ("train_classifier", FINISH.format("DeepCBOW", 0.3, "np.arange"), "shuffle"),
    ("train_classifier", FINISH.format("DeepCBOW", 0.003, "rng.permutation"), "learning rate"),
    ("train_classifier", TRAINED.replace("len(set(targets))", "2"), "targets.max() + 1"),
    ("train_classifier", TRAINED.replace("len(set(targets))", "10"), "targets.max() + 1"),
]

# These go wrong only in a corner. With each is a part of what the grader must say.
NEARLY_RIGHT = [
    ("Add.backward", "return abs(grad), abs(grad)", "grad = -0.7"),
    ("Mul.backward", "return grad * out / a, grad * out / b", "nan"),
    ("Sum.backward", "return (0 * x + np.expand_dims(grad, self.axis or 0).round(),)", "-0.7"),
    ("ReLU.backward", "return (np.where(x < 0, 0, grad),)", "At x = 0"),
    ("ReLU.backward", "return (np.maximum(grad * (x > 0), 0),)", "grad = -0.7"),
    ("ReLU.forward", "return x.clip(0, 6)", "1000"),
    ("Tanh.forward", "return np.sinh(x) / np.cosh(x)", "overflows"),
    ("Gather.backward", SCATTER.format("self.ids.dtype", "self.ids"), "cuts off the fractions"),
    ("Gather.backward", SCATTER.format("float", "self.ids.astype('uint8')"), "299"),
    ("walk_order", STACK.format("not hasattr(t, 'was_seen')"), "Called again"),
    ("backward", BACKWARD.format(ADDING) + "            t.grad = None", "gradient of c"),
    ("backward", BACKWARD.format(ADDING) + "        else:\n            return", "after a leaf"),
    ("numerical_gradient", "    eps = 1e-6" + NUDGING.format("2 / eps"), "eps = 0."),
    ("Softmax.forward", "e = np.exp(x - x.max(-1, keepdims=True).clip(0))\n"
     "return e / e.sum(-1, keepdims=True)", "nan"),
    ("CrossEntropy.backward", "hot = np.eye(3)[self.targets, : scores.shape[1]]\n"
     "return (grad * (Softmax().forward(scores) - hot) / len(hot),)", "IndexError"),
    ("dropout", MASK.format("np.random.rand(*x.shape) > p"), "`rng` that is given"),
    ("dropout", MASK.format("np.random.default_rng(1).random(x.shape) > p"), "in each call"),
    ("dropout", MASK.format("rng.random(x.shape[-2:]) > p"), "for each element"),
    ("dropout", MASK.format("(rng.random(x.shape) > p) & (x.data > 0)"), "fraction of the elem"),
    ("SGD.step", SKIPPING.format("self.weights", "w.grad is None", "return", "self.momentum"),
     "do not stop"),
    ("SGD.step", SKIPPING.format("self.weights", "w.grad is None", "continue", 0.9),
     "self.momentum"),
    ("SGD.step", SKIPPING.format("self.weights", "not np.any(w.grad)", "continue", "self.momentum"),
     "still a gradient"),
    ("SGD.step", SKIPPING.format("w for w in self.weights if w.grad is not None", 0, "pass",
                                 "self.momentum"), "None"),
    ("SGD.step", SGD.format("v *= self.momentum; v += self.lr * w.grad")
     .replace("self.lr * v", "v"), "lr_after_the_first_step"),
    ("Adam.step", ADAM.format(CORRECTED) + "        else:\n            break", "do not stop"),
    ("Adam.step", ADAM.format(CORRECTED).replace(" + self.eps", ""), "e-05"),
    ("build_vocabulary", VOCABULARY.format("sorted(map(str.lower, sum(texts, [])))", ">="), "So"),
    ("build_vocabulary", VOCABULARY.format("sorted(sum(texts, []))[:1000]", ">="), "word0"),
    ("encode", ENCODE.format("vocabulary.get(w, 1)", ", np.uint8"), "small type"),
    ("encode", ENCODE.format("vocabulary.get(w, 1)", ").astype(np.uint16"), "small type"),
    ("encode", ENCODE.format("vocabulary.get(w) or 1", ""), "treat as False"),
    ("encode", ENCODE.format("vocabulary.get(w, 1)", "") .rstrip() + "[:, :512]", "(2, 1100)"),
    ("CBOW.pool", COUNTING.replace("in text if", "in text[:256] if"), "299"),
    ("DeepCBOW.forward", INLINE.format("self.rng.random(h.shape) < self.p"), "is dropped"),
    ("DeepCBOW.forward", INLINE.format("np.random.rand(*h.shape) > self.p"), "that is given"),
    ("DeepCBOW.forward", DEEP.format("h.relu()", "training").replace("self.p,", "0.2,"), "self.p"),
    ("DeepCBOW.forward", DEEP.format("h.relu() @ self.weight", "training")
     .replace(") @ self.weight\n", ")\n"), "only to the hidden layer"),
    ("attention", ATTENTION.format(ROOT, "softmax(scores - 1000 * ~allowed)"), "Add -1e9"),
    ("perplexity", PRODUCT.format("float"), "Add up their logs"),
    ("perplexity", PRODUCT.format("np.float64"), "Add up their logs"),
    ("perplexity", PERPLEXITY.format("t", "np.e").replace("p[t]", "max(p[t], -30)"), "-50"),
    ("train_step", TWICE.format("cross_entropy(model.forward(ids, True), targets).data"), "before"),
]  # fmt: skip
WRONG += NEARLY_RIGHT

RIGHT = [
    ("Add.backward", "return [grad * np.ones_like(a), grad.copy()]"),
    ("Sigmoid.forward", "return np.exp(-np.logaddexp(0, -x))"),
    ("ReLU.backward", "g = grad.copy()\ng[out == 0] = 0\nreturn (g,)"),
    ("numerical_gradient", NUDGING.format("2 / eps")),
    ("dropout", "return x * rng.binomial(1, 1 - p, x.shape) / (1 - p) if training else x"),
    ("SGD.step", SGD.format("v *= self.momentum; v += w.grad")),
    ("Adam.step", ADAM.format(CORRECTED)),
    ("build_vocabulary", VOCABULARY.format("sorted(sum(texts, []))", ">=")),
    ("encode", ENCODE.format("vocabulary.get(w, 1)", ", np.int32")),
    ("CBOW.pool", POOL.format("mask[..., None] * self.table[ids]", "mask.sum(1)[:, None].clip(1)")),
    ("DeepCBOW.forward", DEEP.format("h.relu()", "training")),
    ("skipgram_loss", SKIPGRAM.format("1 - ", " / true.shape[0]")),
    ("attention", ATTENTION.format(ROOT, MASKED)),
    ("attention", ATTENTION.format(ROOT, "softmax(scores + np.where(allowed, 0, -np.inf))")),
    ("perplexity", PERPLEXITY.format("t", "np.e")),
    ("train_step", STEP.format("optimizer.zero_grad()", ", True")),
    ("train_classifier", TRAINED),
    ("Mul.backward", "return np.einsum('...,...', grad, b), np.multiply(a, grad)"),
    ("Sum.backward", "return (0 * x + grad.reshape(x.sum(self.axis, keepdims=True).shape),)"),
    ("Transpose.backward", "return (self.forward(grad).copy(),)"),
    ("MatMul.backward", "return (b @ grad.mT).mT, np.einsum('...nk,...nm->...km', a, grad)"),
    ("Tanh.backward", "return (grad / np.cosh(x) ** 2,)"),
    ("Gather.backward", LOOPED_GATHER),
    ("unbroadcast", "at = np.arange(np.prod(shape, dtype=int)).reshape(shape) + 0 * grad\n"
     "return np.bincount(at.astype(int).ravel(), grad.ravel()).reshape(shape)"),
    ("walk_order", STACK.format("t not in seen")),
    ("backward", BACKWARD.format(ADDING)),
    ("Softmax.forward", "return np.exp(x - np.logaddexp.reduce(x, -1, keepdims=True))"),
    ("CrossEntropy.forward", LOOPED_LOSS),
    ("dropout", MASK.format("rng.random(x.shape) < 1 - p")),
    ("dropout", MASK.format("np.reshape([rng.random() >= p for _ in x.data.flat], x.shape)")),
    ("dropout", MASK.format("rng.permutation(x.data.size).reshape(x.shape) >= p * x.data.size")),
    ("SGD.step", SKIPPING.format("self.weights", "w.grad is None", "continue", "self.momentum")),
    ("encode", ENCODE.format("vocabulary.get(w, 1)", ", np.min_scalar_type(len(vocabulary))")),
    ("CBOW.pool", COUNTING),
    ("DeepCBOW.forward", INLINE.format("self.rng.random(h.shape) < 1 - self.p")),
    ("DeepCBOW.forward", INLINE.format("self.rng.binomial(1, 1 - self.p, h.shape[::-1]).T")),
    ("skipgram_loss", SKIPGRAM.format("1 + 1e-9 - ", " / true.shape[0]")),
    ("rnn_cell", "return 2 * (2 * (bias + h @ w_h + x @ w_x)).sigmoid() - 1"),
    ("train_step", TWICE.format("before")),
]  # fmt: skip


def verdict(task, work, folder):
    """What the grader says, without the cost of its process."""
    solution = SYLLABUS.solution()
    trials = [
        Trial(case, outcome(task, solution, case, task.expect), outcome(task, work, case), "")
        for case in cases_of(task)
    ]
    return explain(SYLLABUS, task, folder, trials)


def verdict_on(student, name, body):
    student.answer(name, body)
    task = TASKS[name.partition(".")[0]]
    return verdict(task, SYLLABUS.with_answers(student.folder, [task.name]), student.folder)


@pytest.mark.parametrize(("name", "body", "hint"), WRONG, ids=[f"{n}-{h}" for n, _, h in WRONG])
@pytest.mark.slow
def test_a_wrong_answer_gets_its_hint(student, name, body, hint):
    assert hint in verdict_on(student, name, body)


@pytest.mark.parametrize(("name", "body"), RIGHT, ids=[name for name, _ in RIGHT])
def test_another_right_answer_passes(student, name, body):
    assert verdict_on(student, name, body) is None


def test_every_task_has_two_wrong_answers_here():
    tried = [name.partition(".")[0] for name, _, _ in WRONG]
    assert [name for name in TASKS if tried.count(name) < 2] == []


@pytest.mark.parametrize("task", [t for t in TASKS.values() if t.mistakes], ids=lambda t: t.name)
@pytest.mark.slow
def test_each_known_mistake_fails_and_is_told_from_the_others(task, tmp_path):
    for mistake in task.mistakes:
        said = verdict(task, SYLLABUS.with_mistake(task.name, mistake), tmp_path)
        assert said.endswith(f"Hint: {mistake[2]}")


def test_an_unknown_mistake_gets_the_smallest_input_and_no_hint(student):
    assert verdict_on(student, "Mul.backward", "return grad * b, grad * a + 1").split("\n") == [
        "The smallest input that fails:",
        "    a = [-1.365]",
        "    b = [1.4]",
        "The gradient of b, for grad = 2:",
        "    expected [-2.73]",
        "    got      [-1.73]",
    ]


def test_every_seed_has_the_corner_cases_and_draws_its_own():
    def tables(seed):
        return {case["table"].tobytes() for case in cases_of(TASKS["Gather"], seed)}

    corners = {case["table"].tobytes() for case in CORNERS["Gather"]}
    assert tables(1) & tables(2) & tables(3) == corners
