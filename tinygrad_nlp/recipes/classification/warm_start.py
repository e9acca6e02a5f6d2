"""A warm start, `train --model FILE`: training continues from a saved classifier's weights."""

import logging
import os
from collections.abc import Mapping
from typing import Any

from tinygrad_nlp.data import Dataset
from tinygrad_nlp.data.labels import matched, respelled
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import PooledClassifier
from tinygrad_nlp.recipes.classification.bodies import HubVocabulary
from tinygrad_nlp.recipes.classification.classifier import Classifier
from tinygrad_nlp.recipes.classification.encoding import Start
from tinygrad_nlp.recipes.classification.networks import Model
from tinygrad_nlp.recipes.classification.settings import (
    MODELS,
    Settings,
    pretrained_defaults,
)
from tinygrad_nlp.recipes.model_file import kind_of
from tinygrad_nlp.recipes.settings import flag
from tinygrad_nlp.support.display import some
from tinygrad_nlp.support.files import user_path

log = logging.getLogger(__name__)

# The weights only fit these settings.
FIXED = (
    "tokenizer token_pattern ngrams dim vectors vector_scale freeze pooling "
    "hidden_dim hidden_layers activation"
)
# These stay unless they are given. With the same split_seed, the same rows stay held out.
KEPT = "max_tokens min_freq split_seed"


def is_saved_classifier(model: object) -> bool:
    if not isinstance(model, str | os.PathLike) or model in MODELS:
        return False
    return user_path(model).is_file() and kind_of(model) == "classifier"


def settings_for(saved: Classifier, options: Mapping[str, Any]) -> Settings:
    """The file's network and tokenizer. The rest has the defaults for its kind of model."""
    before = vars(saved.settings)
    for name in FIXED.split():
        if options.get(name, before[name]) != before[name]:
            raise InputError(
                f"{options['model']}: its weights were trained with {flag(name)} {before[name]}, "
                "so that cannot change. Leave the option out, or train a new model."
            )
    kept = {name: before[name] for name in f"{FIXED} {KEPT}".split()}
    options = {**kept, **options, "model": saved.settings.model}
    if saved.settings.model in MODELS:
        return Settings._with_defaults(options, Settings._built_in_defaults(options))
    is_from_hub = isinstance(saved.vocabulary, HubVocabulary)
    return Settings._with_defaults(options, pretrained_defaults(is_from_hub, saved.settings.freeze))


def start_for(saved: Classifier, dataset: Dataset) -> Start:
    """The new model has the data's labels. Those that the file knows keep what they learned."""
    names = respelled(dataset.labels, saved.labels)
    names = matched(names, saved.labels) if saved._has_foreign_labels else names
    rows = {at: saved.labels.index(str(n)) for at, n in enumerate(names) if n in saved.labels}
    new = [label for at, label in enumerate(dataset.labels) if at not in rows]
    log.info(f"Continuing from a saved {saved.settings.model}. New labels: {some(new) or 'none'}")
    if lost := [label for label in saved.labels if label not in names]:
        log.warning(
            f"The saved model's labels {some(lost)} are not in the training rows, so the new "
            "model will not give them. To keep a label, add some of its rows."
        )
    if saved._refitted and saved._data_fingerprint.startswith(dataset.fingerprint()):
        log.warning(
            "The saved model was trained on these validation rows, so the validation score is "
            "too optimistic."
        )
    return Start(saved.model, saved.vocabulary, rows)


def copy_weights(start: Start, model: Model) -> None:
    """Copy the saved weights into a new model, which may have more words and other labels."""
    saved = start.model.state_dict()
    last = [*model.head.children()][-1] if isinstance(model, PooledClassifier) else model.output
    output = next(f"{name}." for name, module in model.named_modules() if module is last)
    for name, weight in model.state_dict().items():
        if name.startswith(output):
            weight.array[list(start.rows)] = saved[name].array[list(start.rows.values())]
        else:  # the rows of new words come last
            weight.array[: len(saved[name])] = saved[name].array
