"""Every command's --help, as it is printed in a terminal of 80 columns."""

import pytest
import typer

from tinygrad_nlp.cli import app


def paths(command, path=()):
    yield path
    for name, inner in getattr(command, "commands", {}).items():
        yield from paths(inner, (*path, name))


@pytest.mark.parametrize("path", list(paths(typer.main.get_command(app))), ids=" ".join)
def test_no_summary_is_cut_off_and_no_bracket_is_doubled(path, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    done = cli(*path, "--help")
    assert done.status == 0
    assert "[[" not in done.out
    assert "...\n" not in done.out.partition("Commands:")[2]


@pytest.mark.parametrize(
    ("args", "ending"),
    [(["trian"], "'train'?"), (["train", "a", "b"], "(b)."), (["export"], "'MODEL'.")],
)
def test_a_usage_error_is_a_whole_sentence_before_the_advice(args, ending, cli):
    assert cli(*args).err.endswith(f"{ending} See --help.\n")


@pytest.mark.parametrize("command", ["lm train", "lm evaluate", "vectors train"])
def test_a_command_for_unlabelled_text_does_not_offer_a_label_column(cli, command):
    done = cli(*command.split(), "--label-column", "kind", "--help")
    assert done.status == 0
    assert "--text-column" in done.out
    assert "--label-column" not in done.out
