"""Reading tokenizer_config.json and the older settings files, merged as in transformers."""

from typing import Any

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.values import (
    FLAG,
    TEXT,
    Kind,
    check_values,
    either,
    list_of,
    number,
    one_of,
    optional,
    table_of,
    whole,
)

ROLES = [f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]
TOKEN_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")

# Each class of transformers has its own tokens for the roles that the files leave out.
_ROBERTAS = dict(zip(ROLES, ["<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>"]))
USUAL_TOKENS = {
    "Bert": dict(zip(ROLES[2:], ["[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"])),
    "Roberta": _ROBERTAS,
    "XLMRoberta": _ROBERTAS,
    "GPT2": dict.fromkeys(ROLES[:3], "<|endoftext|>"),
    "Llama": dict(zip(ROLES, ["<s>", "</s>", "<unk>"])),
}
CLASS_OF_MODEL = {
    "bert": "Bert",
    "distilbert": "Bert",
    "roberta": "Roberta",
    "xlm-roberta": "XLMRoberta",
    "gpt2": "GPT2",
}
SAME_CLASS = {
    **dict.fromkeys(["DistilBert", "Electra", "MobileBert", "SqueezeBert", "ConvBert"], "Bert"),
    **dict.fromkeys(["Bart", "Longformer"], "Roberta"),
    **dict.fromkeys(["PreTrained", "TokenizersBackend"], ""),
}


def _is_described_token(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("content"), str)
        and all(isinstance(value.get(flag, False), bool) for flag in TOKEN_FLAGS)
    )


DESCRIBED_TOKEN = Kind("an object with a content", _is_described_token)
TOKEN = either(TEXT, DESCRIBED_TOKEN)
TOKENS = optional(either(list_of(TOKEN, "a list of tokens"), table_of(TOKEN, "an object of them")))
ID = whole(0, 2**31)
LENGTH = optional(number(1, float("inf")))
KINDS = {
    **dict.fromkeys(ROLES, optional(TOKEN)),
    "additional_special_tokens": TOKENS,
    "extra_special_tokens": TOKENS,
    "added_tokens_decoder": table_of(DESCRIBED_TOKEN, "an object of ids and their tokens"),
    "tokenizer_class": optional(TEXT),
    "do_lower_case": optional(FLAG),
    "strip_accents": optional(FLAG),
    "tokenize_chinese_chars": optional(FLAG),
    "add_prefix_space": optional(FLAG),
    "trim_offsets": optional(FLAG),
    "legacy": optional(FLAG),
    "add_bos_token": optional(FLAG),
    "add_eos_token": optional(FLAG),
    "split_special_tokens": optional(FLAG),
    "model_max_length": LENGTH,
    "max_len": LENGTH,
    "truncation_side": one_of("left", "right"),
}
NEVER = {
    "fast_tokenizer_files": "which names other files than tokenizer.json",
    "word_tokenizer_type": "which needs another library to find words",
    "normalization": "which needs BERTweet's own code",
}


def tokenizer_settings(repository: Repository) -> dict[str, Any]:
    """`tokenizer_class` is shortened, as to "Bert". It is "" if tokenizer.json says everything."""
    settings = repository.json("tokenizer_config.json", KINDS)
    if "added_tokens_decoder" not in settings:
        settings |= repository.json("special_tokens_map.json", KINDS)
    for name, why in NEVER.items():
        if settings.get(name):
            raise InputError(f"{repository.name}: its tokenizer_config.json has {name}, {why}.")
    check_values(repository.config, {"tokenizer_class": optional(TEXT)}, repository.name)
    named = settings.get("tokenizer_class") or repository.config.get("tokenizer_class")
    if named:
        kind = named.removesuffix("Fast").removesuffix("Tokenizer")
    else:
        kind = CLASS_OF_MODEL.get(str(repository.config.get("model_type")), "")
    kind = SAME_CLASS.get(kind, kind)
    return {**USUAL_TOKENS.get(kind, {}), **settings, "tokenizer_class": kind}


def spelling(token: str | dict[str, Any]) -> str:
    """The files give a token as a text, or as an object with its flags."""
    return str(token["content"]) if isinstance(token, dict) else token


def named_tokens(settings: dict[str, Any]) -> dict[str, Any]:
    """The tokens that have a name: those of the roles first, then any such as `image_token`."""
    names = [*ROLES, *(name for name in settings if name.endswith("_token"))]
    named = {name: settings[name] for name in names if TOKEN.fits(settings.get(name))}
    extra = settings.get("extra_special_tokens")
    return named | extra if isinstance(extra, dict) else named


def added_tokens_json(repository: Repository) -> dict[str, int]:
    """The oldest place for added tokens and their ids."""
    added = repository.json("added_tokens.json")
    check_values(added, dict.fromkeys(added, ID), f"{repository.name}, added_tokens.json")
    return added


def chat_template(repository: Repository, settings: dict[str, Any]) -> str | None:
    template = repository.text("chat_template.jinja") or settings.get("chat_template")
    with repository.reading("its chat_template"):
        if isinstance(template, list):
            template = {each["name"]: each["template"] for each in template}
        if isinstance(template, dict):
            template = template.get("default")
    check_values({"chat_template": template}, {"chat_template": optional(TEXT)}, repository.name)
    return template


def truncation(repository: Repository) -> tuple[float, str]:
    """The most tokens that a text may have, and the side at which a longer one is cut."""
    stored = repository.json("tokenizer.json") if repository.find("tokenizer.json") else {}
    side = (stored.get("truncation") or {}).get("direction", "right").lower()
    settings = tokenizer_settings(repository)
    length = settings.get("model_max_length", settings.get("max_len"))
    return length or float("inf"), settings.get("truncation_side", side)
