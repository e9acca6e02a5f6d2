"""Building a model from a repository's config.json, and loading its pretrained weights."""

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import from_numpy
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.architecture import Architecture, Config, Network
from tinygrad_nlp.hub.bert import BERT, DISTILBERT, ROBERTA
from tinygrad_nlp.hub.config import check_config, check_sizes
from tinygrad_nlp.hub.files import CONFIG, Repository
from tinygrad_nlp.hub.gpt2 import GPT2
from tinygrad_nlp.hub.llama import LLAMA
from tinygrad_nlp.hub.values import (
    LAYERS,
    TEXT,
    Kind,
    check_values,
    list_of,
    one_of,
    optional,
    whole,
)
from tinygrad_nlp.hub.weights import Weights
from tinygrad_nlp.models import PooledClassifier
from tinygrad_nlp.models.pooled import Body
from tinygrad_nlp.random import without_draws
from tinygrad_nlp.support.files import PathLike

ARCHITECTURES = {
    "bert": BERT,
    "distilbert": DISTILBERT,
    "roberta": ROBERTA,
    "xlm-roberta": ROBERTA,
    "gpt2": GPT2,
    "llama": LLAMA,
}

# With any of these, the weights are not those of the plain architecture.
NEVER = {
    "auto_map": "which asks for the repository's own code, and that is never run",
    "quantization_config": "and quantized weights are not read",
    "pruned_heads": "which is not supported",
    "add_cross_attention": "which is not supported",
}

# A classifier has no use for a language model's output layer, and may not have stored one.
NO_OUTPUT_LAYER = {"tie_word_embeddings": True}
OUTPUT = "lm_head.weight"

LABELS = Kind(
    "an object with a label for each id from 0",
    lambda names: isinstance(names, dict) and set(names) == set(map(str, range(len(names)))),
)
CLASSIFIER_KINDS = {
    "architectures": optional(list_of(TEXT, "a list of names")),
    "id2label": optional(LABELS),
    "num_labels": optional(whole(1, 10**6)),
    "problem_type": optional(
        one_of("single_label_classification", "multi_label_classification", "regression")
    ),
}


def load_model(source: PathLike) -> Network:
    """Load a pretrained model from a Hub id or a folder, in eval mode.

    The result is a `Bert`, a `Transformer` (for GPT-2) or a `Llama`. An unsupported model raises
    `InputError`.
    """
    repository = Repository(source)
    return read_network(repository, repository.config)


def load_linear(source: PathLike, name: str) -> nn.Linear:
    """Load one linear layer of a pretrained model's head, from a Hub id or a folder.

    `name` is the layer's name in the file, such as "qa_outputs" or "bert.pooler.dense". It may end
    in ".weight".
    """
    weights = Weights(Repository(source))
    name = name.removesuffix(".weight")
    if weights[f"{name}.weight"].ndim != 2:
        raise InputError(
            f"{source}: its {name}.weight is not a matrix, so this is not a linear layer. Use "
            "load_weight instead."
        )
    outputs, inputs = weights[f"{name}.weight"].shape
    with without_draws():
        layer = nn.Linear(inputs, outputs, bias=f"{name}.bias" in weights)
    weights.fill(layer, lambda part: f"{name}.{part}")
    return layer


def load_weight(source: PathLike, name: str) -> Tensor:
    """Load one tensor by its name, such as "cls.predictions.bias", from a Hub id or a folder."""
    return from_numpy(Weights(Repository(source))[name])


def load_classifier(source: PathLike) -> tuple[PooledClassifier, list[str]]:
    """Load a sequence classification model from a Hub id or a folder, in eval mode.

    Returns the model and its labels. A head with one score, such as a reranker's, has one label.
    """
    return read_classifier(Repository(source))


def read_network(repository: Repository, config: Config) -> Network:
    """The whole network, with the output layer of a language model."""
    architecture, weights = _checked(repository, config)
    table = architecture.stored_name("tokens.weight")
    is_tied = {**architecture.defaults, **config}.get("tie_word_embeddings", True)
    has_both = architecture.predicts_next_token and is_tied and OUTPUT in weights
    if has_both and not np.array_equal(weights[OUTPUT], weights[table]):
        if "output" not in architecture.names:
            raise InputError(
                f"{repository.name}: its {OUTPUT} differs from its {table}, which is not "
                "supported. With tie_word_embeddings they must be the same matrix."
            )
        config = {**config, "tie_word_embeddings": False}  # as transformers does
    return _filled(repository, config, weights)


def read_body(repository: Repository) -> Network:
    """The network without an output layer, to put a classification head on."""
    config = {**repository.config, **NO_OUTPUT_LAYER}
    return _filled(repository, config, _checked(repository, config)[1])


def _checked(repository: Repository, config: Config) -> tuple[Architecture, Weights]:
    architecture = architecture_of(config, repository.name)
    check_config(config, architecture, repository.name)
    weights = Weights(repository)
    check_sizes(config, architecture, weights, repository.name)
    return architecture, weights


def _filled(repository: Repository, config: Config, weights: Weights) -> Network:
    architecture = architecture_of(config, repository.name)
    with repository.reading(CONFIG):
        model = build_network(config, repository.name)
    weights.fill(model, architecture.stored_name, architecture.transposed)
    return model.eval()


def read_classifier(repository: Repository) -> tuple[PooledClassifier, list[str]]:
    config, name = repository.config, repository.name
    head = architecture_of(config, name).head
    check_values(config, CLASSIFIER_KINDS, name)
    kinds = config.get("architectures")
    if kinds:
        has_head = kinds[0].endswith("ForSequenceClassification")
    else:
        has_head = Weights(repository).has_part(head.output)
    if not has_head:
        raise InputError(
            f"{name}: it is a {kinds[0] if kinds else 'model with no head'}, not a text "
            f"classifier. Fine-tune it first: tinygrad-nlp train DATA --model {name} --out FILE"
        )
    if names := config.get("id2label"):
        labels = [str(names[str(id)]) for id in range(len(names))]
    else:
        labels = [f"LABEL_{id}" for id in range(config.get("num_labels") or 2)]
    if len(set(labels)) < len(labels):
        raise InputError(f"{name}: its id2label gives two of its labels the same name.")
    if len(labels) > 1 and config.get("problem_type") == "regression":
        raise InputError(
            f"{name}: its problem_type is regression with several outputs, which is not supported."
        )
    body, weights = read_body(repository), Weights(repository)
    if (outputs := len(weights[f"{head.output}.weight"])) != len(labels):
        raise InputError(
            f"{name}: its id2label or num_labels gives {len(labels):,} labels, but its output "
            f"layer has {outputs:,}."
        )
    model = with_its_head(body, config, len(labels))
    layers = [module for module in model.head.modules() if isinstance(module, nn.Linear)]
    for layer, stored in zip(layers, filter(None, [head.hidden, head.output])):
        weights.fill(layer, f"{stored}.{{}}".format)
    return model.eval(), labels


def build_network(config: Config, source: str) -> Network:
    """The network, with all its weights at 0."""
    architecture = architecture_of(config, source)
    check_values(config, {architecture.layers: LAYERS}, source)
    try:
        with without_draws():
            return architecture.build({**architecture.defaults, **config})
    except NotImplementedError as setting:
        raise InputError(f"{source}: its {setting}, which is not supported.") from setting
    except ValueError as error:
        raise InputError(f"{source}: the sizes in its {CONFIG} do not fit: {error}.") from error


def with_its_head(body: Body, config: Config, classes: int) -> PooledClassifier:
    """The head that transformers gives this architecture, with its weights at 0."""
    head, dim = ARCHITECTURES[config["model_type"]].head, body.tokens.embedding_dim
    with without_draws():
        hidden = [nn.Linear(dim, dim), head.activation()] if head.hidden else []
        layers = nn.Sequential(*hidden, nn.Linear(dim, classes, bias=bool(hidden)))
    return PooledClassifier(body, layers, head.pooling)


def architecture_of(config: Config, source: str) -> Architecture:
    """The architecture of `config`. Raises for a setting that would give wrong outputs."""
    if (kind := str(config.get("model_type"))) not in ARCHITECTURES:
        raise InputError(
            f"{source}: its model_type is {kind!r:.60}, which is not supported. "
            f"Choose a model of one of these: {', '.join(ARCHITECTURES)}."
        )
    for name, why in NEVER.items():
        if config.get(name):
            raise InputError(f"{source}: its {CONFIG} has {name}, {why}.")
    for name, allowed in ARCHITECTURES[kind].supported.items():
        if config.get(name, allowed[0]) not in allowed:
            raise InputError(
                f"{source}: its {name} is {config[name]!r:.60}, which is not supported. "
                f"It may be {' or '.join(map(repr, allowed))}."
            )
    return ARCHITECTURES[kind]
