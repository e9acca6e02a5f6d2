"""A repository's own tokenizer, which the `tokenizers` library runs."""

import re
from collections.abc import Sequence
from typing import Any

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.text import Tokenizer

ROLES = [f"{role}_token" for role in ("unk", "pad", "cls", "sep", "mask", "bos", "eos")]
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


def has_tokenizer(repository: Repository) -> bool:
    return any(
        map(repository.find, ("tokenizer.json", "vocab.txt", "vocab.json", "tokenizer.model"))
    )


def read_tokenizer(repository: Repository) -> HubTokenizer:
    with repository.reading("its tokenizer"):
        path = repository.find("tokenizer.json")
        tokenizer = HubTokenizer(path.read_text("utf-8-sig") if path else _assembled(repository))
        largest = max(tokenizer.backend.get_vocab().values())
        if largest >= (size := repository.config.get("vocab_size", largest + 1)):
            raise InputError(
                f"{repository.name}: its tokenizer has {largest + 1:,} tokens, but the model's "
                f"vocab_size is {size:,}. They do not belong together."
            )
    return tokenizer


def tokenizer_settings(repository: Repository) -> dict[str, Any]:
    settings = repository.json("special_tokens_map.json") | repository.json("tokenizer_config.json")
    spelled = {r: t.get("content") for r in ROLES if isinstance(t := settings.get(r), dict)}
    return settings | spelled


def _assembled(repository: Repository) -> str:
    """Older repositories have no tokenizer.json, but the parts of one."""
    from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, processors

    settings, kind = tokenizer_settings(repository), repository.config.get("model_type")
    markers = {role: settings[role] for role in ROLES if settings.get(role)}
    made: Any
    if words := repository.find("vocab.txt"):
        _check_class(repository, settings, "Bert")
        made = BertWordPieceTokenizer(
            str(words),
            lowercase=settings.get("do_lower_case", True),
            strip_accents=settings.get("strip_accents"),
            handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
            **{role: markers[role] for role in ROLES[:5] if role in markers},
        )
    elif (pieces := repository.find("vocab.json")) and (merges := repository.find("merges.txt")):
        _check_class(repository, settings, "GPT2|Roberta")
        spaced = settings.get("add_prefix_space", False)
        made = ByteLevelBPETokenizer(str(pieces), str(merges), spaced)
        known = [*markers.values(), "<|endoftext|>"]
        made.add_special_tokens([token for token in known if made.token_to_id(token) is not None])
        if kind == "roberta":
            ends = [(token, made.token_to_id(token)) for token in ("</s>", "<s>")]
            made.post_processor = processors.RobertaProcessing(ends[0], ends[1], True, spaced)
    else:
        raise InputError(
            f"{repository.name}: it has no tokenizer.json, vocab.txt, or vocab.json with "
            "merges.txt. Save its tokenizer there, with transformers' save_pretrained."
        )
    added = repository.json("added_tokens.json")
    made.add_tokens(sorted(added, key=added.__getitem__))
    return str(made.to_str())


def _check_class(repository: Repository, settings: dict[str, Any], usual: str) -> None:
    kind = settings.get("tokenizer_class") or repository.config.get("tokenizer_class")
    if kind and not re.fullmatch(f"(Distil)?({usual})Tokenizer(Fast)?", kind):
        raise InputError(
            f"{repository.name}: its tokenizer_class is {kind!r}, which needs a tokenizer.json."
        )
