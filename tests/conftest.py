"""Fixtures for what may be absent: real data, downloads and peer libraries.

A test that needs one of them skips with a reason. `.ci/run` provides them all, and sets
TINYGRAD_NLP_REQUIRE_ALL so that a skip there is a failure.
"""

import importlib
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import tinygrad_nlp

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


def unavailable(reason):
    if os.environ.get("TINYGRAD_NLP_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def peer():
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
def real_data():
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
