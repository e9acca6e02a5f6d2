"""From a repository's config.json to one of our networks, and from its weights into that."""

from tinygrad_nlp import nn
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.architecture import Architecture, Config, Network
from tinygrad_nlp.hub.bert import BERT, DISTILBERT, ROBERTA
from tinygrad_nlp.hub.files import CONFIG, Repository
from tinygrad_nlp.hub.gpt2 import GPT2
from tinygrad_nlp.hub.llama import LLAMA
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


def load_model(source: PathLike) -> Network:
    """A Hub id or a folder as a `Bert`, a `Transformer` or a `Llama`, in eval mode."""
    repository = Repository(source)
    return read_network(repository, repository.config)


def load_linear(source: PathLike, name: str) -> nn.Linear:
    """A layer of the repository's own head, such as "qa_outputs" or "classifier"."""
    weights = Weights(Repository(source))
    outputs, inputs = weights[f"{name}.weight"].shape
    with without_draws():
        layer = nn.Linear(inputs, outputs, bias=f"{name}.bias" in weights)
    weights.fill(layer, lambda part: f"{name}.{part}")
    return layer


def load_classifier(source: PathLike) -> tuple[PooledClassifier, list[str]]:
    """A model that was saved for sequence classification, in eval mode, and its labels."""
    return read_classifier(Repository(source))


def read_network(repository: Repository, config: Config) -> Network:
    architecture = architecture_of(config, repository.name)
    with repository.reading(CONFIG):
        model = build_network(config, repository.name)
    Weights(repository).fill(model, architecture.stored_name, architecture.transposed)
    return model.eval()


def read_classifier(repository: Repository) -> tuple[PooledClassifier, list[str]]:
    config, name = repository.config, repository.name
    head = architecture_of(config, name).head
    with repository.reading(CONFIG):
        kinds = config.get("architectures") or ["model with no head"]
        names = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        labels = [str(names[str(id)]) for id in range(len(names))]
    if not str(kinds[0]).endswith("ForSequenceClassification"):
        raise InputError(
            f"{name}: a {kinds[0]}, which gives no label to a text. "
            f"Fine-tune it first: tinygrad-nlp train DATA --model {name} --out FILE"
        )
    if len(set(labels)) < max(len(labels), 2) or config.get("problem_type") == "regression":
        raise InputError(f"{name}: by its id2label or problem_type it gives scores, not labels.")
    body, weights = read_network(repository, {**config, **NO_OUTPUT_LAYER}), Weights(repository)
    model = with_its_head(body, config, len(labels))
    layers = [module for module in model.head.modules() if isinstance(module, nn.Linear)]
    for layer, stored in zip(layers, filter(None, [head.hidden, head.output])):
        weights.fill(layer, f"{stored}.{{}}".format)
    return model.eval(), labels


def build_network(config: Config, source: str) -> Network:
    """The network, with all its weights at 0."""
    architecture = architecture_of(config, source)
    try:
        with without_draws():
            return architecture.build({**architecture.defaults, **config})
    except NotImplementedError as setting:
        raise InputError(f"{source}: its {setting}, which is not supported.") from setting


def with_its_head(body: Body, config: Config, classes: int) -> PooledClassifier:
    """The head that transformers gives this architecture, with its weights at 0."""
    head, dim = ARCHITECTURES[config["model_type"]].head, body.tokens.embedding_dim
    with without_draws():
        hidden = [nn.Linear(dim, dim), head.activation()] if head.hidden else []
        layers = nn.Sequential(*hidden, nn.Linear(dim, classes, bias=bool(hidden)))
    return PooledClassifier(body, layers, head.pooling)


def architecture_of(config: Config, source: str) -> Architecture:
    """Refuses, by name, each setting that would load and then compute something else."""
    if (kind := str(config.get("model_type"))) not in ARCHITECTURES:
        raise InputError(
            f"{source}: its model_type is {kind!r}, which is not supported. "
            f"Choose a model of one of these: {', '.join(ARCHITECTURES)}."
        )
    for name, why in NEVER.items():
        if config.get(name):
            raise InputError(f"{source}: its {CONFIG} has {name}, {why}.")
    for name, allowed in ARCHITECTURES[kind].supported.items():
        if config.get(name, allowed[0]) not in allowed:
            raise InputError(
                f"{source}: its {name} is {config[name]!r}, which is not supported. "
                f"It may be {' or '.join(map(repr, allowed))}."
            )
    return ARCHITECTURES[kind]
