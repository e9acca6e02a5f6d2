"""A chat model's template, which lays a conversation out as the one text that it was trained on."""

import datetime
import functools
import json
from typing import Any, NoReturn

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.tokenizer import HubTokenizer
from tinygrad_nlp.hub.tokenizer_settings import (
    chat_template,
    named_tokens,
    spelling,
    tokenizer_settings,
)


def chat_ids(
    repository: Repository, tokenizer: HubTokenizer, messages: list[dict[str, str]]
) -> list[int]:
    """The conversation, up to where the model is to answer."""
    markers = [
        t.content for t in tokenizer.backend.get_added_tokens_decoder().values() if t.special
    ]
    if found := [m for m in markers if any(m in message["content"] for message in messages)]:
        raise InputError(f"the prompt has {found[0]} in it, which would end its turn. Take it out.")
    text = _rendered(repository, messages)
    splits = tokenizer_settings(repository).get("split_special_tokens")
    tokenizer.backend.encode_special_tokens = bool(splits)
    try:
        return tokenizer.encode(text)
    finally:
        tokenizer.backend.encode_special_tokens = True


def _rendered(repository: Repository, messages: list[dict[str, str]]) -> str:
    def refuse(reason: str) -> NoReturn:
        raise InputError(f"{repository.name}: its chat template says: {reason}")

    settings = tokenizer_settings(repository)
    if not (template := chat_template(repository, settings)):
        repository.check_absent("chat_template.jinja")
        raise InputError(
            f"{repository.name}: it has no chat template. Leave out --chat, or use a model "
            "that was tuned to chat."
        )
    variables = {name: spelling(token) for name, token in named_tokens(settings).items()} | {
        "messages": messages,
        "tools": None,
        "documents": None,
        "add_generation_prompt": True,
        "raise_exception": refuse,
        "strftime_now": lambda layout: datetime.datetime.now().strftime(layout),
    }
    try:
        return str(_sandbox().from_string(template).render(variables))
    except InputError:
        raise
    except Exception as error:  # a template is a program, and can fail in any way
        raise InputError(
            f"{repository.name}: its chat template fails ({error!r:.150}). "
            "Correct the template, or leave out --chat."
        ) from error


def _sandbox() -> Any:
    """Jinja, with what transformers adds to it."""
    from jinja2 import ext, nodes, parser, sandbox

    class Generation(ext.Extension):
        """{% generation %} marks the model's own words for training, and changes no text."""

        tags = {"generation"}  # noqa: RUF012

        def parse(self, parser: parser.Parser) -> nodes.Node:
            next(parser.stream)
            return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))

    environment = sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[ext.loopcontrols, Generation]
    )
    # Jinja's own filter is for web pages: it escapes < and ', and sorts the keys.
    environment.filters["tojson"] = functools.partial(json.dumps, ensure_ascii=False)
    return environment
