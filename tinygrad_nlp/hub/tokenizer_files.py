"""Reading tokenizer.json, or building it from the vocabulary files of an older repository."""

import re
from typing import Any

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.tokenizer_settings import ROLES, added_tokens_json, spelling


def has_tokenizer(repository: Repository) -> bool:
    if any(map(repository.find, ("tokenizer.json", "vocab.txt", "vocab.json", "tokenizer.model"))):
        return True
    repository.check_absent("tokenizer.json")
    return False


def stored_tokenizer(repository: Repository) -> str:
    """The content of a tokenizer.json. Some checkpoints rely on it as it is: see `load_body`."""
    path = repository.find("tokenizer.json")
    return path.read_text("utf-8-sig") if path else _assembled(repository)


def _assembled(repository: Repository) -> str:
    """Older repositories have no tokenizer.json, but the parts of one."""
    from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, processors

    settings = repository.json("special_tokens_map.json") | repository.json("tokenizer_config.json")
    kind = repository.config.get("model_type")
    markers = {role: spelling(settings[role]) for role in ROLES if settings.get(role)}
    made: Any
    if words := repository.find("vocab.txt"):
        _check_class(repository, settings, "Bert")
        made = BertWordPieceTokenizer(
            str(words),
            lowercase=settings.get("do_lower_case", True),
            strip_accents=settings.get("strip_accents"),
            handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
            **{role: markers[role] for role in ROLES[2:] if role in markers},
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
        repository.check_absent("tokenizer.json")
        raise InputError(
            f"{repository.name}: it has no tokenizer.json, vocab.txt, or vocab.json with "
            "merges.txt. Save its tokenizer there, with transformers' save_pretrained."
        )
    added = added_tokens_json(repository)
    made.add_tokens(sorted(added, key=added.__getitem__))
    return str(made.to_str())


def _check_class(repository: Repository, settings: dict[str, Any], usual: str) -> None:
    kind = settings.get("tokenizer_class") or repository.config.get("tokenizer_class")
    if kind and not re.fullmatch(f"(Distil)?({usual})Tokenizer(Fast)?", kind):
        raise InputError(
            f"{repository.name}: its tokenizer_class is {kind!r}, which needs a tokenizer.json."
        )
