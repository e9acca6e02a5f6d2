"""Fixtures for what may be absent: real data, downloads and peer libraries.

A test that needs one of them skips with a reason. `.ci/run` provides them all, and sets
TINYGRAD_NLP_REQUIRE_ALL so that a skip there is a failure. A reason reads "cause: remedy".
"""

import importlib
import itertools
import json
import os
import subprocess
import sys
import threading
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import HealthCheck, settings

import tinygrad_nlp
from tests import repositories
from tests.hub_server import COMMAND, Hub
from tinygrad_nlp.cli import main
from tinygrad_nlp.recipes.classification import train

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("TINYGRAD_NLP_DATA", ROOT.parent / "shared" / "data"))

settings.register_profile(
    "quick",
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=1000, derandomize=False
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--skip-slow", action="store_true", help="as `make test` does")


def pytest_collection_modifyitems(config, items):
    """A test that starts another Python, or reads real data, is slow without being marked."""
    for item in items if config.getoption("--skip-slow") else []:
        if item.get_closest_marker("slow") or {"python", "real_data"} & set(item.fixturenames):
            item.add_marker(pytest.mark.skip("whole programs are slow: make test SLOW=1"))


def pytest_terminal_summary(terminalreporter):
    """One line for each thing to do, where pytest would print one for each test."""
    causes = defaultdict(Counter)
    for report in terminalreporter.stats.get("skipped", []):
        cause, _, remedy = report.longrepr[2].removeprefix("Skipped: ").rpartition(": ")
        causes[remedy][cause] += 1
    if causes:
        terminalreporter.section("skipped, and how to run them")
    for remedy, counts in sorted(causes.items()):
        ((cause, _),) = counts.most_common(1)
        terminalreporter.line(f"{counts.total():5}  {cause}: {remedy}")


@pytest.fixture(scope="session")
def unavailable():
    return pytest.fail if os.environ.get("TINYGRAD_NLP_REQUIRE_ALL") else pytest.skip


@pytest.fixture(scope="session")
def peer(unavailable):
    def load(name):
        try:
            return importlib.import_module(name)
        except ImportError:
            return unavailable(f"{name} is not installed: pip install '.[peers]'")

    return load


@pytest.fixture(scope="session")
def pytorch(peer):
    torch = peer("torch")
    torch.set_num_threads(1)
    return torch


@pytest.fixture(scope="session")
def real_data(unavailable):
    def find(name):
        if not (DATA / name).exists():
            unavailable(f"no {name} in {DATA}: set TINYGRAD_NLP_DATA")
        return DATA / name

    return find


@pytest.fixture
def subwords(real_data, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(real_data("tiktoken_cache")))


@pytest.fixture(autouse=True)
def _seeded():
    tinygrad_nlp.manual_seed(0)


@pytest.fixture
def write(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The message of a failed command, which is one or two lines with no traceback."""
        assert self.status != 0
        assert "Traceback" not in self.err
        message = self.err[self.err.index("Error: ") :]
        assert message.count("\n") <= 2
        return message


@pytest.fixture
def cli(capsys):
    """Runs `tinygrad-nlp` in this process."""

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def python(tmp_path):
    """Runs Python in a new process and an empty folder. It must succeed, unless `check=False`."""

    def run(*args, check=True, stdin=b"", env=None):
        done = subprocess.run(
            [sys.executable, *map(str, args)],
            input=stdin,
            capture_output=True,
            cwd=tmp_path,
            # One thread, since other tests run on the other cores.
            env={**os.environ, "PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1", **(env or {})},
        )
        finished = Finished(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert not (check and finished.status), finished.err
        return finished

    return run


@pytest.fixture
def example(python):
    return lambda name, *args, **options: python(ROOT / "examples" / name, *args, **options)


@pytest.fixture(scope="session")
def toy_model(tmp_path_factory):
    """The file of a Deep CBOW trained on the built-in reviews."""
    path = tmp_path_factory.mktemp("model") / "toy.safetensors"
    train(out=path, model="deep-cbow")
    return path


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    """The folder of a random GPT-2, laid out as on the Hub."""
    folder, rng, dim = tmp_path_factory.mktemp("gpt2"), np.random.default_rng(0), 16
    shapes = {"wte.weight": (50_257, dim), "wpe.weight": (24, dim)}
    layers = {
        "attn.c_attn": (1, 3),
        "attn.c_proj": (1, 1),
        "mlp.c_fc": (1, 4),
        "mlp.c_proj": (4, 1),
    }
    for block, (name, (inputs, outputs)) in itertools.product(range(2), layers.items()):
        shapes[f"h.{block}.{name}.weight"] = (inputs * dim, outputs * dim)
        shapes[f"h.{block}.{name}.bias"] = (outputs * dim,)
    for norm in ["h.0.ln_1", "h.0.ln_2", "h.1.ln_1", "h.1.ln_2", "ln_f"]:
        shapes |= {f"{norm}.weight": (dim,), f"{norm}.bias": (dim,)}
    weights = {name: 0.3 * rng.standard_normal(size, np.float32) for name, size in shapes.items()}
    for name in weights:  # small layers and unit norms, so that tokens still tell in the output
        weights[name] = weights[name] / 3 + ("ln_" in name and name.endswith("weight"))
    safetensors.numpy.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    config = {"model_type": "gpt2", "n_embd": dim, "n_head": 2, "n_layer": 2, "n_positions": 24}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return repositories.bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def tiny_llama(tmp_path_factory):
    return repositories.llama(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="session")
def real_model(unavailable):
    """Each is a download of up to 500 MB, so tests fetch one only when asked to."""

    def allowed(name):
        if not os.environ.get("TINYGRAD_NLP_DOWNLOAD"):
            unavailable("real models are a download: set TINYGRAD_NLP_DOWNLOAD=1")
        return name

    return allowed


@pytest.fixture
def distilgpt2(real_model):
    return real_model("distilbert/distilgpt2")


@pytest.fixture
def hub(tmp_path, python):
    server = Hub(tmp_path / "hub")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    env = {
        "HF_ENDPOINT": server.url,
        "HF_HOME": str(tmp_path / "home"),
        "HF_HUB_CACHE": str(tmp_path / "home" / "hub"),
        "HF_DATASETS_CACHE": str(tmp_path / "home" / "datasets"),
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    server.run = lambda *args: python("-c", COMMAND, *args, env=env, check=False)
    yield server
    server.shutdown()
    server.server_close()
