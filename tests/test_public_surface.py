"""What a release offered is still there. released/public.txt lists it, one thing to a line.

Run as a script, this file prints the public things that the list lacks. Add them at a release.
"""

import importlib
import inspect
import pickle
import pkgutil
from pathlib import Path
from typing import ClassVar

import pytest
import typer

import tinygrad_nlp
from tinygrad_nlp.cli import app

ROOT = Path(tinygrad_nlp.__file__).parent.parent
RELEASED = Path(__file__).parent / "released"


def arguments(function):
    """Such as `a b= *rest key=`, where `=` marks a default and `*` ends the positional ones."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return ""
    marks = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    words = []
    for name, found in signature.parameters.items():
        if found.kind == found.KEYWORD_ONLY and not any("*" in word for word in words):
            words.append("*")
        words.append(marks.get(found.kind) or name + "=" * (found.default is not found.empty))
    return " ".join(words)


def is_ours(value):
    return getattr(value, "__module__", "").startswith("tinygrad_nlp")


def members(cls):
    own = [base for base in cls.__mro__ if is_ours(base)]
    names = {name for base in own for name in vars(base)}
    return sorted(
        name
        for name in names
        if not name.startswith("_")
        if not any(name in vars(base) for base in own[1:] if base in DESCRIBED_ONCE)
    )


DESCRIBED_ONCE = {tinygrad_nlp.nn.Module, tinygrad_nlp.optim.Optimizer, tinygrad_nlp.Tensor}


def python_names():
    found = pkgutil.walk_packages(tinygrad_nlp.__path__, "tinygrad_nlp.")
    seen = set()
    for path in ["tinygrad_nlp", *(m.name for m in found if m.name != "tinygrad_nlp.__main__")]:
        module = importlib.import_module(path)
        if hasattr(module, "__all__"):
            yield f"import {path}"
        for name in getattr(module, "__all__", ()):
            value = getattr(module, name)
            yield f"name {path}:{name} {arguments(value) if is_ours(value) else ''}".rstrip()
            is_new_class = inspect.isclass(value) and is_ours(value) and value not in seen
            if is_new_class and value is not tinygrad_nlp.nn.Parameter:
                seen.add(value)
                for member in members(value):
                    method = getattr(value, member)
                    listed = arguments(method) if is_ours(method) else ""
                    yield f"name {path}:{name}.{member} {listed}".rstrip()


def commands(command, path="tinygrad-nlp"):
    yield f"command {path}"
    for parameter in command.params:
        for option in parameter.opts + parameter.secondary_opts:
            if option.startswith("-"):
                yield f"command {path} {option}"
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def surface():
    """What docs/architecture.md calls public. The first release also listed its other modules."""
    yield from python_names()
    yield from commands(typer.main.get_command(app))


def released(kind):
    lines = (RELEASED / "public.txt").read_text().splitlines()
    found = [line.partition(" ")[2] for line in lines if line.startswith(f"{kind} ")]
    assert found
    return found


def still_takes(old, new):
    """Old calls fit if the positional arguments stay in place, and what is new has a default."""
    positional = old[: next((at for at, word in enumerate(old) if "*" in word), len(old))]
    in_place = [word.rstrip("=") for word in new[: len(positional)]]
    return (
        in_place == [word.rstrip("=") for word in positional]
        and all(
            word in new or f"{word}=" in new or (word == "*" and old[-1] != "*") for word in old
        )
        and all(word in old or word.endswith("=") or "*" in word for word in new)
    )


def test_every_import_path_still_imports():
    for path in released("import"):
        assert inspect.ismodule(importlib.import_module(path))


def test_every_name_still_takes_its_arguments():
    changed = []
    listed = {place: old for place, *old in map(str.split, released("name"))}
    for line in released("name"):
        place, *old = line.split()
        found = pkgutil.resolve_name(place)
        if old == ["self", "*", "**"] != arguments(found).split():
            old = listed.get(place.removesuffix("_"), old)  # `tril_` passed them on to `tril`
        had_no_init = inspect.isclass(found) and old == ["*", "**"]  # that is Module.__new__'s
        if old and not had_no_init and not still_takes(old, arguments(found).split()):
            changed.append(line)
    assert changed == []


def test_every_command_option_and_example_is_still_there():
    now = set(commands(typer.main.get_command(app)))
    assert {f"command {line}" for line in released("command")} <= now
    assert [file for file in released("file") if not (ROOT / file).exists()] == []


def test_old_paths_give_todays_objects():
    from tinygrad_nlp.creation import zeros
    from tinygrad_nlp.tensor import SparseGrad, Tensor, apply

    assert (zeros, apply) == (tinygrad_nlp.zeros, tinygrad_nlp.autograd.apply)
    assert SparseGrad.__base__ is Tensor is type(tinygrad_nlp.tensor(1))
    assert tinygrad_nlp.dtypes.float32 == tinygrad_nlp.float32


def test_the_tables_of_defaults_keep_their_keys_and_can_be_overridden():
    from tinygrad_nlp.recipes import classification, language

    assert classification.Settings.MODEL_DEFAULTS["either with --freeze"]["lr"] == 1e-3
    for recipe in classification, language:

        class Mine(recipe.Settings):
            MODEL_DEFAULTS: ClassVar = {"lstm": {"lr": 0.5}}

        assert Mine.create(model="lstm").lr == 0.5


@pytest.mark.parametrize("file", ["v1.pickle", "v2.pickle"])
def test_a_released_pickle_goes_on_training(file):
    """It also holds the losses of the next two steps, as that release computed them."""
    kept = pickle.loads((RELEASED / file).read_bytes())
    for expected in kept["losses"]:
        kept["optimizer"].zero_grad()
        loss = kept["model"](kept["ids"]).square().sum()
        loss.backward()
        kept["optimizer"].step()
        assert loss.item() == pytest.approx(expected, rel=1e-6)
    (kept["x"] * kept["view"]).sum().backward()
    assert (kept["x"].name, kept["x"].grad.tolist(), kept["shape"].numel()) == ("x", [4, 6], 2)
    assert kept["sparse"].indices().tolist() == [[0, 3, 4]]
    assert kept["picked"].values.tolist() == [3, 4]
    assert kept["functions"][:3] == [
        getattr(tinygrad_nlp.Tensor, n) for n in ("tanh", "square", "eq")
    ]
    assert pickle.loads(pickle.dumps(tinygrad_nlp.swapaxes)) is tinygrad_nlp.transpose


if __name__ == "__main__":
    listed = set((RELEASED / "public.txt").read_text().splitlines())
    print(*(line for line in surface() if line not in listed), sep="\n")
