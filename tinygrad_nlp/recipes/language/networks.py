"""Building a language model's network from its settings, or restoring it from saved weights."""

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub import loading
from tinygrad_nlp.hub.architecture import Config
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.models import Llama, NGramModel, RecurrentLM, Transformer
from tinygrad_nlp.random import without_draws
from tinygrad_nlp.recipes.language.predictors import Model
from tinygrad_nlp.recipes.language.settings import Settings
from tinygrad_nlp.recipes.settings import check_memory


def build_network(s: Settings, vocab_size: int, copies: int) -> RecurrentLM | Transformer:
    """The untrained network. Raises an error if `copies` of its weights do not fit in memory."""
    weights = (vocab_size + s.context) * s.dim + 12 * s.layers * s.dim**2
    check_memory(copies * weights, "Lower --dim or --layers, or raise --min-freq.")
    if s.model == "transformer":
        return Transformer(
            vocab_size, s.dim, layers=s.layers, heads=s.heads, context=s.context, dropout=s.dropout
        )
    return RecurrentLM(
        vocab_size, s.dim, cell=s.model, layers=s.layers, dropout=s.dropout, tied=s.tied
    )


def restore_model(s: Settings, vocab_size: int, weights: dict[str, Tensor]) -> Model:
    if s.model == "ngram":
        keys, counts = (
            [weights[f"{part}.{n}"].array for n in range(s.order)] for part in ("keys", "counts")
        )
        if keys[0].max() >= vocab_size:
            raise ValueError("the vocabulary is shorter than the counts")
        return NGramModel(vocab_size, keys, counts, s.discount)
    with without_draws():
        network = build_network(s, vocab_size, copies=2).eval()
    network.load_state_dict(weights)
    return network


def restore_pretrained(config: Config, weights: dict[str, Tensor]) -> Transformer | Llama:
    network = loading.build_network(config, "the model file").eval()
    if not isinstance(network, Transformer | Llama):
        raise ValueError(f"a {config['model_type']} model cannot continue a text")
    network.load_state_dict(weights)
    return network


def check_restorable(config: Config, weights: dict[str, Tensor]) -> None:
    """Raise an error if `restore_pretrained` could not load these weights from a file."""
    expected = loading.build_network(config, "the model").state_dict()
    shapes = [{(name, w.shape) for name, w in each.items()} for each in (weights, expected)]
    if changed := shapes[0] ^ shapes[1]:
        raise InputError(
            f"the model's layers were changed, at {min(changed)[0]}, but a model file can hold "
            "only the layers that config.json describes. Merge the added weights into the original "
            "layers, or save them with save(model.state_dict(), path)."
        )


def numbers_for_a_window(length: int, vocab_size: int, dim: int, layers: int, heads: int) -> int:
    """Roughly how many numbers the computation graph of one training window holds."""
    return length * (3 * vocab_size + layers * (30 * dim + 4 * heads * length))


def load_gpt2(source: str, dropout: float = 0.1) -> Transformer:
    """Load a pretrained GPT-2 as a `Transformer` in eval mode.

    `source` is the model's Hub id or folder. `dropout` is the probability to use in fine-tuning.
    """
    repository = Repository(source)
    if (kind := repository.config.get("model_type")) != "gpt2":
        raise InputError(f"{source}: its model_type is {kind!r}, not GPT-2. Use hub.load_model.")
    model = loading.read_network(
        repository, {**repository.config, "resid_pdrop": dropout, "embd_pdrop": dropout}
    )
    assert isinstance(model, Transformer)
    return model
