"""The `tokenize` command."""

from typing import Annotated, Any

import typer

from tinygrad_nlp.cli.options import Json
from tinygrad_nlp.cli.output import log, print_json, say
from tinygrad_nlp.data.lines import as_utf8
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.printing import counted
from tinygrad_nlp.text import TOKENIZERS, SubwordTokenizer, get_tokenizer


def tokenize(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The text to tokenize, in quotes.")],
    tokenizer: Annotated[
        str | None, typer.Option(metavar="|".join(TOKENIZERS), help="Show only this tokenizer.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show how each tokenizer splits a text into tokens."""
    results = {}
    for name in [tokenizer] if tokenizer else TOKENIZERS:
        try:
            results[name] = _tokenized(name, as_utf8(text))
        except InputError as error:
            if tokenizer:
                raise
            log.warning(f"Leaving out {name}: {error}")
    if as_json:
        print_json(results)
        return
    for name, result in results.items():
        say(f"{name:<12}{counted(len(result['tokens']), 'token'):>10}  {result['tokens']}")
        if "ids" in result:
            say(f"{'ids':>22}  {result['ids']}")


def _tokenized(name: str, text: str) -> dict[str, Any]:
    tokenizer = get_tokenizer(name)
    if isinstance(tokenizer, SubwordTokenizer):
        ids = tokenizer.encode(text)
        return {"tokens": [tokenizer.token(id) for id in ids], "ids": ids}
    return {"tokens": tokenizer.tokenize(text)}
