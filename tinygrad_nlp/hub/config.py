"""Checks of a model's config.json, made before any memory is allocated for the model."""

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.architecture import Architecture, Config
from tinygrad_nlp.hub.values import TOKEN_IDS, check_values
from tinygrad_nlp.hub.weights import Weights


def check_config(config: Config, architecture: Architecture, source: str) -> None:
    """Raise for a value of the wrong type, or for a setting that only transformers supports."""
    check_values(config, {**TOKEN_IDS, **architecture.kinds}, source)
    if config.get("is_causal") not in (None, architecture.predicts_next_token):
        raise InputError(
            f"{source}: its is_causal is {config['is_causal']!r:.60}, which is not supported."
        )
    settings = {**architecture.defaults, **config}
    for other, name in architecture.other_names.items():
        if config.get(other, settings[name]) != settings[name]:
            raise InputError(
                f"{source}: its {other} is {config[other]!r:.60}, but its {name} is "
                f"{settings[name]}. They name the same size, so they must agree."
            )


def check_sizes(config: Config, architecture: Architecture, weights: Weights, source: str) -> None:
    """Raise if config.json describes a larger matrix or more layers than the weights have."""
    settings = {**architecture.defaults, **config}
    width = settings[architecture.sizes[0]]
    for name in architecture.sizes:
        if (settings.get(name) or 0) * width > weights.largest:
            raise InputError(
                f"{source}: its {name} is {settings[name]:,}, which is more than its weights hold."
            )
    last = f"{architecture.names['blocks']}.{settings[architecture.layers] - 1}"
    if settings[architecture.layers] and not weights.has_part(last):
        raise InputError(
            f"{source}: its {architecture.layers} is {settings[architecture.layers]:,}, "
            f"but its weights lack {last}."
        )
