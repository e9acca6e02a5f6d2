"""A tokenizer's added tokens, which it matches whole before it splits the rest of a text.

There are two kinds. An ordinary added token, such as @USER, is always one id. A marker, such as
[SEP], controls the model, so in a user's text it is read as ordinary text. Only markers keep the
flag `special`, which the `tokenizers` library uses to distinguish the two kinds.
"""

import json
import logging
import re
from typing import Any

import numpy as np

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.tokenizer_settings import (
    DESCRIBED_TOKEN,
    ID,
    ROLES,
    TOKEN_FLAGS,
    USUAL_TOKENS,
    added_tokens_json,
    chat_template,
    named_tokens,
    spelling,
)
from tinygrad_nlp.hub.tokenizer_steps import Json
from tinygrad_nlp.hub.values import TOKEN_IDS, Kind, check_values, list_of

log = logging.getLogger(__name__)

USUAL_MARKERS = {token for tokens in USUAL_TOKENS.values() for token in tokens.values()}
STORED_TOKEN = Kind("a token", lambda token: DESCRIBED_TOKEN.fits(token) and ID.fits(token["id"]))


def add_tokens(
    repository: Repository, settings: Json, description: Json, kind: str, vocab_size: int
) -> dict[str, int]:
    """Puts the added tokens of all the files into `description`. Returns every token's id."""
    stored = description["model"]["vocab"]
    if isinstance(stored, list):
        ids = {piece: id for id, (piece, _) in enumerate(stored)}
    else:
        ids = dict(stored)
    tokens = _gathered(repository, settings, description, kind)
    largest = max((id for token, id in ids.items() if token not in tokens), default=0)
    if largest >= vocab_size or max(ids.values()) >= vocab_size + len(tokens):
        raise InputError(
            f"{repository.name}: its tokenizer has {max(ids.values()) + 1:,} tokens, but the "
            f"model's vocab_size is {vocab_size:,}. They do not belong together."
        )
    new = [content for content in tokens if content not in ids]
    ids |= {content: id for id, content in enumerate(new, len(stored))}

    markers = _markers(repository, settings, description, tokens, ids)
    if beyond := [t for t in tokens if ids[t] >= vocab_size and t not in markers]:
        log.warning(
            f"{repository.name}: the model has no embedding for the added token {beyond[0]!r:.60}"
            f"{' and others' if beyond[1:] else ''}, so that is read as ordinary text."
        )
    as_text = {*markers, *beyond}
    description["added_tokens"] = [
        token | {"id": ids[content], "special": content in as_text}
        for content, token in tokens.items()
    ]
    return ids


def keep_markers_out(backend: Any) -> None:
    """Split markers in a text that are also pieces of the vocabulary, like XLM-R's `</s>`."""
    from tokenizers import Regex, pre_tokenizers

    def is_still_found(marker: str, id: int) -> bool:
        return id in backend.encode(f"{marker} a{marker}", add_special_tokens=False).ids

    tails = [
        f"(?<={re.escape(token.content[0])}){re.escape(token.content[1:])}"
        for id, token in sorted(backend.get_added_tokens_decoder().items())
        if token.special and token.content[1:].strip() and is_still_found(token.content, id)
    ]
    if tails:
        cut = pre_tokenizers.Split(Regex("|".join(tails)), "merged_with_next")
        first = [] if backend.pre_tokenizer is None else [backend.pre_tokenizer]
        backend.pre_tokenizer = pre_tokenizers.Sequence([*first, cut])


def _gathered(repository: Repository, settings: Json, description: Json, kind: str) -> Json:
    """Each token under its text, in transformers' order, since new ones get the next free id."""
    kinds = {"added_tokens": list_of(STORED_TOKEN, "a list of tokens with their ids")}
    check_values(description, kinds, f"{repository.name}, tokenizer.json")
    stored = description.get("added_tokens", []) if repository.find("tokenizer.json") else []
    special = [*named_tokens(settings).values(), *_listed(settings)]
    if not kind:  # the usual tokens of a class that does not fit are not this vocabulary's
        usual = USUAL_TOKENS.get(settings["tokenizer_class"], {}).values()
        special = [token for token in special if token not in usual]
    if "added_tokens_decoder" in settings:
        by_id = {int(id): token for id, token in settings["added_tokens_decoder"].items()}
        first = [] if kind else stored
    else:
        spelled = set(map(spelling, special))
        by_id = {
            id: {"content": content, "special": content in spelled}
            for content, id in added_tokens_json(repository).items()
        }
        by_id |= {token["id"]: token for token in stored}
        first = []
    in_order = [*first, *(by_id[id] for id in sorted(by_id))]
    tokens = {token["content"]: _with_flags(token) for token in in_order}
    for token in special:
        described = token if isinstance(token, dict) else {"content": token}
        tokens.setdefault(spelling(token), _with_flags(described | {"special": True}))
    tokens.pop("", None)
    return tokens


def _listed(settings: Json) -> list[Any]:
    listed = settings.get("extra_special_tokens") or settings.get("additional_special_tokens")
    return list(listed.values() if isinstance(listed, dict) else listed or [])


def _with_flags(token: Json) -> Json:
    usual = dict.fromkeys(TOKEN_FLAGS, False) | {"normalized": not token.get("special")}
    return {"content": token["content"]} | {f: token.get(f, usual[f]) for f in TOKEN_FLAGS}


def _markers(
    repository: Repository, settings: Json, description: Json, tokens: Json, ids: dict[str, int]
) -> set[str]:
    """The tokens with a role, and the special ones that frame a text or a chat."""
    markers = {spelling(settings[role]) for role in ROLES if settings.get(role)}
    special = {content for content, token in tokens.items() if token["special"]} - markers
    if settings.get("split_special_tokens") or not special:
        return markers | special
    named_ids: list[Any] = [repository.config.get(name) for name in TOKEN_IDS]
    framing_ids = np.hstack(named_ids).tolist()
    around = json.dumps(description.get("post_processor"), ensure_ascii=False)
    template = chat_template(repository, settings) or ""
    listed = set(map(spelling, [*_listed(settings), *named_tokens(settings).values()]))
    return markers | {
        token
        for token in special
        if token in USUAL_MARKERS
        or token in template
        or f'"{token}"' in around
        or (token not in listed and (ids[token] in framing_ids or token.startswith("<|")))
    }
