"""A language model's settings. The defaults were chosen on validation data: see docs/results.md."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import names_repository
from tinygrad_nlp.recipes.model_file import FORMAT_VERSION
from tinygrad_nlp.recipes.settings import TrainingSettings, flag, setting, with_default
from tinygrad_nlp.support.files import user_path
from tinygrad_nlp.text import TOKENIZERS

MODELS = ("ngram", "rnn", "lstm", "gru", "transformer")
FIXED_BY_PRETRAINING = frozenset(
    {"tokenizer", "min_freq", "order", "discount", "dim", "layers", "heads", "dropout", "tied"}
)

# The defaults that differ from those of the fields below, which suit the LSTM.
BUILT_IN_DEFAULTS: Mapping[str, Mapping[str, Any]] = {
    "rnn": {"lr": 1e-3},
    "transformer": {
        "dim": 128,
        "layers": 3,
        "context": 64,
        "batch_size": 16,
        "dropout": 0.1,
        "lr": 3e-3,
        "clip": 1.0,
    },
}
# With so small a vocabulary, a transformer starts to overfit late. Format version 1 lacks these.
CHARACTER_TRANSFORMER_DEFAULTS = {"epochs": 11, "dropout": 0.05, "lr": 8e-3, "weight_decay": 0.1}
FINE_TUNING_DEFAULTS = {
    "epochs": 1,
    "context": 256,
    "batch_size": 2,
    "lr": 1e-4,
    "weight_decay": 0.01,
    "clip": 1.0,
}


@dataclass(frozen=True, kw_only=True)
class Settings(TrainingSettings):
    """How a language model is built and trained. The fields are the options of `lm train`."""

    model: str = setting(
        "lstm",
        f"One of {', '.join(MODELS)}. Or a GPT-2 or a Llama to fine-tune: its Hub id, its folder, "
        "or a model file from earlier fine-tuning.",
    )
    tokenizer: str = setting("word", "How the text is split into tokens.", choices=TOKENIZERS)
    min_freq: int = setting(
        1, "Tokens that occur fewer times in training become the unknown token.", low=1
    )
    order: int = setting(3, "For ngram: 1 is unigram, 2 bigram, 3 trigram.", low=1, high=20)
    discount: float = setting(
        0.75, "For ngram: the Kneser-Ney discount, subtracted from each count.", low=0.001, high=1
    )
    dim: int = setting(200, "The size of the embeddings and the hidden states.", low=1, high=10**9)
    layers: int = setting(2, "The number of layers.", low=1, high=1000)
    heads: int = setting(4, "For transformer: the number of attention heads.", low=1)
    context: int = setting(
        35, "The context length: how many tokens each training sequence has.", low=1, high=10**6
    )
    dropout: float = setting(0.2, "The dropout probability.", high=0.99)
    tied: bool = setting(True, "Use the embedding matrix as the output layer's weights too.")

    epochs: int = setting(5, "The number of passes over the training data.", low=1)
    batch_size: int = with_default("batch_size", 20)
    optimizer: str = with_default("optimizer", "adamw")
    lr: float = with_default("lr", 4e-3)
    weight_decay: float = with_default("weight_decay", 0.05)
    schedule: str = with_default("schedule", "linear")
    warmup: float = with_default("warmup", 0.03)
    clip: float = with_default("clip", 0.25)

    # Only `--help` reads this table. Its keys are labels for the reader.
    MODEL_DEFAULTS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        **BUILT_IN_DEFAULTS,
        "transformer with --tokenizer char": CHARACTER_TRANSFORMER_DEFAULTS,
        "pretrained": FINE_TUNING_DEFAULTS,
    }

    @classmethod
    def _of_version(cls, format_version: int, options: Mapping[str, Any]) -> Self:
        """Like `create`, but with the defaults of the release that wrote this format version."""
        model = options.get("model", cls.model)
        if isinstance(model, str | os.PathLike) and model not in MODELS:
            _check_pretrained(os.fspath(model), options)
            return cls._with_defaults(options, FINE_TUNING_DEFAULTS)
        defaults = cls.MODEL_DEFAULTS.get(str(model), {})
        if model == "transformer" and options.get("tokenizer") == "char" and format_version != 1:
            defaults = {**defaults, **CHARACTER_TRANSFORMER_DEFAULTS}
        return cls._with_defaults(options, defaults)

    @classmethod
    def create(cls, **options: Any) -> Self:
        """Settings from `options`. Those left out get the defaults for the chosen model."""
        return cls._of_version(FORMAT_VERSION, options)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model == "transformer" and self.dim % self.heads:
            raise InputError(f"--dim {self.dim} must be divisible by --heads {self.heads}")
        if self.model == "transformer" and not self.tied:
            raise InputError("--no-tied is for recurrent models: the transformer is always tied")

    def unused(self) -> set[str]:
        """The names of the settings that have no effect on the chosen model."""
        if self.model not in MODELS:
            return set(FIXED_BY_PRETRAINING)
        if self.model == "ngram":
            return vars(self).keys() - {"model", "tokenizer", "min_freq", "order", "discount"}
        return {"order", "discount"} | (set() if self.model == "transformer" else {"heads"})


def _check_pretrained(model: str, options: Mapping[str, Any]) -> None:
    if not (model and (names_repository(model) or user_path(model).is_file())):
        raise InputError(
            f"--model must be one of {', '.join(MODELS)}, or the Hub id, folder or model file of a "
            f"GPT-2 or a Llama. There is no {model!r:.200}."
        )
    if fixed := sorted(FIXED_BY_PRETRAINING.intersection(options)):
        raise InputError(
            "a pretrained model has its own tokenizer, sizes and dropout. "
            f"Leave out {', '.join(map(flag, fixed))}."
        )
