"""Building a tokenizer's normalizer, pre-tokenizer and post-processor from its settings.

In transformers, each tokenizer class builds these steps from tokenizer_config.json, and ignores the
ones in tokenizer.json. This module does the same. It writes each step in the format of
tokenizer.json.
"""

from typing import Any, TypeAlias

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.tokenizer_settings import USUAL_TOKENS, spelling

Json: TypeAlias = dict[str, Any]

NEEDED = {
    "Bert": ["unk_token", "cls_token", "sep_token"],
    "Roberta": ["cls_token", "sep_token"],
    "XLMRoberta": ["bos_token", "eos_token"],
}


def class_to_follow(repository: Repository, settings: Json, description: Json) -> str:
    """The class whose steps to build, or "" to keep those of tokenizer.json."""
    kind, model = settings["tokenizer_class"], description["model"]
    if kind not in USUAL_TOKENS:
        if kind:
            _check_other_class(repository, settings, description)
        return ""
    if any(step["type"] == "ByteLevel" for step in _steps(description.get("pre_tokenizer"))):
        fitting = ["GPT2", "Roberta"]
    elif isinstance(model["vocab"], list):
        fitting = ["XLMRoberta"]
    else:
        fitting = ["Llama"] if "merges" in model else ["Bert"]
    # The steps of one class would make nonsense of another's vocabulary.
    if kind not in fitting or model.get("type") == "WordLevel":
        return ""
    known = {*dict(model["vocab"]), *(t["content"] for t in description.get("added_tokens", []))}
    unknown = [role for role in NEEDED.get(kind, []) if spelling(settings[role] or "") not in known]
    if any(settings[role] == USUAL_TOKENS[kind][role] for role in unknown):
        return ""
    if "unk_token" in unknown:
        raise InputError(f"{repository.name}: its unk_token is not in its vocabulary.")
    return str(kind)


def steps_of(
    repository: Repository, settings: Json, description: Json, kind: str, ids: dict[str, int]
) -> Json:
    """The parts of `description` that the class `kind` replaces."""

    def marker(role: str) -> tuple[str, int]:
        if not settings.get(role):
            raise InputError(f"{repository.name}: its {role} is empty, but each text needs it.")
        return spelling(settings[role]), ids[spelling(settings[role])]

    if kind == "Bert":
        markers = _template([marker("cls_token")], [marker("sep_token")])
        return _bert(settings, description) | {"post_processor": markers}
    if kind == "Llama":
        return _llama(settings)
    if kind == "XLMRoberta":
        markers = _roberta_markers(marker("bos_token"), marker("eos_token"), False, False)
        return _xlm_roberta(settings, description) | {"post_processor": markers}
    if not kind:
        return {}
    spaced = bool(settings.get("add_prefix_space"))
    steps = {"pre_tokenizer": _byte_level(description, spaced)}
    if kind == "Roberta":
        trimmed = bool(settings.get("trim_offsets", True))
        steps["post_processor"] = _roberta_markers(
            marker("cls_token"), marker("sep_token"), trimmed, spaced
        )
    elif not repository.find("tokenizer.json"):  # that file overrides these two settings
        before, after = (
            [marker(role)] if settings.get(f"add_{role}") and settings.get(role) else []
            for role in ("bos_token", "eos_token")
        )
        if before or after:
            steps["post_processor"] = _template(before, after)
    return steps


def _bert(settings: Json, description: Json) -> Json:
    accents = settings.get("strip_accents")
    normalizer = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": bool(settings.get("tokenize_chinese_chars", True)),
        "strip_accents": None if accents is None else bool(accents),
        "lowercase": bool(settings.get("do_lower_case", True)),
    }
    return {
        "normalizer": normalizer,
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": description["model"] | {"unk_token": spelling(settings["unk_token"])},
    }


def _llama(settings: Json) -> Json:
    """`legacy` puts a space after each added token too, and not only at the start of the text."""
    scheme = "always" if settings.get("legacy") else "first"
    decoders: list[Json] = [
        {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
        {"type": "ByteFallback"},
        {"type": "Fuse"},
    ]
    if settings.get("add_prefix_space") in (None, True):
        decoders.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    else:
        scheme = "never"
    return {
        "normalizer": None,
        "pre_tokenizer": _metaspace(scheme, split=False),
        "decoder": {"type": "Sequence", "decoders": decoders},
    }


def _xlm_roberta(settings: Json, description: Json) -> Json:
    spaces = _metaspace("always" if settings.get("add_prefix_space", True) else "never", split=True)
    tables = (s for s in _steps(description.get("normalizer")) if s["type"] == "Precompiled")
    return {
        "normalizer": next(tables, None),
        "pre_tokenizer": {
            "type": "Sequence",
            "pretokenizers": [{"type": "WhitespaceSplit"}, spaces],
        },
        "decoder": spaces,
    }


def _byte_level(description: Json, spaced: bool) -> Json:
    """Further steps are kept, such as SmolLM's for digits: the model was trained with them."""
    stored: Json = description["pre_tokenizer"]
    if all(
        step.get("add_prefix_space", True) == spaced
        for step in _steps(stored)
        if step["type"] == "ByteLevel"
    ):
        return stored
    return {"type": "ByteLevel", "add_prefix_space": spaced, "trim_offsets": True}


def _metaspace(scheme: str, split: bool) -> Json:
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split}


def _roberta_markers(
    first: tuple[str, int], last: tuple[str, int], trimmed: bool, spaced: bool
) -> Json:
    return {
        "type": "RobertaProcessing",
        "cls": first,
        "sep": last,
        "trim_offsets": trimmed,
        "add_prefix_space": spaced,
    }


def _template(before: list[tuple[str, int]], after: list[tuple[str, int]]) -> Json:
    """The markers around a text. The second text of a pair is segment 1."""

    def markers(tokens: list[tuple[str, int]], segment: int) -> list[Json]:
        return [{"SpecialToken": {"id": token, "type_id": segment}} for token, _ in tokens]

    single = [*markers(before, 0), {"Sequence": {"id": "A", "type_id": 0}}, *markers(after, 0)]
    return {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}, *markers(after, 1)],
        "special_tokens": {
            token: {"id": token, "ids": [id], "tokens": [token]} for token, id in before + after
        },
    }


def _steps(part: Json | None) -> list[Json]:
    """A part of tokenizer.json is nothing, one step, or a sequence of steps."""
    if not part:
        return []
    if part["type"] != "Sequence":
        return [part]
    inner = part.get("normalizers") or part.get("pretokenizers") or []
    return [step for each in inner for step in _steps(each)]


def _check_other_class(repository: Repository, settings: Json, description: Json) -> None:
    """For an unknown tokenizer class, raise if the settings disagree with tokenizer.json."""
    steps = _steps(description.get("normalizer")) + _steps(description.get("pre_tokenizer"))
    stored = {
        "do_lower_case": any(s["type"] == "Lowercase" or s.get("lowercase") for s in steps),
        "add_prefix_space": any(
            s["type"] == "Prepend"
            or s.get("add_prefix_space")
            or s.get("prepend_scheme") in ("always", "first")
            for s in steps
        ),
        "auto_map": False,
    }
    for name, value in stored.items():
        if settings.get(name) is not None and bool(settings[name]) != value:
            raise InputError(
                f"{repository.name}: its {name} is {settings[name]!r:.60}, which is not supported "
                f"with the tokenizer_class {settings['tokenizer_class']!r:.60}."
            )
