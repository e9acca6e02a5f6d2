import ast
import math
import re
import runpy
from pathlib import Path

import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import explain, nn
from tinygrad_nlp.explain.watching import run, watch, watcher

ZOO = runpy.run_path(str(Path(__file__).parent / "zoo" / "variants.py"))
KINDS = {program.kind for program in ZOO["BUGGY"].values()}


@pytest.fixture
def rows(capsys):
    """The report that was just printed, by heading. No line of it may pass for a finding."""

    def read():
        report = capsys.readouterr().err.split("The watcher's report", 1)[1]
        assert not re.search(r":\d+: ", report)
        assert not [kind for kind in KINDS if kind in report]
        joined = re.sub(r"\n {11}", " ", report)
        found = dict(re.findall(r"^  (\w+) +(.*)", joined, re.MULTILINE))
        return found | {"end": report.splitlines()[-1]}

    return read


def train(model, loss_of=None, passes=10, rate=0.1):
    optimizer = torch.optim.SGD(model.parameters(), lr=rate)
    x, y = torch.randn(16, 4), torch.arange(16) % 4
    losses = []
    for _ in range(passes):
        optimizer.zero_grad()
        loss = (loss_of or F.cross_entropy)(model(x), y)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def numbers(text):
    return [float(number) for number in re.findall(r"\d+\.?\d*", text)]


def test_it_gives_the_loss_the_guess_and_the_movement(rows):
    model = nn.Linear(4, 4, bias=False)
    start = model.weight.detach().clone()
    with watch() as seen:
        losses = train(model, passes=30)
    report = rows()
    expected = [losses[0], sum(losses[-3:]) / 3]
    assert numbers(report["Loss"])[:2] == pytest.approx(expected, rel=0.005)
    assert numbers(report["Baseline"]) == pytest.approx([math.log(4)], rel=0.005)
    moved = 100 * ((model.weight - start).norm() / start.norm()).item()
    assert numbers(report["Moved"]) == pytest.approx([moved], rel=0.05)
    assert report["Targets"].startswith("480 of 480 counted in the loss; 4 of 4 classes")
    assert "loss curve" in report["Checked"]
    assert "does not prove" in report["end"]
    assert seen.findings == []


@pytest.mark.parametrize(
    ("loss_of", "counted", "guess"),
    [
        (lambda s, y: F.cross_entropy(s, y, ignore_index=0), 120, math.log(4)),
        (lambda s, y: F.nll_loss(s.log_softmax(1), y, ignore_index=0), 120, math.log(4)),
        (
            lambda s, y: (F.cross_entropy(s, y, reduction="none") * (y > 1)).sum(),
            80,
            8 * math.log(4),
        ),
        (lambda s, y: F.binary_cross_entropy_with_logits(s[:, 0], y % 2.0), 160, math.log(2)),
        (lambda s, y: F.mse_loss(s[:, 0], y.float()), 160, 1.25),
        (lambda s, y: F.l1_loss(s[:, 0], y.float()), 160, 1),
    ],
)
def test_masks_and_other_losses(rows, loss_of, counted, guess):
    with watch():
        train(nn.Linear(4, 4), loss_of)
    report = rows()
    assert report["Targets"].startswith(f"{counted} of 160 counted")
    assert numbers(report["Baseline"])[0] == pytest.approx(guess, rel=0.005)


def test_uneven_classes_make_a_better_guess(rows):
    with watch():
        train(nn.Linear(4, 2), lambda scores, y: F.cross_entropy(scores, y.sign()))
    entropy = -0.25 * math.log(0.25) - 0.75 * math.log(0.75)
    assert numbers(rows()["Baseline"]) == pytest.approx([math.log(2), entropy], rel=0.005)


def test_an_unknown_loss_gets_no_made_up_guess(rows):
    with watch():
        train(nn.Linear(4, 4), lambda scores, y: scores.exp().sum().log())
    report = rows()
    assert report["Baseline"] == report["Targets"] == "not known for this loss"
    assert "loss formula" in report["Skipped"]


def test_a_deep_model_is_grouped_and_hides_no_idle_layer(rows):
    model = nn.Sequential(*(nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4)) for _ in range(40)))
    model[7][0].requires_grad_(False)
    model[9][0].spare = nn.Linear(4, 4)
    with watch():
        train(model, passes=3)
    report = rows()
    assert report["Moved"].startswith("model.0..model.2 ")
    assert report["Moved"].count(", ") == 13
    assert report["Frozen"] == "model.7.0"
    assert report["Unused"].startswith("model.9.0.spare ")


def test_it_follows_the_findings(rows):
    with watch():
        exec(ZOO["BUGGY"]["the encoder is never stepped"].source, {})
    report = rows()
    assert report["Unmoved"] == "encoder.embed, encoder.lstm"
    assert report["end"].startswith("1 finding above")


def test_with_no_backward_pass(rows):
    with watch():
        (2 * torch.ones(3, requires_grad=True)).backward(torch.ones(3))
    report = rows()
    assert report["Passes"].startswith("none")
    assert report["Unseen"].startswith("1 call ")


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_run_that_is_cut_short(rows, error):
    def script():
        with watch():
            train(nn.Linear(4, 4))
            raise error

    with pytest.raises(error):
        script()
    report = rows()
    assert report["Passes"].startswith("10 backward,")
    assert report["Stopped"] == f"early, by {error.__name__}"
    assert ("ended in an error" in report["Skipped"]) == (error is ValueError)


def test_a_loss_that_overflows(rows):
    with watch():
        train(nn.Linear(4, 4), lambda scores, y: F.mse_loss(scores[:, 0], y * 1.0), 40, rate=1e3)
    report = rows()
    assert "nan at the end" in report["Loss"]
    assert "NaN" in report["Moved"]


def test_a_failing_check_is_reported_and_the_others_run(rows, monkeypatch):
    monkeypatch.setattr(run, "check_loss", lambda *_: 1 / 0)
    with watch() as seen:
        exec(ZOO["BUGGY"]["softmax over the batch"].source, {})
    report = rows()
    assert report["Failed"].startswith("loss formula")
    assert "ZeroDivisionError('division by zero')" in report["Failed"]
    assert "loss formula" not in report["Checked"] + report["Skipped"]
    assert [finding.kind for finding in seen.findings] == ["mixed-examples"]


def test_a_failure_of_the_report_itself_is_reported(rows, monkeypatch):
    monkeypatch.setattr(watcher, "report_of", lambda _: 1 / 0)
    with watch():
        train(nn.Linear(4, 4))
    assert "ZeroDivisionError" in rows()["Failed"]


def test_names_stay_text(rows):
    model = nn.Sequential()
    model.add_module("a\x1b[2J\nb", nn.Linear(4, 4))
    with watch():
        train(model)
    assert rows()["Moved"].startswith(r"a\x1b[2J\nb ")


def test_a_search_shows_its_longest_runs(capsys):
    with watch():
        for passes in 9, 2, 2, 2, 2, 2, 2, 2, 2:
            train(nn.Linear(4, 4), passes=passes)
    err = capsys.readouterr().err
    assert re.findall(r"Passes +(\d+)", err) == ["9", "2", "2", "2"]
    assert "5 more models" in err


def test_a_pass_that_creates_a_graph_is_seen(rows):
    layer = nn.Linear(4, 3)
    with watch() as seen:
        probabilities = layer(torch.randn(8, 4)).softmax(1)
        F.nll_loss(probabilities, torch.arange(8) % 3).backward(create_graph=True)
    assert rows()["Passes"].startswith("1 backward,")
    assert [finding.kind for finding in seen.findings] == ["no-logarithm"]
    assert layer.weight.grad.requires_grad


def test_no_condition_holds_a_bare_threshold():
    """0, 1 and 2 stay, as in `ndim == 2`: they count dimensions and inputs."""
    folder = Path(explain.__file__).parent
    for path in [*folder.glob("watching/*.py"), folder / "diagnosis.py", folder / "units.py"]:
        tree = ast.parse(path.read_text("utf-8"))
        for condition in (node for node in ast.walk(tree) if isinstance(node, ast.Compare)):
            values = {node.value for node in ast.walk(condition) if isinstance(node, ast.Constant)}
            bare = {value for value in values if isinstance(value, int | float)} - {0, 1, 2}
            assert not bare, f"{path.name}, line {condition.lineno}"
