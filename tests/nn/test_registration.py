"""What counts as a module's part, who takes part in saving it, and what big trees cost."""

import copy
import pickle
import sys

import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import nn


def hidden(torch, nn):
    seen = []
    for module in nn.Module(), nn.Sequential(), nn.Identity(), nn.Tanh(), nn.Linear(1, 1):
        object.__setattr__(module, "teacher", nn.Linear(2, 2))
        vars(module)["scale"] = nn.Parameter(torch.ones(1))
        for twin in module, copy.deepcopy(module), pickle.loads(pickle.dumps(module)):
            seen += [list(twin.eval().state_dict()), twin.teacher.training]
    return seen


def order(torch, nn):
    module = nn.Linear(1, 1, bias=False)
    module.register_buffer("first", torch.ones(1))
    module.register_buffer("kept", nn.Parameter(torch.ones(1)))
    module.late = nn.Parameter(torch.ones(1))
    module.bias = nn.Parameter(torch.ones(1))
    module.weight = None
    module.weight = nn.Parameter(torch.ones(1))
    module.first = torch.zeros(1)
    return list(module.state_dict()), list(module._parameters), list(module._buffers)


def a_child_that_knows_its_parent(torch, nn):
    parent = nn.Sequential(nn.Linear(1, 1))
    parent[0].parent = parent
    return [name for name, _ in parent.named_parameters()]


def a_mixin_with_arguments(torch, nn):
    class Mixin:
        def __init__(self, rank):
            self.rank = rank

    class Layer(nn.Module, Mixin):
        def __init__(self):
            super().__init__()
            Mixin.__init__(self, 4)

    return Layer().rank


def slices_and_sums(torch, nn):
    class Residual(nn.Sequential):
        pass

    class Fixed(nn.ModuleList):
        def __init__(self):
            super().__init__([nn.ReLU()])

    return type(Residual(nn.ReLU(), nn.Tanh())[1:]).__name__, len(Fixed() + Fixed())


def pretrained_rows_freeze_only_the_table(torch, nn):
    class Scaled(nn.Embedding):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            self.scale = nn.Parameter(torch.ones(1))

    return [p.requires_grad for p in Scaled.from_pretrained(torch.ones(2, 2)).parameters()]


def attention_keeps_what_a_reset_sets(torch, nn):
    class Constant(nn.MultiheadAttention):
        def _reset_parameters(self):
            for parameter in self.parameters():
                nn.init.ones_(parameter)

    return [parameter.tolist() for parameter in Constant(2, 1).parameters()]


def a_child_changes_its_state(torch, nn):
    class Versioned(nn.Linear):
        def get_extra_state(self):
            return {"steps": 3}

        def set_extra_state(self, state):
            self.steps = state["steps"]

        def state_dict(self, *args, **options):
            state = super().state_dict(*args, **options)
            state[options["prefix"] + "w"] = state.pop(options["prefix"] + "weight")
            return state

        def _load_from_state_dict(self, state, prefix, *others):
            self.given = list(state)
            state[prefix + "weight"] = state.pop(prefix + "w")
            super()._load_from_state_dict(state, prefix, *others)

    source, target = (nn.Sequential(nn.Linear(1, 1), Versioned(1, 1)) for _ in range(2))
    state = source.state_dict()
    target.load_state_dict(state)
    return list(state), target[1].steps, target[1].given, target[1].weight.equal(source[1].weight)


def a_filtered_state_dict_does_not_limit_loading(torch, nn):
    class OnlyBias(nn.Linear):
        def state_dict(self):
            return {"bias": self.bias}

    layer = OnlyBias(1, 1)
    layer.load_state_dict({"weight": torch.ones(1, 1), "bias": torch.ones(1)})
    return layer.weight.item()


@pytest.mark.parametrize(
    "program",
    [
        hidden,
        order,
        a_child_that_knows_its_parent,
        a_mixin_with_arguments,
        slices_and_sums,
        pretrained_rows_freeze_only_the_table,
        attention_keeps_what_a_reset_sets,
        a_child_changes_its_state,
        a_filtered_state_dict_does_not_limit_loading,
    ],
)
def test_it_gives_what_pytorch_gives(pytorch, program):
    assert program(torch, nn) == program(pytorch, pytorch.nn)


def test_subclasses_may_be_looser_than_pytorch_allows():
    class Named:
        def __init__(self):
            self.name = "named"

    class Loose(nn.Module, Named):
        def __init__(self):
            self.layer = nn.Linear(1, 1)
            super().__init__()
            self.table = torch.zeros(1)

        def state_dict(self):
            return {**super().state_dict(), "table": self.table}

    loose = Loose()
    loose.load_state_dict(loose.state_dict() | {"table": torch.ones(1)})
    assert (loose.name, loose.table.item()) == ("named", 1)
    assert list(nn.Sequential(loose).state_dict()) == ["0.layer.weight", "0.layer.bias"]


@pytest.mark.parametrize("restore", [nn.Module.__setstate__, lambda m, s: vars(m).update(s)])
def test_a_state_with_no_record_keeps_all_its_parts(restore):
    module = nn.Module.__new__(nn.Module)
    parts = {"layer": nn.Linear(1, 1, bias=False), "scale": nn.Parameter(torch.ones(1))}
    restore(module, parts | {"mask": torch.ones(1), "_buffers_saved": {"mask": True}})
    assert list(module.state_dict()) == ["scale", "mask", "layer.weight"]


def test_a_shallow_copy_has_its_own_record():
    row = nn.Sequential(nn.ReLU())
    copy.copy(row).append(nn.Tanh())
    assert len(row) == 1


@pytest.mark.parametrize("first", [nn.LSTM(4, 4), nn.GRU(4, 4), nn.LSTMCell(4, 4)])
@pytest.mark.parametrize(
    "second",
    [
        *(nn.Linear(4, 2), nn.LazyLinear(2), nn.ReLU(), nn.Tanh(), nn.GELU(), nn.Softmax(-1)),
        *(nn.Dropout(), nn.LayerNorm(4), nn.BatchNorm1d(4), nn.Conv1d(3, 1, 1), nn.MaxPool1d(2)),
        *(nn.Flatten(), nn.LSTM(4, 4), nn.GRUCell(4, 4), nn.TransformerEncoderLayer(4, 1, 4)),
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_a_layer_that_gets_a_pair_says_to_unpack_it(first, second):
    with pytest.raises(TypeError, match=r"unpack it first.*in layer '1.*' of Sequential"):
        nn.Sequential(first, second)(torch.ones(3, 4))


def test_a_rightful_pair_gets_no_advice():
    class TakesPair(nn.Module):
        def forward(self, pair):
            raise TypeError("its own mistake")

    with pytest.raises(TypeError, match=r"^its own mistake$"):
        nn.Sequential(nn.GRU(4, 4), TakesPair())(torch.ones(3, 4))
    with pytest.raises(RuntimeError, match="needs a pair"):
        nn.LSTM(4, 4)(torch.ones(3, 4), (torch.ones(9), torch.ones(9)))


def use_containers(size):
    names = [f"n{number}" for number in range(size)]
    for row in nn.ModuleList(), nn.Sequential():
        for _ in names:
            row.insert(len(row), nn.PReLU())
        for position in range(size):
            row[position] = row[position]
        row.load_state_dict(row.double().eval().state_dict())
        for name in row._modules:
            assert row._modules[name] is row.get_submodule(name)
        while row:
            row.pop(-1)
    values = nn.ParameterList(torch.ones(1) for _ in names)
    tables = nn.ModuleDict({name: nn.ReLU() for name in names}), nn.ParameterDict()
    for position, name in enumerate(names):
        tables[1][name] = values[position]
        values.register_buffer(name, torch.ones(1))
    for table in tables:
        for name in names:
            assert name in table
            assert len(table)
            assert table[name] is table.pop(name)


def test_the_work_on_containers_grows_linearly():
    def steps(size):
        events = []

        def trace(*event):
            events.append(None)
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            use_containers(size)
        finally:
            sys.settrace(before)
        return len(events)

    assert steps(200) < 4.1 * steps(50)
