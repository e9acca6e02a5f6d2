"""A repository's own tokenizer, which the `tokenizers` library runs."""

import json
import re
from collections.abc import Sequence
from typing import Any

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.added_tokens import add_tokens, keep_markers_out
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.tokenizer_files import has_tokenizer as has_tokenizer  # for the examples
from tinygrad_nlp.hub.tokenizer_files import stored_tokenizer
from tinygrad_nlp.hub.tokenizer_settings import tokenizer_settings
from tinygrad_nlp.hub.tokenizer_steps import class_to_follow, steps_of
from tinygrad_nlp.hub.values import SIZE, TOKEN_IDS, check_values
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.text import Tokenizer

SIZE_IF_UNKNOWN = 10**7
SURROGATE = re.compile("[\ud800-\udfff]")


class HubTokenizer(Tokenizer):
    """`backend` is the `tokenizers.Tokenizer`, for pairs of texts and for offsets.

    The model expects the ids `before` and `after` around each text, such as [CLS] and [SEP].
    In a text itself, such a marker is ordinary text.
    """

    name = "hub"

    def __init__(self, description: str) -> None:
        """`description` is the content of a tokenizer.json."""
        import tokenizers

        self.backend: Any = tokenizers.Tokenizer.from_str(description)
        self.backend.no_padding()
        self.backend.no_truncation()
        self.backend.encode_special_tokens = True
        sample = self.backend.encode("a")
        own = [at for at, text in enumerate(sample.sequence_ids) if text is not None]
        self.before: list[int] = sample.ids[: own[0]]
        self.after: list[int] = sample.ids[own[-1] + 1 :]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.backend.to_str(),)

    def encode(self, text: str) -> list[int]:
        """The ids of the text alone."""
        return list(
            self.backend.encode(SURROGATE.sub("\ufffd", text), add_special_tokens=False).ids
        )

    def decode(self, ids: Sequence[int]) -> str:
        """The text that `ids` stand for, special tokens included."""
        return str(self.backend.decode(list(ids), skip_special_tokens=False))

    def tokenize(self, text: str) -> list[str]:
        """The tokens of `text`, spelled as in the model's vocabulary."""
        return [self.backend.id_to_token(id) for id in self.encode(text)]

    def join(self, tokens: Sequence[str]) -> str:
        """The text that `tokens` spell, special tokens included."""
        return self.decode([self.backend.token_to_id(token) for token in tokens])


def load_tokenizer(source: PathLike) -> HubTokenizer:
    """The tokenizer of a Hub id or a folder."""
    return read_tokenizer(Repository(source))


def read_tokenizer(repository: Repository, vocab_size: int | None = None) -> HubTokenizer:
    """tokenizer.json, under the settings of tokenizer_config.json.

    All that they decide is written into the description. So a model file that holds the
    description goes on cutting text in the same way.
    """
    check_values(repository.config, {"vocab_size": SIZE, **TOKEN_IDS}, repository.name)
    vocab_size = vocab_size or repository.config.get("vocab_size", SIZE_IF_UNKNOWN)
    settings = tokenizer_settings(repository)
    with repository.reading("its tokenizer"):
        description = json.loads(stored_tokenizer(repository))
        kind = class_to_follow(repository, settings, description)
        ids = add_tokens(repository, settings, description, kind, vocab_size)
        description |= steps_of(repository, settings, description, kind, ids)
        tokenizer = HubTokenizer(json.dumps(description))
        if max(tokenizer.before + tokenizer.after, default=0) >= vocab_size:
            raise InputError(
                f"{repository.name}: its tokenizer puts a marker around each text that is beyond "
                f"the model's vocab_size of {vocab_size:,}. They do not belong together."
            )
        keep_markers_out(tokenizer.backend)
    return tokenizer
