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


@every_program
def test_losses_agree_with_pytorchs_over_20_steps(python, pytorch, capsys, monkeypatch, name):
    ours = python("-m", "tinygrad_nlp", "run", PROGRAMS / name)
    monkeypatch.syspath_prepend(PROGRAMS)
    monkeypatch.delitem(sys.modules, "course", raising=False)  # importing it sets the seed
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
        "torch.nn.Conv3d",
        "torch.jit.trace",
        "import torch.utils.mkldnn",
        "import torch.tensor",
        "from torch.nn import Conv3d",
        "torch.ones(1).to_mkldnn()",
        "torch.nn.LSTM(2, 2, proj_size=1)",
        "torch.optim.Adam([torch.ones(1)], maximize=True)",
        "import torch.distributed as dist; dist.init_process_group('gloo')",
        "import torch.onnx; torch.onnx.export(torch.nn.ReLU())",
        "torch.set_default_dtype(torch.float64)",
    ],
)
def test_what_is_not_supported_says_so(run, line):
    done = run(f"import torch\n{line}")
    assert done.status == 1
    assert "not supported by tinygrad_nlp" in done.err
    assert "launcher.py" not in done.err


def test_what_gpu_scripts_import_does_what_it_would_on_a_cpu(run):
    done = run(
        """
import importlib.metadata, torch, torch.multiprocessing, torch.backends.cudnn as cudnn
from torch.cuda.amp import GradScaler
from torch.nn.modules.loss import _Loss
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data.distributed import DistributedSampler
from torch.optim.lr_scheduler import _LRScheduler
assert "2.9" < torch.__version__ >= (2, 0)
assert importlib.metadata.version("torch") == torch.__version__
torch.backends.cuda.matmul.allow_tf32 = cudnn.benchmark = True
torch.set_default_device("cpu"), torch.set_num_threads(1)
model = torch.compile(torch.nn.DataParallel(torch.nn.Linear(1, 1, bias=False)))
optimizer, scaler = torch.optim.SGD(model.parameters(), 1, fused=False), GradScaler(enabled=False)
start = model.module.weight.item()
with torch.amp.autocast("cuda", torch.bfloat16):
    scaler.scale(model(torch.ones(1))).backward()
scaler.step(optimizer), scaler.update()
print(round(start - model.module.weight.item(), 4), torch.get_num_threads())
"""
    )
    assert done.out.split() == ["1.0", "1"], done.err
    assert "no compiler" in done.err
    assert "autocast is switched off" in done.err


def test_spawned_workers_get_this_engine(run):
    done = run(
        """
import torch, torch.multiprocessing as mp
def work(number, x):
    print(torch.Tensor.__module__, (x * 2).item())
if __name__ == "__main__":
    mp.spawn(work, (torch.ones(1),))
"""
    )
    assert done.out.split() == ["tinygrad_nlp.engine.tensor", "2.0"], done.err


def test_spawn_names_the_worker_that_failed_and_not_one_that_it_stopped(run):
    done = run(
        """
import sys, time, torch.multiprocessing as mp
def work(number):
    sys.exit(3) if number == 1 else time.sleep(60)
if __name__ == "__main__":
    mp.spawn(work, nprocs=2)
"""
    )
    assert "process 1 ended with status 3" in done.err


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


def test_safe_globals_lets_a_named_class_load_inside_its_block(run):
    done = run(
        """
import argparse, torch
torch.save({"settings": argparse.Namespace(lr=0.5)}, "run.pt")
with torch.serialization.safe_globals([argparse.Namespace]):
    print(torch.load("run.pt")["settings"].lr)
torch.load("run.pt")
"""
    )
    assert (done.status, done.out) == (1, "0.5\n")
    assert "it holds a argparse.Namespace" in done.err
