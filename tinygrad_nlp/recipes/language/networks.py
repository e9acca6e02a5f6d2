"""The network that a language model's settings describe, and GPT-2 as our transformer."""

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.loading import read_network
from tinygrad_nlp.models import RecurrentLM, Transformer
from tinygrad_nlp.recipes.language.settings import Settings
from tinygrad_nlp.recipes.settings import check_memory


def build_network(s: Settings, vocab_size: int, copies: int) -> RecurrentLM | Transformer:
    """The untrained network, if `copies` of its weights and a batch fit in memory."""
    weights = (vocab_size + s.context) * s.dim + 12 * s.layers * s.dim**2
    check_memory(copies * weights, "Lower --dim or --layers, or raise --min-freq.")
    if s.model == "transformer":
        return Transformer(
            vocab_size, s.dim, layers=s.layers, heads=s.heads, context=s.context, dropout=s.dropout
        )
    return RecurrentLM(
        vocab_size, s.dim, cell=s.model, layers=s.layers, dropout=s.dropout, tied=s.tied
    )


def load_gpt2(source: str, dropout: float = 0.1) -> Transformer:
    """A GPT-2 model's Hub id or folder, as a Transformer in eval mode."""
    repository = Repository(source)
    if (kind := repository.config.get("model_type")) != "gpt2":
        raise InputError(f"{source}: its model_type is {kind!r}, not GPT-2. Use hub.load_model.")
    model = read_network(
        repository, {**repository.config, "resid_pdrop": dropout, "embd_pdrop": dropout}
    )
    assert isinstance(model, Transformer)
    return model
