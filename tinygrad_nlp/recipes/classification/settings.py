"""A classifier's settings. The defaults were chosen on validation data: see docs/results.md."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeAlias

from tinygrad_nlp.data import Dataset
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import names_repository
from tinygrad_nlp.models.cbow import ACTIVATIONS
from tinygrad_nlp.recipes.model_file import FORMAT_VERSION, began_on_the_hub
from tinygrad_nlp.recipes.settings import Own, TrainingSettings, setting
from tinygrad_nlp.support.files import user_path
from tinygrad_nlp.text import TOKENIZERS

MODELS = ("cbow", "deep-cbow", "dan", "lstm")
POOLINGS = ("tfidf", "mean", "sum", "max")
UNUSED_BY_PRETRAINED_MODELS = (
    "tokenizer token_pattern min_freq ngrams dim init_scale vectors vector_scale pooling "
    "hidden_dim hidden_layers activation word_dropout"
)

Defaults: TypeAlias = Mapping[str, Any]

# The defaults of the built-in models, and what changes when they start from --vectors.
LSTM = {"optimizer": "adamw", "init_scale": 0.1, "hidden_dim": 64, "pooling": "max"}
BUILT_IN_DEFAULTS: Mapping[str, Defaults] = {
    "cbow": {"pooling": "tfidf"},
    "deep-cbow": {"pooling": "tfidf", "lr": 0.03},
    "dan": {"pooling": "tfidf", "optimizer": "adamw", "lr": 1e-3, "word_dropout": 0.3},
    # The LSTM becomes overconfident: its validation loss rises while its accuracy still improves.
    "lstm": {**LSTM, "lr": 5e-3, "dropout": 0.5, "choose_by": "micro-f1"},
}
VECTORS_DEFAULTS: Mapping[str, Defaults] = {
    model: {"pooling": "mean"} for model in ("cbow", "deep-cbow", "dan")
}

# The same two tables at format version 1. Its model files and checkpoints rely on them.
VERSION_1_DEFAULTS: Mapping[str, Defaults] = {
    "cbow": {"epochs": 6},
    "deep-cbow": {"epochs": 8, "lr": 0.03},
    "dan": {
        "epochs": 6,
        "optimizer": "adamw",
        "lr": 4e-3,
        "schedule": "linear",
        "word_dropout": 0.3,
    },
    "lstm": {**LSTM, "epochs": 4, "lr": 2e-3},
}
VERSION_1_VECTORS_DEFAULTS: Mapping[str, Defaults] = {"dan": {"epochs": 5, "lr": 1e-3}}

# The defaults of pretrained models: from the Hub, from `lm train`, and either kind with --freeze.
FINE_TUNING = {
    "optimizer": "adamw",
    "batch_size": 32,
    "schedule": "linear",
    "warmup": 0.1,
    "weight_decay": 0.01,
    "clip": 1.0,
    "max_tokens": 256,
}
HUB_MODEL_DEFAULTS = {**FINE_TUNING, "lr": 5e-5}
LM_FILE_DEFAULTS = {**FINE_TUNING, "lr": 1e-3, "min_steps": 750}
FROZEN_DEFAULTS = {"optimizer": "adamw", "lr": 1e-3, "max_tokens": 256}


def pretrained_defaults(is_from_hub: bool, is_frozen: bool) -> Defaults:
    if is_frozen:
        return FROZEN_DEFAULTS
    return HUB_MODEL_DEFAULTS if is_from_hub else LM_FILE_DEFAULTS


@dataclass(frozen=True, kw_only=True)
class Settings(TrainingSettings):
    """How a classifier is built and trained. The fields are the options of `train`.

    `tinygrad-nlp train --help` describes each field. Make one with `Settings.create`, which also
    applies the defaults of the chosen model.
    """

    model: str = setting(
        "cbow",
        f"The model to train: {', '.join(MODELS)}. Or a pretrained model to fine-tune: a Hugging "
        "Face Hub id, a folder, or a file from lm train. Or a saved classifier to train further.",
        own=True,
    )
    tokenizer: str = setting("word", "How a text is split into tokens.", choices=TOKENIZERS)
    token_pattern: str | None = setting(
        None, "A regular expression that matches one token, for the word tokenizer."
    )
    min_freq: int = setting(
        1, "A token that occurs fewer times in the training data counts as unknown.", low=1
    )
    max_tokens: int = setting(1000, "Truncate longer texts to this many tokens.", low=1)
    ngrams: int = setting(
        1,
        "Add n-grams of up to this many tokens to the bag of words. 2 adds bigrams.",
        low=1,
        high=8,
    )
    dim: int = setting(
        64, "The size of each embedding, unless --vectors is given.", low=1, high=10**9
    )
    init_scale: float = setting(0.01, "The standard deviation of the initial random embeddings.")
    vectors: str | None = setting(
        None, "Pretrained embeddings: a word vector file, or a GPT-2 model's Hub id or folder."
    )
    vector_scale: float = setting(
        0.3,
        "Centre the --vectors, and scale them to this standard deviation. 0 leaves them unchanged.",
    )
    freeze: bool = setting(
        False, "Keep the --vectors or the pretrained model fixed, and train only the other layers."
    )
    head_lr: float = setting(
        2e-3, "In fine-tuning, the learning rate of the new output layer.", low=1e-12
    )
    min_steps: int = setting(
        250,
        "In fine-tuning without --epochs, train for at least this many steps, but for at most "
        "20 epochs.",
        low=1,
    )
    sparse: bool = setting(
        True, "Use sparse gradients: a step updates only the embeddings of its batch's tokens."
    )
    pooling: str = setting(
        "mean", "How the token vectors are combined into one vector for the text.", choices=POOLINGS
    )
    hidden_dim: int = setting(128, "The size of each hidden layer.", low=1, high=10**9)
    hidden_layers: int = setting(1, "The number of hidden layers.", low=1, high=1000)
    activation: str = setting(
        "relu", "The activation function of the hidden layers.", choices=ACTIVATIONS
    )
    dropout: float = setting(
        0.2, "The fraction of hidden units that are set to zero at random in training.", high=0.99
    )
    word_dropout: float = setting(
        0.0, "The fraction of tokens that are dropped at random in training.", high=0.99
    )
    label_smoothing: float = setting(
        0.0,
        "The fraction of the true label's probability that is spread evenly over all labels.",
        high=1,
    )
    class_weights: str = setting(
        "none",
        "With balanced, a rare label counts as much in the loss as a common label.",
        choices=("none", "balanced"),
    )
    choose_by: str | None = setting(
        None,
        "The validation score that chooses the best epoch. If each text has one label, micro-f1 "
        "is the accuracy. The default is micro-f1 for the lstm, in fine-tuning and with --epochs, "
        "and otherwise loss.",
        choices=("loss", "accuracy", "micro-f1", "macro-f1"),
    )
    refit: bool | None = setting(
        None,
        "At the end, train a new model on the training and validation rows together. This is the "
        "default if the data has no validation split of its own, except with --epochs or in "
        "fine-tuning.",
    )
    split_seed: int = setting(
        0,
        "The random seed that picks the validation and test rows, if the data has no such splits.",
        high=2**63,
    )

    # The code looks up only a model's name here. The other keys are labels that `--help` prints.
    MODEL_DEFAULTS: ClassVar[Mapping[str, Defaults]] = {
        **BUILT_IN_DEFAULTS,
        **{f"{model} with --vectors": changes for model, changes in VECTORS_DEFAULTS.items()},
        "a Hub model": HUB_MODEL_DEFAULTS,
        "a file from lm train": LM_FILE_DEFAULTS,
        "either with --freeze": FROZEN_DEFAULTS,
    }

    @classmethod
    def _built_in_defaults(
        cls, options: Mapping[str, Any], format_version: int = FORMAT_VERSION
    ) -> Defaults:
        """The defaults of the built-in model that `options` names. A user's network has none."""
        is_first = format_version == 1
        by_model = VERSION_1_DEFAULTS if is_first else cls.MODEL_DEFAULTS
        with_vectors = VERSION_1_VECTORS_DEFAULTS if is_first else VECTORS_DEFAULTS
        model = str(options.get("model", "cbow"))
        changes = with_vectors.get(model, {}) if options.get("vectors") else {}
        return {**by_model.get(model, {}), **changes}

    @classmethod
    def _of_version(cls, format_version: int, options: Mapping[str, Any]) -> Self:
        """Like `create`, with the defaults of the release that wrote this format version."""
        model = options.get("model", "cbow")
        if (
            isinstance(model, str | os.PathLike)
            and model not in MODELS
            and not isinstance(model, Own)
        ):
            is_repository = os.fspath(model) != "" and names_repository(model)
            if not (is_repository or user_path(model).is_file()):
                raise InputError(
                    f"--model must be one of {', '.join(MODELS)}, a Hub id (owner/name), a folder "
                    f"or a model file. There is no {os.fspath(model)!r:.200}."
                )
            is_from_hub = is_repository or began_on_the_hub(model)
            defaults = pretrained_defaults(is_from_hub, bool(options.get("freeze")))
            return cls._with_defaults(options, defaults)
        if options.get("vectors") and names_repository(str(options["vectors"])):
            options = {"tokenizer": "gpt2", **options}  # GPT-2's embeddings need its tokenizer
        return cls._with_defaults(options, cls._built_in_defaults(options, format_version))

    @classmethod
    def _of_file(cls, format_version: int, stored: Mapping[str, Any]) -> Self:
        """The settings in a model file. It does not look for a pretrained model's source."""
        if stored.get("model", "cbow") in MODELS:
            return cls._of_version(format_version, stored)
        return cls._with_defaults(stored, {})

    @classmethod
    def create(cls, **options: Any) -> Self:
        """Settings from `options`. Those left out get the defaults for the chosen model."""
        return cls._of_version(FORMAT_VERSION, options)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.model, Own) and self.vectors:
            raise InputError("`vectors` is for the built-in models: load them in your own")
        if self.freeze and self.vectors is None and self._family == "from scratch":
            raise InputError(
                "--freeze needs --vectors or a pretrained --model, since random embeddings must "
                "be trained. Add one of them, or leave out --freeze."
            )
        if self.model == "lstm" and self.ngrams > 1:
            raise InputError(
                "--ngrams is for bags of words. The lstm already sees the word order, so leave "
                "out --ngrams."
            )
        if self.model == "lstm" and self.pooling == "tfidf":
            raise InputError(
                "--pooling tfidf is for bags of words. For the lstm, use max, mean or sum."
            )

    @property
    def _family(self) -> Literal["from scratch", "fine-tuned", "frozen"]:
        if self.model in MODELS or isinstance(self.model, Own):
            return "from scratch"
        return "frozen" if self.freeze else "fine-tuned"

    def _optimizer_options(self) -> dict[str, float]:
        options = super()._optimizer_options()
        if (self.pooling, self.optimizer) == ("tfidf", "adagrad"):
            # If Adagrad's sum starts at 0, a word seen once takes a full step, and the model
            # overfits that word's text. TF-IDF already favours rare words. The gradient of one
            # text has a size of about 1 / batch_size.
            start = 2 if self.model == "cbow" else 0.64  # hidden layers shrink it
            options["initial_accumulator_value"] = (start / self.batch_size) ** 2
        return options

    def _refits(self, dataset: Dataset) -> bool:
        is_worth_it = dataset.held_out and self.epochs is None and self._family != "fine-tuned"
        return is_worth_it if self.refit is None else self.refit

    def unused(self) -> set[str]:
        """The names of the settings that have no effect, given the model and the other settings."""
        if self._family != "from scratch":
            return {
                *UNUSED_BY_PRETRAINED_MODELS.split(),
                *(["sparse", "head_lr", "min_steps"] if self.freeze else ["dropout"]),
                *(["min_steps"] if self.epochs else []),
            }
        by_model = {"cbow": "hidden_dim hidden_layers activation dropout", "lstm": "activation"}
        return {
            *by_model.get(self.model, "").split(),
            "head_lr",
            "min_steps",
            "dim" if self.vectors else "vector_scale",
        }

    def encoding_key(self) -> tuple[Any, ...]:
        """The settings that decide the token ids. Runs with equal keys can share their ids."""
        names = "tokenizer token_pattern min_freq max_tokens ngrams vectors vector_scale"
        names += "" if self._family == "from scratch" else " model freeze"
        return tuple(getattr(self, name) for name in names.split())
