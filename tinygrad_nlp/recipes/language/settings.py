"""A language model's settings. The defaults were chosen on validation data: see docs/results.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.settings import TrainingSettings, setting, with_default
from tinygrad_nlp.text import TOKENIZERS

MODELS = ("ngram", "rnn", "lstm", "gru", "transformer")


@dataclass(frozen=True, kw_only=True)
class Settings(TrainingSettings):
    """How a language model is built and trained. The fields are the options of `lm train`."""

    model: str = setting("lstm", "The kind of language model.", choices=MODELS)
    tokenizer: str = setting("word", "How text is cut into tokens.", choices=TOKENIZERS)
    min_freq: int = setting(1, "Tokens that are rarer in training count as unknown.", low=1)
    order: int = setting(3, "For ngram: 1 is unigram, 2 bigram, 3 trigram.", low=1, high=20)
    discount: float = setting(0.75, "For ngram: what each count gives up.", low=0.001, high=1)
    dim: int = setting(200, "The width of the embeddings and the layers.", low=1, high=10**9)
    layers: int = setting(2, "How many layers there are.", low=1, high=1000)
    heads: int = setting(4, "For transformer: the attention heads.", low=1)
    context: int = setting(35, "The tokens in each training window.", low=1, high=10**6)
    dropout: float = setting(0.2, "The share of units silenced in training.", high=0.99)
    tied: bool = setting(True, "Use the embeddings as the output layer too.")

    epochs: int = setting(5, "Passes over the training data.", low=1)
    batch_size: int = with_default("batch_size", 20)
    optimizer: str = with_default("optimizer", "adamw")
    lr: float = with_default("lr", 4e-3)
    weight_decay: float = with_default("weight_decay", 0.05)
    schedule: str = with_default("schedule", "linear")
    warmup: float = with_default("warmup", 0.03)
    clip: float = with_default("clip", 0.25)

    MODEL_DEFAULTS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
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
        # With so few kinds of token, it overfits late.
        "transformer with --tokenizer char": {
            "epochs": 11,
            "dropout": 0.05,
            "lr": 8e-3,
            "weight_decay": 0.1,
        },
    }

    @classmethod
    def _of_version(cls, format_version: int, options: Mapping[str, Any]) -> Self:
        """With the defaults of the release that wrote a file of this version."""
        first = {model: cls.MODEL_DEFAULTS[model] for model in ("rnn", "transformer")}
        return cls._create(options, first if format_version == 1 else cls.MODEL_DEFAULTS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model == "transformer" and self.dim % self.heads:
            raise InputError(f"--dim {self.dim} must be divisible by --heads {self.heads}")
        if self.model == "transformer" and not self.tied:
            raise InputError("--no-tied is for recurrent models: the transformer is always tied")

    def unused(self) -> set[str]:
        """The names of the settings that have no effect on the chosen model."""
        if self.model == "ngram":
            return vars(self).keys() - {"model", "tokenizer", "min_freq", "order", "discount"}
        return {"order", "discount"} | (set() if self.model == "transformer" else {"heads"})
