import pytest


@pytest.fixture
def run(python, tmp_path):
    """Runs the source of a script with `tinygrad-nlp run`."""

    def run_source(source, *args):
        (tmp_path / "script.py").write_text(source)
        return python("-m", "tinygrad_nlp", "run", "script.py", *args, check=False)

    return run_source
