"""What a reader meets in a debugger leads plainly to the rule."""

import sys
from pathlib import Path

import pytest

import tinygrad_nlp as torch

PACKAGE = Path(torch.__file__).parent


def leaf(data):
    return torch.tensor(data, dtype=torch.float32, requires_grad=True)


def stops(action):
    """The function of each line at which a debugger would stop inside the package."""
    found, previous = [], sys.gettrace()

    def watch(frame, event, _):
        if event == "line":
            found.append(frame.f_code.co_qualname)
        return watch if Path(frame.f_code.co_filename).is_relative_to(PACKAGE) else None

    sys.settrace(watch)
    try:
        action()
    finally:
        sys.settrace(previous)
    return found


def test_the_usual_cross_entropy_goes_straight_to_its_op():
    scores, target = torch.zeros(2, 3), torch.tensor([0, 2])
    entered = list(dict.fromkeys(stops(lambda: torch.nn.functional.cross_entropy(scores, target))))
    assert "CrossEntropy.forward" in entered
    assert "as_examples" not in entered


@pytest.mark.parametrize("name", ["sum", "mean", "softmax", "max", "argmax", "any", "squeeze"])
def test_stepping_into_a_method_lands_in_it(name):
    method = getattr(torch.ones(2), name)
    assert stops(lambda: method(axis=0))[0].endswith(f".{name}")


def test_a_debugger_is_at_most_three_frames_from_a_rule():
    stacks = {}

    def watch(frame, event, _):
        if event == "call" and frame.f_code.co_qualname.startswith("Mul."):
            name, stacks[frame.f_code.co_name] = frame.f_code.co_name, []
            while (frame := frame.f_back).f_code.co_filename != __file__:
                stacks[name].insert(0, frame.f_code.co_name)

    a, b = leaf(3), leaf(2)
    sys.setprofile(watch)
    (a * b).backward()
    sys.setprofile(None)
    assert stacks == {
        "forward": ["mul", "apply", "without_warnings"],
        "backward": ["backward", "walk", "run_rule"],
    }
