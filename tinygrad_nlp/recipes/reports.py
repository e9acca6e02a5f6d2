"""How language models and word vectors read in a terminal or a notebook."""

from __future__ import annotations

import math
from collections import Counter
from typing import TYPE_CHECKING, Any

from tinygrad_nlp import nn
from tinygrad_nlp.recipes.plots import history_figure
from tinygrad_nlp.support.display import Report, Table
from tinygrad_nlp.support.printing import counted, percent

if TYPE_CHECKING:
    from tinygrad_nlp.recipes import language, vectors
    from tinygrad_nlp.recipes.vectors.evaluation import AnalogyScores


def curves(result: Any) -> Any:
    return history_figure(result.history, result.best_epoch) if result.history else None


def weights(model: nn.Module) -> Table:
    """How many numbers each part of a model learns. A tied table counts once."""
    sizes: Counter[str] = Counter()
    for name, weight in model.named_parameters():
        sizes[name.partition(".")[0]] += math.prod(weight.shape)
    rows = [[name, f"{size:,}"] for name, size in [*sizes.items(), ("in all", sizes.total())]]
    return Table(["part", "parameters"], rows)


def language_model(found: language.LanguageModel) -> Report:
    if not isinstance(found.model, nn.Module):
        return [f"LanguageModel: {found.model!r}"]
    s = found.settings
    kind = f"{s.model}, with the {s.tokenizer} tokenizer" if s else "pretrained"
    return [f"LanguageModel: {kind}", weights(found.model)]


def language_title(result: language.TrainingResult) -> str:
    kept = f", epoch {result.best_epoch}" if result.best_epoch else ""
    return f"{result.settings.model} on {result.corpus}{kept}"


def language_training(result: language.TrainingResult) -> Report:
    rows = [
        [
            name,
            f"{found.tokens:,}",
            f"{found.unknown_token_share:.1%}",
            f"{found.perplexity:,.2f}",
            f"{found.bits_per_character:.3f}",
        ]
        for name, found in (("validation", result.validation), ("test", result.test))
        if found
    ]
    header = ["split", "tokens", "unknown", "perplexity", "bits per character"]
    return [language_title(result), Table(header, rows)]


def analogies(scores: AnalogyScores) -> Report:
    sections = [*scores.sections.items(), ("all", scores)]
    rows = [[name, percent(s.accuracy), s.answered, s.skipped] for name, s in sections]
    return [Table(["analogies", "accuracy", "answered", "skipped as unknown"], rows)]


def vector_training(result: vectors.TrainingResult) -> Report:
    return [
        f"Skip-gram on {result.corpus}, {counted(result.tokens, 'word')}",
        repr(result.vectors),
        Table(["epoch", "loss"], [[at, f"{loss:.4f}"] for at, loss in enumerate(result.losses, 1)]),
    ]
