"""A chat model's template, which lays a conversation out as the one text that it was trained on."""

import datetime
from typing import NoReturn

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.tokenizer import ROLES, HubTokenizer, tokenizer_settings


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
    tokenizer.backend.encode_special_tokens = False
    try:
        return tokenizer.encode(text)
    finally:
        tokenizer.backend.encode_special_tokens = True


def _rendered(repository: Repository, messages: list[dict[str, str]]) -> str:
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    def refuse(reason: str) -> NoReturn:
        raise InputError(f"{repository.name}: its chat template says: {reason}")

    settings, file = tokenizer_settings(repository), repository.find("chat_template.jinja")
    with repository.reading("its chat template"):
        template = file.read_text("utf-8-sig") if file else settings.get("chat_template")
        if isinstance(template, list):
            template = {each["name"]: each["template"] for each in template}.get("default")
        if not template:
            raise InputError(
                f"{repository.name}: it has no chat template. Leave out --chat, or use a model "
                "that was tuned to chat."
            )
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        return sandbox.from_string(template).render(
            messages=messages,
            add_generation_prompt=True,
            raise_exception=refuse,
            strftime_now=lambda layout: datetime.datetime.now().strftime(layout),
            **{role: settings.get(role) or "" for role in ROLES},
        )
