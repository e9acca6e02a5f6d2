"""Chat templates, which format a conversation as the text that a chat model expects."""

import datetime
import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, TypeAlias

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.tokenizer_settings import chat_template, named_tokens, spelling

Messages: TypeAlias = Sequence[Mapping[str, str]]
Chat: TypeAlias = dict[str, Any]  # what `read_chat` gives. It is plain JSON, so a file can hold it.

NO_TEMPLATE = "it has no chat template. Leave out --chat, or use a model that was tuned to chat."


def read_chat(repository: Repository, settings: dict[str, Any]) -> Chat:
    """The template and its named tokens. An error is kept, and raised only when chat is used."""
    chat = {
        "source": repository.name,
        "tokens": {name: spelling(token) for name, token in named_tokens(settings).items()},
        "splits_markers": bool(settings.get("split_special_tokens")),
    }
    try:
        if not settings.get("chat_template"):
            repository.check_absent("chat_template.jinja")
        return chat | {"template": chat_template(repository, settings)}
    except InputError as error:
        return chat | {"fault": str(error)}


def check_messages(messages: Messages, markers: Sequence[str]) -> None:
    is_valid = all(
        isinstance(message, Mapping)
        and isinstance(message.get("role"), str)
        and isinstance(message.get("content"), str)
        for message in messages
    )
    if not (is_valid and messages):
        raise InputError('a chat is a list of messages like {"role": "user", "content": "Hello"}.')
    if found := [m for m in markers if any(m in message["content"] for message in messages)]:
        raise InputError(
            f"the prompt has {found[0]} in it. That is a special token, which could end the "
            "message early. Remove it."
        )


def rendered(chat: Chat, messages: Messages) -> str:
    """The conversation as one text. After a user's message, it ends where the answer starts."""
    source = chat.get("source", "the tokenizer")

    def refuse(reason: str) -> NoReturn:
        raise InputError(f"{source}: its chat template says: {reason}")

    if not chat.get("template"):
        raise InputError(chat.get("fault", f"{source}: {NO_TEMPLATE}"))
    variables = chat["tokens"] | {
        "messages": list(messages),
        "tools": None,
        "documents": None,
        "add_generation_prompt": messages[-1]["role"] != "assistant",
        "raise_exception": refuse,
        "strftime_now": lambda layout: datetime.datetime.now().strftime(layout),
    }
    try:
        return str(_compiled(chat["template"]).render(variables))
    except InputError:
        raise
    except Exception as error:  # a template is a program, and can fail in any way
        raise InputError(
            f"{source}: its chat template fails ({error!r:.150}). "
            "Correct the template, or leave out --chat."
        ) from error


@functools.lru_cache(maxsize=4)
def _compiled(template: str) -> Any:
    return _sandbox().from_string(template)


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
