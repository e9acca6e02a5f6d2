import copy

import numpy as np
import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import explain, nn
from tinygrad_nlp.models import DeepCBOW


def test_a_step_reads_like_a_worked_example(worked):
    a, b, _ = worked
    (step,) = explain.backward_steps(a * b, torch.tensor(4.0))
    assert (step.op, step.upstream, step.inputs, step.grads) == ("Mul", 4, [3, 2], [8, 12])
    text = str(step)
    assert text.index("return grad * b, grad * a") < text.index("8 to a") < text.index("12 to b")


@pytest.mark.parametrize("sparse", [False, True])
def test_draining_the_steps_is_backward(sparse):
    model = DeepCBOW(9, 2, 4, hidden_dim=6, sparse=sparse).eval()
    twin = copy.deepcopy(model)
    ours, theirs = (
        F.cross_entropy(m(torch.tensor([[2, 3, 2]])), torch.tensor([1])) for m in (model, twin)
    )
    steps = list(explain.backward_steps(ours))
    theirs.backward()
    for p, q in zip(model.parameters(), twin.parameters()):
        assert torch.equal(p.grad, q.grad)
        assert p.grad.is_sparse == q.grad.is_sparse
    names = {name for step in steps for name in step.input_names}
    assert {"embedding.weight", "hidden.3.weight", "output.bias"} <= names
    np.testing.assert_array_equal(steps[-1].grads[0], model.embedding.weight.grad.array)
    with pytest.raises(RuntimeError, match="second time"):
        ours.backward()


def test_names_outlive_their_tensors():
    def make():
        x, scale = torch.ones(2, requires_grad=True), torch.ones(2)
        hidden = x * scale
        explain.name(x=x, scale=scale, hidden=hidden)
        return hidden.sum()

    titles = [step.title for step in explain.backward_steps(make())]
    assert titles[1] == "hidden = Mul(x, scale)"


def test_a_module_outside_the_graph_takes_no_name():
    bystander = nn.Linear(2, 2)
    bystander(torch.ones(2))
    with explain.recording():
        weight, bias = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
        total = weight @ bias
    assert next(explain.backward_steps(total)).title == "total = MatMul(weight, bias)"


def test_the_weights_of_two_loose_layers_are_told_apart():
    first, second = nn.Linear(2, 2), nn.Linear(2, 2)
    _, last, earlier = explain.backward_steps(second(first(torch.ones(2))).sum())
    assert last.title.endswith(", weight#2, bias#2)")
    assert earlier.title.endswith(", weight, bias)")


def test_a_paused_walk_changes_no_setting_of_the_caller(worked):
    before = np.geterr()
    for _ in explain.backward_steps(worked[2]):
        assert np.geterr() == before
        assert torch.is_grad_enabled()


def test_errors_name_the_layers_path():
    model = nn.Sequential(nn.Embedding(5, 3), nn.Sequential(nn.ReLU(), nn.Linear(4, 2)))
    with pytest.raises(RuntimeError, match=r"shape \(1, 3\).*\(in layer '1.1' of Sequential\)$"):
        model(torch.tensor([1]))
    with pytest.raises(IndexError, match=r"id 7.*layer '0'"):
        model(torch.tensor([7]))


def test_values_that_were_edited_in_place_are_recovered_or_marked(worked):
    a, b, _ = worked
    loss = a * b
    loss += 10
    loss += 100
    shown = [(*step.inputs, step.output) for step in explain.backward_steps(loss)]
    assert shown == [(16, 100, 116), (6, 10, 16), (3, 2, 6)]
    total = torch.zeros(())
    total += a
    assert "overwritten in place" in str(explain.graph(total))


def test_a_value_that_backward_freed_is_not_blamed_on_an_edit_alone():
    total = (torch.ones(2, requires_grad=True) + 1).sum()
    total.backward()
    step = next(explain.backward_steps(total))
    assert step.inputs == [None]
    assert "x = freed or overwritten in place" in str(step)
