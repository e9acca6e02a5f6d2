"""Programs written for PyTorch, under both engines."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

PROGRAMS = Path(__file__).parent / "programs"
every_program = pytest.mark.parametrize(
    "name", sorted(path.name for path in PROGRAMS.glob("*.py") if path.stem != "course")
)


@pytest.fixture
def run(python, tmp_path):
    def run_source(source, *args):
        (tmp_path / "script.py").write_text(source)
        return python("-m", "tinygrad_nlp", "run", "script.py", *args, check=False)

    return run_source


@every_program
def test_losses_agree_with_pytorchs_over_20_steps(python, pytorch, capsys, monkeypatch, name):
    ours = python("-m", "tinygrad_nlp", "run", PROGRAMS / name)
    monkeypatch.syspath_prepend(PROGRAMS)
    runpy.run_path(str(PROGRAMS / name))
    theirs = np.array(capsys.readouterr().out.split(), float)
    assert ours.err == ""
    assert len(theirs) == 20
    assert theirs[-6:].mean() < theirs[:6].mean()
    np.testing.assert_allclose(np.array(ours.out.split(), float), theirs, atol=1e-4, rtol=0)


def test_a_script_gets_this_engine_its_arguments_and_its_exit_status(run):
    done = run(
        "import sys, torch.nn.functional, torch.utils.data, torch.cuda, tinygrad_nlp\n"
        "from torch.nn.parameter import Parameter\n"
        "assert torch.Tensor is tinygrad_nlp.Tensor and Parameter is torch.nn.Parameter\n"
        "print(__name__, *sys.argv); sys.exit(3)",
        *["--help", "-x", "1"],
    )
    assert (done.status, done.out.strip()) == (3, "__main__ script.py --help -x 1")


@pytest.mark.parametrize(
    "line",
    [
        "torch.nn.Transformer",
        "torch.jit",
        "import torch.utils.tensorboard",
        "import torch.tensor",
        "from torch.nn import Conv2d",
        "torch.ones(1).to_mkldnn()",
        "torch.nn.LSTM(2, 2, proj_size=1)",
        "torch.optim.Adam([torch.ones(1)], amsgrad=True)",
    ],
)
def test_what_is_not_supported_says_so(run, line):
    done = run(f"import torch\n{line}")
    assert done.status == 1
    assert "not supported by tinygrad_nlp" in done.err
    assert "launcher.py" not in done.err


def test_nothing_is_aliased_unless_asked(python):
    source = (
        "import sys, tinygrad_nlp.compat as compat; assert 'torch' not in sys.modules\n"
        "compat.install(); compat.install(); from torch import nn; print(nn.__name__)"
    )
    assert python("-c", source).out.strip() == "tinygrad_nlp.nn"


def test_install_refuses_beside_the_real_torch(pytorch):
    from tinygrad_nlp import compat

    with pytest.raises(RuntimeError, match="already imported"):
        compat.install()
    assert sys.modules["torch"] is pytorch
