import importlib
import json
import pkgutil
import re

import pytest

import tinygrad_nlp
from tinygrad_nlp.autograd.differentiate import Seed
from tinygrad_nlp.autograd.function import FunctionOp
from tinygrad_nlp.engine import sparse, views, writes
from tinygrad_nlp.engine.scattered import Scattered, as_dense
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.ops import Op, Piece, activations, arithmetic, indexing, special, tuned
from tinygrad_nlp.testing import OP_TABLE, check_ops
from tinygrad_nlp.testing.twin_table import name_of

TWINS = [*tuned.TWINS.values(), *tuned.SCIPY_TWINS.values(), writes.IndexPut, writes.IndexAdd]


def descendants(cls):
    return {each for child in cls.__subclasses__() for each in {child} | descendants(child)}


def blamed(output):
    return re.findall(r"^(\S+) is wrong: ", output, re.MULTILINE)


def scaled(grad, factor):
    if isinstance(grad, Piece):
        return grad._replace(values=grad.values * factor)
    return None if grad is None else as_dense(grad) * factor


@pytest.fixture
def spoil(monkeypatch):
    """Makes an op's gradients a thousandth too large."""

    def spoil(op):
        right = op.backward
        monkeypatch.setattr(
            op, "backward", lambda *args: [scaled(grad, 1.001) for grad in right(*args)]
        )

    return spoil


def test_every_rule_of_the_package_runs_in_the_check(cli, monkeypatch):
    for found in pkgutil.walk_packages(tinygrad_nlp.__path__, "tinygrad_nlp."):
        if found.name != "tinygrad_nlp.__main__":
            importlib.import_module(found.name)
    # The course's ops are the student's to write, and its grader checks them.
    ours = re.compile(r"tinygrad_nlp\.(?!exercises)")
    rules = {op for op in descendants(Op) if ours.match(op.__module__) and "backward" in vars(op)}
    ran = set()

    def watch(op):
        rule = op.backward

        def backward(self, *arguments):
            ran.update([op, type(self)])
            return rule(self, *arguments)

        monkeypatch.setattr(op, "backward", backward)

    for op in rules:
        watch(op)
    done = cli("gradcheck", "--samples", 2)
    assert len(rules) > 60
    assert (rules | set(TWINS)) - ran == set()
    assert done.status == 0
    assert len(done.out.splitlines()) == 3
    assert f"{len(TWINS)} twins" in done.out
    assert re.search(r"^(\d+) of \1 agree with finite differences\.$", done.out, re.MULTILINE)


@pytest.mark.parametrize(
    "op", [*TWINS, views.View, indexing.IndexPut, FunctionOp, Seed, arithmetic.Mul], ids=name_of
)
def test_a_slightly_wrong_rule_is_named_and_no_other(cli, spoil, op):
    spoil(op)
    done = cli("gradcheck", name_of(op), "--samples", 2)
    assert done.status == 1
    assert blamed(done.out) == [f"{name_of(op)}.backward"]
    assert "No single backward rule" not in done.out


def test_the_failures_of_each_wrong_rule_are_grouped_under_it(cli, monkeypatch, spoil):
    def swapped(self, grad, out, a, b):
        return grad * a, grad * b

    monkeypatch.setattr(arithmetic.Mul, "backward", swapped)
    spoil(activations.Sigmoid)
    # Neither rule's own row is run, so the names of the rows cannot give them away.
    done = cli("gradcheck", "silu", "outer", "addcmul", "exp", "--samples", 3)
    assert done.status == 1
    assert blamed(done.out) == ["Mul.backward", "Sigmoid.backward"]
    assert f"Mul.backward is wrong: {__file__}:{swapped.__code__.co_firstlineno}\n" in done.out
    assert len(re.findall(r"backward gives \S+, finite differences give \S+", done.out)) == 2
    assert "It makes 3 checks fail: addcmul, silu, outer." in done.out
    assert "It makes 1 check fail: silu." in done.out
    assert "1 of 4 agree" in done.out


def test_a_twin_is_checked_when_it_computes_its_kept_value_again(cli, monkeypatch):
    def reuse(self, x, compute):
        kept, self._kept = self._kept, None
        return kept[1] if kept else compute(x * 1.001)

    monkeypatch.setattr(tuned.ReusingOp, "reuse", reuse)
    done = cli("gradcheck", "cross_entropy", "gelu", "--samples", 1)
    assert blamed(done.out) == ["tuned.CrossEntropy.backward", "tuned._Gated.backward"]


def test_a_twin_is_blamed_for_its_own_code_and_not_the_rule_that_it_inherits(cli, monkeypatch):
    right = tuned.Erf.forward
    monkeypatch.setattr(tuned.Erf, "forward", lambda self, x: right(self, x) * 1.001)
    assert blamed(cli("gradcheck", "erf", "--samples", 1).out) == ["tuned.Erf"]


def test_a_rule_that_is_wrong_only_for_a_gradient_in_pieces_is_named(cli, monkeypatch):
    right = views.View.backward

    def backward(self, grad, out, x):
        factor = 2 if isinstance(grad, Scattered) else 1
        return [scaled(each, factor) for each in right(self, grad, out, x)]

    monkeypatch.setattr(views.View, "backward", backward)
    assert blamed(cli("gradcheck", "View", "--samples", 1).out) == ["View.backward"]


def test_a_mistake_outside_the_rules_fails_and_blames_none(cli, monkeypatch):
    right = sparse.merge_rows
    monkeypatch.setattr(sparse, "merge_rows", lambda pieces, shape: right(pieces[:1], shape))
    done = cli("gradcheck", "embedding", "--samples", 1)
    assert (done.status, blamed(done.out)) == (1, [])
    assert "No single backward rule explains these" in done.out
    assert "Embedding: seed 0, input 0" in done.out


def test_a_rule_that_raises_is_named_and_hides_no_other(cli, monkeypatch):
    def unfinished(*arguments):
        raise NotImplementedError("to do")

    monkeypatch.setattr(special.Atan, "backward", unfinished)
    done = cli("gradcheck", "atan", "asin", "acos", "--samples", 1)
    assert (done.status, done.out.count("FAILED")) == (1, 1)
    assert blamed(done.out) == ["Atan.backward"]
    assert "raised NotImplementedError: to do" in done.out
    assert "2 of 3 agree" in done.out


def test_names_choose_ops_and_functions_with_their_twins(cli):
    def chosen(*names):
        return {result["op"] for result in cli("gradcheck", *names, "--samples", 1, "--json").json}

    assert chosen("MUL") == {"Mul", "tuned.Mul"}
    assert chosen("tuned.Mul") == {"tuned.Mul"}
    assert chosen("Cross_Entropy", "tanh") == {"CrossEntropy", "tuned.CrossEntropy", None, "Tanh"}
    assert chosen("Standardize") == chosen("nn.functional.layer_norm")
    assert "nearest names are: cross_entropy" in cli("gradcheck", "cros_entropy").error
    assert "such as Mul" in cli("gradcheck", "???").error
    assert [result.op for result in check_ops(1, names="exp")] == ["Exp"]
    with pytest.raises(InputError, match="sofmax"):
        check_ops(names=["sofmax"])


@pytest.mark.slow
def test_the_json_and_the_table_have_every_check(cli):
    results = cli("gradcheck", "--samples", 2, "--json").json
    assert [result["function"] for result in results[: len(OP_TABLE)]] == [r.name for r in OP_TABLE]
    assert list(results[0])[:5] == ["op", "function", "elements", "worst_error", "failure"]
    assert 0 < max(result["worst_error"] for result in results) < 1e-6
    assert cli("gradcheck", "--samples", 1, "--all").out.count(" ok\n") == len(results)


def test_the_json_names_the_wrong_rule(cli, spoil):
    spoil(activations.Tanh)
    done = cli("gradcheck", "mish", "--json")
    (result,) = json.loads(done.out)
    assert done.status == 1
    assert [culprit["rule"] for culprit in result["culprits"]] == ["Tanh.backward"]


@pytest.mark.slow
def test_second_order_passes_and_says_what_it_leaves_out(cli):
    done = cli("gradcheck", "--second-order", "--samples", 1)
    assert done.status == 0, done.out
    assert "first-order only: LSTMSequence" in done.out


def test_second_order_names_a_rule_that_hides_an_input_from_the_graph(cli, monkeypatch):
    def backward(self, grad, out, x):
        constant = out.tensor.array if hasattr(out, "tensor") else out
        return (grad * constant,)

    monkeypatch.setattr(arithmetic.Exp, "backward", backward)
    assert cli("gradcheck", "exp").status == 0
    assert blamed(cli("gradcheck", "exp", "sinh", "--second-order").out) == ["Exp.backward"]


def test_without_scipy_its_twins_are_left_out_and_the_summary_says_so(python):
    program = """
import sys
sys.modules["scipy"] = None
from tinygrad_nlp.testing import check_ops, report, suite
names = ["erf", "gelu", "embedding_bag", "embedding"]
print(*report.summary(list(check_ops(1, names=names)), suite.left_out(False, names)), sep="\\n")
"""
    output = python("-c", program).out
    assert "since SciPy is not installed: tuned.Erf, tuned.ExactGELU, tuned.Pool." in output
    assert re.search(r"^(\d+) of \1 agree", output, re.MULTILINE)
