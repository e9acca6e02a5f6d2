import copy

import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import nn


def tied_model(torch):
    nn = torch.nn

    class Tied(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(5, 3, padding_idx=0)
            self.scale = nn.Parameter(torch.ones(1))
            self.blocks = nn.ModuleList([nn.Sequential(nn.Linear(3, 3), nn.Tanh())])
            self.out = nn.Linear(3, 5, bias=False)
            self.out.weight = self.embed.weight
            self.register_buffer("mask", torch.ones(2))
            self.register_buffer("scratch", torch.ones(2), persistent=False)

    return Tied()


def test_names_and_printing_match_pytorch(pytorch):
    def describe(model):
        walks = [model.named_parameters, model.named_buffers, model.named_modules]
        return [[name for name, _ in w()] for w in walks], list(model.state_dict()), repr(model)

    assert describe(tied_model(torch)) == describe(tied_model(pytorch))


def test_deepcopy_keeps_ties_and_shares_nothing():
    model = tied_model(torch)
    twin = copy.deepcopy(model)
    twin.scale.data += 1
    assert twin.out.weight is twin.embed.weight
    assert (model.scale.item(), twin.scale.item()) == (1, 2)


def test_load_state_dict_is_all_or_nothing():
    source, target = nn.Linear(2, 2), nn.Linear(2, 2)
    before = target.weight.tolist()
    with pytest.raises(RuntimeError, match="size mismatch for bias"):
        target.load_state_dict({**source.state_dict(), "bias": torch.ones(1)})
    with pytest.raises(RuntimeError, match=r"missing keys \['bias'\], unexpected keys \['b'\]"):
        target.load_state_dict({"weight": source.weight, "b": source.bias})
    assert target.weight.tolist() == before
    assert target.load_state_dict({"weight": source.weight}, strict=False).missing_keys == ["bias"]
    assert torch.equal(target.weight, source.weight)


def test_modes_and_gradients_reach_the_whole_tree():
    model = nn.Sequential(nn.Sequential(nn.Linear(2, 1), nn.Dropout()))
    assert not any(module.training for module in model.eval().modules())
    model(torch.ones(2)).backward()
    model.zero_grad(set_to_none=False)
    assert model[0][0].bias.grad.item() == 0
    model.zero_grad()
    assert [p.grad for p in model.parameters()] == [None, None]
    assert all(module.training for module in model.train().modules())


def test_containers_act_like_lists():
    shared = nn.Tanh()
    model = nn.Sequential(shared, nn.ReLU(), shared).append(nn.Sigmoid())
    model[1] = nn.Identity()
    x = torch.tensor(-1.0)
    assert (len(model), model[-2]) == (4, shared)
    assert model[:3](x).item() == x.tanh().tanh().item()
    with pytest.raises(TypeError, match="holds Modules"):
        nn.Sequential([nn.Tanh()])


def test_a_parameter_cannot_be_replaced_by_a_plain_tensor():
    layer = nn.Linear(1, 1)
    with pytest.raises(TypeError, match="stop learning"):
        layer.weight = layer.weight - 1


@pytest.mark.parametrize("sparse", [False, True])
def test_clipping_scales_all_gradients_together(sparse):
    table, other = nn.Embedding(3, 1, sparse=sparse), nn.Parameter(torch.zeros(1))
    (table(torch.tensor([2, 2, 2])).sum() + 4 * other).backward()
    parameters = [table.weight, other, nn.Parameter(torch.zeros(1))]
    assert nn.utils.clip_grad_norm_(parameters, 10, float("inf")).item() == 4
    assert nn.utils.clip_grad_norm_(iter(parameters), 1).item() == 5
    assert [table.weight.grad[2].item(), other.grad.item()] == pytest.approx([0.6, 0.8])
    nn.utils.clip_grad_value_(parameters, 0.5)
    assert [table.weight.grad[2].item(), other.grad.item()] == [0.5, 0.5]
    assert table.weight.grad.is_sparse == sparse
    with pytest.raises(ValueError, match="max_norm"):
        nn.utils.clip_grad_norm_(parameters, -1)


def test_a_lazy_layer_keeps_its_parameters_and_takes_a_state_dict():
    model = nn.Sequential(nn.LazyConv1d(2, 1), nn.LazyBatchNorm1d(), nn.LazyLinear(3)).double()
    twin, before, x = copy.deepcopy(model), list(model.parameters()), torch.randn(4, 5, 6).double()
    with pytest.raises(RuntimeError, match="call it on an input first"):
        nn.init.normal_(model[0].weight)
    model(x)
    assert list(map(type, model)) == [nn.Conv1d, nn.BatchNorm1d, nn.Linear]
    assert all(a is b and type(a) is nn.Parameter for a, b in zip(before, model.parameters()))
    twin.load_state_dict(model.state_dict())
    assert torch.equal(twin.eval()(x), model.eval()(x))


def test_pytorchs_private_dicts_are_live_views():
    model, lstm = nn.Module(), nn.LSTM(1, 1)
    model._modules["inner"] = lstm
    assert [lstm._parameters[name] for name in lstm._flat_weights_names] == [*model.parameters()]
    del lstm._parameters["bias_hh_l0"]
    assert (len(model.state_dict()), list(model._modules), dict(model._buffers)) == (
        3,
        ["inner"],
        {},
    )


def test_containers_can_be_rearranged():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.GELU()
    row = (nn.Sequential(a) + nn.Sequential(b)).insert(0, c)
    del row[1]
    assert list(row.named_children()) == [("0", c), ("1", b)]
    table = nn.ParameterDict({"b": torch.ones(1), "a": torch.ones(2)})
    assert list(table.state_dict()) == list(table) == ["a", "b"]


@pytest.mark.parametrize("widths", [[], [2], [2, 2, 2, 3, 2, 2]])
def test_a_list_prints_repeated_modules_once_as_pytorch_does(pytorch, widths):
    ours, theirs = (
        layers.ModuleList(layers.Sequential(layers.Linear(2, width)) for width in widths)
        for layers in (nn, pytorch.nn)
    )
    assert repr(ours) == repr(theirs)
