import runpy
from pathlib import Path

import numpy as np
import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.explain.watching import run, watch

ZOO = runpy.run_path(str(Path(__file__).parent / "zoo" / "variants.py"))
BUGGY, SOUND = ZOO["BUGGY"], ZOO["SOUND"]


def execute(program):
    names = {}
    exec(compile(program.source, "script.py", "exec"), names)
    return names


@pytest.fixture
def watched(capsys):
    """The findings for a program, in which no check may fail."""

    def findings(program):
        with watch() as watcher:
            execute(program)
        out, err = capsys.readouterr()
        before, report = err.split("The watcher's report", 1)
        assert "Failed" not in report
        assert (out, before) == ("", "".join(f"{finding}\n" for finding in watcher.findings))
        return watcher.findings

    return findings


@pytest.mark.parametrize("name", BUGGY)
def test_a_bug_is_named_once_at_its_line(name, watched):
    program = BUGGY[name]
    findings = watched(program)
    assert [finding.kind for finding in findings] == [program.kind]
    (found,) = findings
    assert program.blamed in program.source.splitlines()[found.line - 1]
    assert str(found) == f"script.py:{found.line}: {found.kind}: {found.message}"


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_program_is_left_in_peace(name, watched):
    assert watched(SOUND[name]) == []


@pytest.mark.parametrize("name", ["BatchNorm", "masked attention", "packed", "carried state"])
def test_weights_gradients_and_random_draws_are_unchanged(name):
    def outcome():
        torch.manual_seed(1)
        model = execute(SOUND[name])["model"]
        grads = [p.grad for p in model.parameters() if p.grad is not None]
        return [t.array.tobytes() for t in [*model.state_dict().values(), *grads, torch.rand(3)]]

    with watch():
        seen = outcome()
    assert seen == outcome()


def test_any_script_is_watched_and_prints_what_it_did(python, tmp_path):
    script = f"import torch; torch.manual_seed(0)\n{BUGGY['no zero_grad'].source}print(loss.item())"
    (tmp_path / "s.py").write_text(script)
    plain = python("-m", "tinygrad_nlp", "run", "s.py")
    seen = python("-m", "tinygrad_nlp", "run", "--diagnose", "s.py")
    assert (seen.out, plain.err) == (plain.out, "")
    line, title, *_ = seen.err.splitlines()
    assert title == "The watcher's report on Net"
    assert line.startswith("s.py:33: stale-gradient: ")


def test_it_works_beside_anomaly_detection(caplog):
    with torch.autograd.set_detect_anomaly(False):  # to switch it off again
        with watch() as watcher:
            torch.autograd.set_detect_anomaly(True)
            execute(BUGGY["never cleared"])
        with pytest.raises(torch.autograd.AnomalyError):
            torch.zeros(1) / 0
    assert ([finding.kind for finding in watcher.findings], caplog.text) == (["stale-gradient"], "")


def test_a_tuned_op_keeps_its_work_for_the_real_pass():
    layer, x, y = nn.Linear(8, 600), torch.randn(64, 8), torch.randint(600, (64,))
    (expected,) = torch.autograd.grad(F.cross_entropy(F.gelu(layer(x)), y), layer.weight)
    with watch():
        F.cross_entropy(F.gelu(layer(x)), y).backward()
    np.testing.assert_array_equal(layer.weight.grad.array, expected.array)


def test_hooks_and_rules_of_the_user_run_once():
    calls = []

    class Noted(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.clone()

        @staticmethod
        def backward(ctx, grad):
            calls.append("rule")
            return grad

    layer = nn.Linear(4, 3)
    layer.weight.register_hook(lambda grad: calls.append("hook"))
    with watch():
        for last in torch.clone, Noted.apply:
            F.cross_entropy(last(layer(torch.randn(8, 4))), torch.randint(3, (8,))).backward()
    assert calls == ["hook", "rule", "hook"]


def test_an_outer_observer_still_sees_everything():
    weight = torch.zeros(1, requires_grad=True)
    with torch.autograd.detect_anomaly():
        detector = mode.observer
        with pytest.raises(RuntimeError, match="forward pass"), watch():
            (weight - 1).sqrt()
        with pytest.raises(RuntimeError, match="backward pass"), watch():
            weight.sqrt().backward()
        assert mode.observer is detector


def test_a_failing_check_does_not_stop_the_script(monkeypatch):
    monkeypatch.setattr(run, "check_loss", None)
    with watch():
        assert execute(SOUND["classifier"])["score"] > 0.9


def test_a_single_pass_is_judged_at_the_end():
    with watch() as watcher:
        F.nll_loss(nn.Linear(4, 3)(torch.randn(8, 4)), torch.randint(3, (8,))).backward()
    assert [(found.kind, found.file) for found in watcher.findings] == [("no-logarithm", __file__)]


def test_each_model_of_a_search_is_judged_alone():
    with watch() as watcher:
        for program in [BUGGY["Adam too slow"], *[SOUND["regression by hand"]] * 5]:
            execute(program)
    assert [finding.kind for finding in watcher.findings] == ["rate-too-low"]


def test_updates_of_a_few_rows_in_a_large_table_count():
    table = nn.Embedding(200_000, 4, sparse=True)
    optimizer = torch.optim.SGD(table.parameters(), lr=0.1)
    with watch() as watcher:
        for _ in range(30):
            optimizer.zero_grad()
            table(torch.randint(200_000, (2,))).square().sum().backward()
            optimizer.step()
    assert watcher.findings == []


def test_gradients_of_inputs_are_not_taken_for_training():
    model = nn.Sequential(nn.Linear(4, 8), nn.Dropout(), nn.Linear(8, 3)).eval()
    with watch() as watcher:
        for _ in range(20):
            model(torch.randn(1, 4, requires_grad=True)).max().backward()
    assert watcher.findings == []
