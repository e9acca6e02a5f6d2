"""The probabilities of given continuations of a prompt, for classifying texts by prompting."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.ops.activations import shift_to_zero, softmax
from tinygrad_nlp.recipes.language.predictors import Model, predictor_of


class Score(NamedTuple):
    """How likely one continuation of a prompt is.

    `log_probability` is the sum over the continuation's tokens, so a longer continuation tends to
    get a lower value. `probability` is normalized to add up to 1 over the given continuations.
    `tokens` is the number of tokens that were scored.
    """

    continuation: str
    log_probability: float
    probability: float
    tokens: int


class Choice(NamedTuple):
    """The token ids of one prompt (`given`), and of each of its continuations (`endings`)."""

    given: list[int]
    endings: list[list[int]]

    @classmethod
    def between(cls, prompt: list[int], wholes: list[list[int]], start_id: int) -> Self:
        """Split `wholes`, the ids of the prompt joined with each continuation.

        All endings start at the first token where any of `wholes` differs from `prompt`.
        """
        shared = _shared_length([prompt, *wholes])
        if any(len(whole) == shared for whole in wholes):
            raise InputError("this model's tokenizer finds no token in one of the continuations")
        return cls(prompt[:shared] or [start_id], [whole[shared:] for whole in wholes])


def score_choices(
    model: Model, choices: list[Choice], texts: Sequence[str]
) -> Iterator[list[Score]]:
    shared, opening = _shared_length([choice.given[:-1] for choice in choices]), predictor_of(model)
    # A prompt that is longer than the context loses its beginning, so it cannot share that part.
    if any(len(choice.given) > opening.context for choice in choices):
        shared = 0
    if shared:
        opening.scores_after(choices[0].given[:shared])
    for given, endings in choices:
        after_prompt = copy.copy(opening)
        first_scores, totals = after_prompt.scores_after(given[shared:]), np.zeros(len(endings))
        for at, ending in enumerate(endings):
            branch = copy.copy(after_prompt)
            for position, id in enumerate(ending):
                scores = branch.scores_after([ending[position - 1]]) if position else first_scores
                shifted = shift_to_zero(scores, 0)
                totals[at] += shifted[id] - np.log(np.exp(shifted).sum())
        shares = softmax(totals, (0,))
        yield list(map(Score, texts, totals.tolist(), shares.tolist(), map(len, endings)))


def _shared_length(sequences: list[list[int]]) -> int:
    return len(list(itertools.takewhile(lambda ids: len(set(ids)) == 1, zip(*sequences))))
