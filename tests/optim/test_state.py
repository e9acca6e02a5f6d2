"""A run that is saved in the middle goes on with the same numbers, in either engine."""

import copy
import inspect
import io
import math
import pickle
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import optim
from tinygrad_nlp.optim import lr_scheduler


def subclasses(module, base):
    found = inspect.getmembers(module, inspect.isclass)
    return [name for name, kind in found if issubclass(kind, base) and kind is not base]


class Shrinking:
    """A factor that depends on how often it was called, and not on the step."""

    def __init__(self):
        self.value = 1.0

    def __call__(self, step):
        self.value *= 0.9
        return self.value


# A class that is missing from these tables fails the test below with a KeyError.
ADAM = {"betas": (0.8, 0.9), "eps": 1e-3}
OPTIMIZERS = {
    "SGD": [{"momentum": 0.8, "dampening": 0.3}, {"momentum": 0.8, "nesterov": True}, {}],
    "Adagrad": [{"lr_decay": 0.1, "weight_decay": 0.1, "initial_accumulator_value": 0.5}],
    "RMSprop": [{"alpha": 0.9, "momentum": 0.5, "centered": True, "weight_decay": 0.1}],
    "Adadelta": [{"rho": 0.7, "eps": 1e-3, "weight_decay": 0.1}],
    "Adam": [{**ADAM, "weight_decay": 0.1}, {"weight_decay": 0.1, "decoupled_weight_decay": True}],
    "AdamW": [{**ADAM, "weight_decay": 0.2}],
    "Adamax": [{**ADAM, "weight_decay": 0.1}],
    "NAdam": [{**ADAM, "weight_decay": 0.1, "momentum_decay": 0.1}],
    "NAdamW": [{**ADAM, "weight_decay": 0.1}],
    "SparseAdam": [ADAM],
}
SCHEDULES = {
    "LambdaLR": ["o, [Shrinking(), lambda t: 1 / (1 + t)]", "o, Shrinking()"],
    "WarmupDecayLR": ["o, 3, 14"],
    "StepLR": ["o, 3, 0.5"],
    "MultiStepLR": ["o, [2, 7, 7, 9], 0.5"],
    "ExponentialLR": ["o, 0.9"],
    "LinearLR": ["o, 0.1, 0.9, 8"],
    "CosineAnnealingLR": ["o, 6, 0.001"],
    "CosineAnnealingWarmRestarts": ["o, 2, 2, 0.001", "o, 3"],
    "OneCycleLR": [
        "o, [0.1, 0.2], 20, pct_start=0.4, div_factor=5, final_div_factor=7, max_momentum=0.9",
        "o, 0.1, epochs=4, steps_per_epoch=5, anneal_strategy='linear', cycle_momentum=False",
    ],
    "SequentialLR": [
        "o, [LinearLR(o, 0.2), MultiStepLR(o, [2]), CosineAnnealingWarmRestarts(o, 2, 2)], [3, 10]",
        "o, [LambdaLR(o, lambda t: (t + 1) / 6), CosineAnnealingLR(o, 9)], [6]",
    ],
    "ReduceLROnPlateau": ["o, 'max', 0.5, 1, 0.1, 'abs', cooldown=1, min_lr=[0.004, 0.001]"],
}


def warmup_decay_in_pytorch(pytorch):
    def make(optimizer, warmup, total):
        return pytorch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda t: (t + 1) / warmup if t < warmup else (total - t) / (total - warmup)
        )

    return make


def start(library, name, settings, source, weights=((1.0, -2.0), (0.5, 3.0))):
    """An optimizer of two groups, and its schedule."""
    a, b = (library.tensor(w, dtype=library.float64, requires_grad=True) for w in weights)
    if name == "NAdamW" and library is not torch:
        name, settings = "NAdam", {**settings, "decoupled_weight_decay": True}
    groups = [{"params": [a]}, {"params": [b], "lr": 0.05}]
    optimizer = getattr(library.optim, name)(groups, **settings)
    names = {**vars(library.optim.lr_scheduler), "Shrinking": Shrinking, "math": math}
    names.setdefault("WarmupDecayLR", warmup_decay_in_pytorch(library))
    return eval(source, {**names, "o": optimizer})


def weights_of(schedule):
    return [group["params"][0] for group in schedule.optimizer.param_groups]


def step(library, schedule):
    """The rates and the weights after one more step."""
    optimizer = schedule.optimizer
    optimizer.zero_grad()
    for weight in weights_of(schedule):
        if type(optimizer).__name__ == "SparseAdam":
            rows = library.nn.functional.embedding(library.arange(2), weight, sparse=True)
        else:
            rows = weight
        rows.sin().sum().backward()
    optimizer.step()
    schedule.step(*[1.0] if type(schedule).__name__ == "ReduceLROnPlateau" else [])
    moved = [x for weight in weights_of(schedule) for x in weight.flatten().tolist()]
    return [*schedule.get_last_lr(), *moved]


def with_tensors_of(library, value):
    if hasattr(value, "requires_grad"):
        return library.tensor(value.numpy())
    if isinstance(value, dict):
        return type(value)({key: with_tensors_of(library, item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return type(value)(with_tensors_of(library, item) for item in value)
    return value


def through_a_file(library, state):
    file = io.BytesIO()
    library.save(with_tensors_of(library, state), file)
    file.seek(0)
    return library.load(file)  # which by default refuses everything but plain data


def check_crossing(pytorch, name, settings, source, order):
    columns = [[[1.0], [-2.0]], [[0.5], [3.0]]]  # SparseAdam needs tables with rows

    def run(engines):
        schedule = start(engines[0], name, {**settings, "lr": 0.02}, source, columns)
        path = []
        for library in engines:
            if path:
                state = {"optimizer": schedule.optimizer, "schedule": schedule}
                state = through_a_file(library, {k: v.state_dict() for k, v in state.items()})
                # With the default settings, so that the run's own must come from the state.
                schedule = start(
                    library, name, {}, source, [w.tolist() for w in weights_of(schedule)]
                )
                parts = {"optimizer": schedule.optimizer, "schedule": schedule}
                for part in order:
                    parts[part].load_state_dict(state[part])
                assert schedule.get_last_lr() == path[-1][:2]
            path += [step(library, schedule) for _ in range(4)]
        return path

    unbroken = start(pytorch, name, {**settings, "lr": 0.02}, source, columns)
    expected = [step(pytorch, unbroken) for _ in range(12)]
    # PyTorch keeps NAdam's product of momenta in float32.
    tolerance = 1e-7 if name.startswith("NAdam") else 1e-12
    for engines in [torch, pytorch, torch], [pytorch, torch, pytorch], [torch] * 3:
        np.testing.assert_allclose(run(engines), expected, rtol=0, atol=tolerance, err_msg=source)


@pytest.mark.parametrize("order", [("optimizer", "schedule"), ("schedule", "optimizer")])
@pytest.mark.parametrize(
    "name", subclasses(optim, optim.Optimizer) + subclasses(lr_scheduler, lr_scheduler.LRScheduler)
)
def test_state_crosses_to_pytorch_and_back(pytorch, name, order):
    if hasattr(optim, name):
        for settings in OPTIMIZERS[name]:
            check_crossing(pytorch, name, settings, "StepLR(o, 5, 0.5)", order)
    else:
        for arguments in SCHEDULES[name]:
            for rule in "SGD", "Adam":
                check_crossing(pytorch, rule, OPTIMIZERS[rule][0], f"{name}({arguments})", order)


def test_pytorchs_cycle_of_three_phases_goes_on_here(pytorch):
    theirs = start(pytorch, "SGD", {}, "OneCycleLR(o, 0.1, 20, three_phase=True)")
    step(pytorch, theirs)
    ours = start(torch, "SGD", {}, "OneCycleLR(o, 1, 9)", [w.tolist() for w in weights_of(theirs)])
    ours.optimizer.load_state_dict(with_tensors_of(torch, theirs.optimizer.state_dict()))
    ours.load_state_dict(theirs.state_dict())
    for _ in range(18):
        assert step(torch, ours) == pytest.approx(step(pytorch, theirs), abs=1e-12)


def test_a_wave_at_a_fraction_of_an_epoch_is_refused(pytorch):
    source = "CosineAnnealingWarmRestarts(o, 4)"
    theirs = start(pytorch, "SGD", {}, source)
    theirs.step(1.5)
    with pytest.raises(ValueError, match="fraction of an epoch"):
        start(torch, "SGD", {}, source).load_state_dict(theirs.state_dict())


@pytest.mark.parametrize("name", ["Adam", "NAdam", "Adamax", "Adagrad"])
@pytest.mark.parametrize("keep", [lambda state: state, copy.deepcopy])
def test_a_state_dict_is_wholly_live_and_its_copy_is_wholly_still(pytorch, name, keep):
    def final(library):
        weight = library.zeros(1, requires_grad=True)
        weight.grad = library.ones(1)
        optimizer = getattr(library.optim, name)([weight], lr=0.1)
        optimizer.step()
        kept = keep(optimizer.state_dict())
        optimizer.step()
        optimizer.load_state_dict(kept)
        optimizer.step()
        return weight.item()

    assert final(torch) == pytest.approx(final(pytorch), abs=1e-6)


def test_adamw_stays_decoupled_with_adams_state():
    weight = torch.ones(1, requires_grad=True)
    weight.grad = torch.zeros(1)
    optimizer = optim.AdamW([weight])
    optimizer.load_state_dict(optim.Adam([weight], lr=0.5, weight_decay=0.5).state_dict())
    optimizer.step()
    assert weight.item() == 0.75


def test_the_state_of_another_kind_of_optimizer_is_refused():
    weights = [torch.ones(1, requires_grad=True)]
    optimizer = optim.Adam(weights, lr=0.5)
    with pytest.raises(ValueError, match="another kind of optimizer than Adam"):
        optimizer.load_state_dict(optim.SGD(weights).state_dict())
    assert optimizer.param_groups[0]["lr"] == 0.5


def test_a_velocity_of_none_has_not_begun():
    weight = torch.zeros(1, requires_grad=True)
    weight.grad = torch.ones(1)
    optimizer = optim.SGD([weight], lr=1, momentum=0.9, dampening=0.5)
    optimizer.load_state_dict({**optimizer.state_dict(), "state": {0: {"momentum_buffer": None}}})
    optimizer.step()
    assert weight.item() == -1


def test_a_count_that_is_a_tensor_loads_as_one():
    weight = torch.zeros((), dtype=torch.float16, requires_grad=True)
    optimizer = optim.Optimizer([weight], {})
    optimizer.state[weight]["step"] = torch.tensor(2049.0)
    optimizer.load_state_dict(optimizer.state_dict())
    assert optimizer.state[weight]["step"].item() == 2049


@pytest.mark.parametrize("name", sorted(SCHEDULES))
def test_the_last_rate_is_the_schedules_own_after_a_change_by_hand(pytorch, name):
    def seen(library):
        schedule = start(library, "SGD", {"lr": 0.02}, f"{name}({SCHEDULES[name][0]})")
        step(library, schedule)
        schedule.optimizer.param_groups[0]["lr"] = 0.7
        return [*schedule.get_last_lr(), *step(library, schedule)]

    assert seen(torch) == pytest.approx(seen(pytorch), abs=1e-12)


def test_only_the_data_of_a_callable_object_is_saved():
    schedule = start(torch, "SGD", {}, "LambdaLR(o, Shrinking())")
    factor = schedule.lr_lambdas[0]
    vars(factor).update(options=Namespace(), optimizer=schedule.optimizer, rules=[lambda: 1])
    state = through_a_file(torch, schedule.state_dict())
    assert state["lr_lambdas"] == [{"value": pytest.approx(0.81)}] * 2


class Halving(lr_scheduler.LRScheduler):
    def get_lr(self):
        return [lr / 2 for lr in self.get_last_lr()]


class ByHand(lr_scheduler.LRScheduler):
    def step(self):
        self.optimizer.param_groups[0]["lr"] /= 2


class HalvedAfterwards(lr_scheduler.LRScheduler):
    def get_lr(self):
        return self.get_last_lr()

    def step(self):
        super().step()
        self.optimizer.param_groups[0]["lr"] /= 2


@pytest.mark.parametrize("kind", [Halving, ByHand, HalvedAfterwards])
def test_a_schedule_of_your_own_builds_on_the_rate_in_use(kind):
    optimizer = optim.SGD([torch.ones(1, requires_grad=True)], lr=1)
    schedule = kind(optimizer)
    assert schedule.get_last_lr() == [0.5]
    optimizer.param_groups[0]["lr"] = 8
    schedule.step()
    assert schedule.get_last_lr() == [optimizer.param_groups[0]["lr"]] == [4]


# Commit b2b0173 wrote this after five steps of each schedule, with the results of its next steps.
RELEASED = (Path(__file__).parent / "released" / "v2-schedules.pickle").read_bytes()


@pytest.mark.parametrize("order", [("optimizer", "schedule"), ("schedule", "optimizer")])
def test_released_state_dicts_go_on(order):
    for source, kept in pickle.loads(RELEASED).items():
        schedule = start(torch, "NAdam", {}, source, kept["weights"])
        parts = {"optimizer": schedule.optimizer, "schedule": schedule}
        for part in order:
            parts[part].load_state_dict(kept[part])
        assert schedule.get_last_lr() == kept["rates"]
        for expected in kept["next"]:
            assert step(torch, schedule) == pytest.approx(expected, abs=1e-14), source


def test_released_pickles_of_schedules_go_on():
    for source, kept in pickle.loads(RELEASED).items():
        if schedule := kept["whole"]:  # WarmupDecayLR holds a local function, so it has no pickle
            assert schedule.get_last_lr() == kept["rates"]
            for expected in kept["next"]:
                assert step(torch, schedule) == pytest.approx(expected, abs=1e-14), source
