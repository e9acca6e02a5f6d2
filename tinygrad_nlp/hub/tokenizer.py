"""`HubTokenizer`: a pretrained model's tokenizer, run by the `tokenizers` library."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.added_tokens import add_tokens, keep_markers_out
from tinygrad_nlp.hub.chat import Chat, Messages, check_messages, read_chat, rendered
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.frames import Frame
from tinygrad_nlp.hub.tokenizer_files import has_tokenizer as has_tokenizer  # for the examples
from tinygrad_nlp.hub.tokenizer_files import stored_tokenizer
from tinygrad_nlp.hub.tokenizer_settings import tokenizer_settings
from tinygrad_nlp.hub.tokenizer_steps import class_to_follow, steps_of
from tinygrad_nlp.hub.values import SIZE, TOKEN_IDS, check_values
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.text import Tokenizer

SIZE_IF_UNKNOWN = 10**7
SURROGATE = re.compile("[\ud800-\udfff]")


class Batch(NamedTuple):
    """Tokenized texts as three tensors of shape (texts, longest). Call `bert(*batch)`.

    `ids` has the token ids. `is_real` is the attention mask: it is False at the padding, which
    comes last. `segments` has the token type ids, which say which text of a pair each token belongs
    to.
    """

    ids: Tensor
    is_real: Tensor
    segments: Tensor


class HubTokenizer(Tokenizer):
    """A pretrained model's tokenizer. Get one from `load_tokenizer`.

    A marker is a special token that controls the model, such as `[CLS]` or `[SEP]`. `before` and
    `after` are the ids of the markers that the model expects around each text. A marker inside a
    text is read as ordinary text, unless you pass `markers=True`.

    `backend` is the underlying `tokenizers.Tokenizer`, which also gives character offsets.
    """

    name = "hub"

    def __init__(self, description: str, chat: Chat | None = None, padding_id: int = 0) -> None:
        """`description` is the content of a tokenizer.json. `load_tokenizer` finds the rest."""
        import tokenizers

        self.backend: Any = tokenizers.Tokenizer.from_str(description)
        self.backend.no_padding()
        self.backend.no_truncation()
        self.backend.encode_special_tokens = True
        self.chat = chat or {}
        self.padding_id = padding_id
        self._frame = Frame(self.backend.encode("a"))
        self.before, self.after = self._frame.markers

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.backend.to_str(), self.chat, self.padding_id)

    def encode(self, text: str, markers: bool = False) -> list[int]:
        """The token ids of `text`, with no markers added around it.

        With `markers=True`, a marker in the text, such as `[MASK]` or `<|im_start|>`, becomes one
        id.
        """
        self.backend.encode_special_tokens = not markers
        try:
            found = self.backend.encode(SURROGATE.sub("\ufffd", text), add_special_tokens=False)
        finally:
            self.backend.encode_special_tokens = True
        return list(found.ids)

    def encode_pair(
        self,
        first: str,
        second: str,
        max_tokens: int | None = None,
        *,
        keep_end: bool = False,
        markers: bool = False,
    ) -> tuple[list[int], list[int]]:
        """The token ids of a pair of texts, and the segment id of each token.

        The layout is the model's own, such as `[CLS] first [SEP] second [SEP]`. To fit
        `max_tokens`, the longer text is truncated first. It loses its end, or with `keep_end` its
        start.
        """
        texts = [self.encode(first, markers), self.encode(second, markers)]
        return self._pair_frame.around(texts, max_tokens, keep_end)

    @cached_property
    def _pair_frame(self) -> Frame:
        return Frame(self.backend.encode("a", "a"))

    def batch(
        self,
        texts: Sequence[str],
        pairs: Sequence[str] | None = None,
        *,
        max_tokens: int | None = None,
        markers: bool = False,
    ) -> Batch:
        """Tokenize texts, add the markers, truncate to `max_tokens`, and pad to one length.

        `pairs` has a second text for each text. Give the result to a `Bert` as `model(*batch)`.
        """
        for listed in (texts, texts if pairs is None else pairs):
            is_list = not isinstance(listed, str) and all(isinstance(one, str) for one in listed)
            if not is_list or not len(listed) or len(listed) != len(texts):
                raise InputError(
                    "batch needs a list of texts. For pairs, give a second list of the same length."
                )
        if pairs is None:
            rows = [self._frame.around([self.encode(text, markers)], max_tokens) for text in texts]
        else:
            rows = [
                self.encode_pair(a, b, max_tokens, markers=markers) for a, b in zip(texts, pairs)
            ]
        lengths = np.array([len(ids) for ids, _ in rows])
        is_real = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(is_real.shape, self.padding_id, np.int64)
        segments = np.zeros_like(ids)
        ids[is_real] = [id for own, _ in rows for id in own]
        segments[is_real] = [segment for _, own in rows for segment in own]
        return Batch(wrap(ids), wrap(is_real), wrap(segments))

    def encode_chat(self, messages: Messages) -> list[int]:
        """The token ids of a conversation, formatted with the model's chat template.

        A message looks like `{"role": "user", "content": "Hello"}`. The ids end where the model's
        answer starts. If the last message has the role "assistant", they end after that message, as
        training needs.
        """
        added = self.backend.get_added_tokens_decoder().values()
        check_messages(messages, [token.content for token in added if token.special])
        return self.encode(rendered(self.chat, messages), not self.chat.get("splits_markers"))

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
    """Load a pretrained model's tokenizer from a Hub id or a folder."""
    return read_tokenizer(Repository(source))


def read_tokenizer(repository: Repository, vocab_size: int | None = None) -> HubTokenizer:
    """Build the tokenizer from tokenizer.json and the settings in tokenizer_config.json.

    The settings are written into the tokenizer's JSON description. So a model file that stores this
    description always tokenizes in the same way.
    """
    check_values(repository.config, {"vocab_size": SIZE, **TOKEN_IDS}, repository.name)
    vocab_size = vocab_size or repository.config.get("vocab_size", SIZE_IF_UNKNOWN)
    settings = tokenizer_settings(repository)
    with repository.reading("its tokenizer"):
        description = json.loads(stored_tokenizer(repository))
        kind = class_to_follow(repository, settings, description)
        ids = add_tokens(repository, settings, description, kind, vocab_size)
        description |= steps_of(repository, settings, description, kind, ids)
        chat = read_chat(repository, settings)
        padding_id = ids.get(chat["tokens"].get("pad_token"), 0)
        padding_id = padding_id if padding_id < vocab_size else 0  # it may have no embedding
        tokenizer = HubTokenizer(json.dumps(description), chat, padding_id)
        if max(tokenizer.before + tokenizer.after, default=0) >= vocab_size:
            raise InputError(
                f"{repository.name}: its tokenizer adds a special token to each text whose id is "
                f"beyond the model's vocab_size of {vocab_size:,}. They do not belong together."
            )
        keep_markers_out(tokenizer.backend)
    return tokenizer
