"""Skip-gram: word vectors, learned by classifying which words stand near a given one.

Each word has a vector v for when it is the centre, and a vector u for when it is in the context.
The score of a pair is u . v. The centre vectors are the result.
"""

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import ones
from tinygrad_nlp.api.functions import cat
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.nn.functional import cross_entropy, linear, logsigmoid


class SkipGram(nn.Module):
    """Word2vec's skip-gram model, with a centre and a context vector for each word.

    Each loss is a sum over its pairs, so that one learning rate suits any batch size.
    """

    def __init__(self, vocab_size: int, dim: int = 100, *, sparse: bool = True) -> None:
        super().__init__()
        self.centre = nn.Embedding(vocab_size, dim, sparse=sparse)
        self.context = nn.Embedding(vocab_size, dim, sparse=sparse)
        nn.init.uniform_(self.centre.weight, -1 / dim, 1 / dim)
        nn.init.zeros_(self.context.weight)

    def softmax_loss(self, centres: Tensor, contexts: Tensor) -> Tensor:
        """-log softmax(U v)[context], for ids (pairs,). It scores the whole vocabulary."""
        scores = linear(self.centre(centres), self.context.weight)
        return cross_entropy(scores, contexts, reduction="sum")

    def negative_sampling_loss(self, centres: Tensor, contexts: Tensor, noise: Tensor) -> Tensor:
        """-log sigmoid(u_o . v) - sum_k log sigmoid(-u_k . v), for `noise` ids (pairs, k).

        It only has to tell the true context word from k random ones.
        """
        v = self.centre(centres)
        true_scores = (self.context(contexts) * v).sum(-1)
        noise_scores = (self.context(noise) * v.unsqueeze(1)).sum(-1)
        return -logsigmoid(true_scores).sum() - logsigmoid(-noise_scores).sum()

    def run_loss(self, runs: Tensor, noise: Tensor, weights: Tensor) -> Tensor:
        """Negative sampling for whole runs of text, with one matrix product for each.

        Every word of `runs` (n, length) is scored against every word of its run, and against the
        run's `noise` (n, k). `weights` (n, length, length + k) says how much each pair counts.
        """
        u = self.context(cat([runs, noise], dim=1))
        scores = self.centre(runs) @ u.transpose(1, 2)
        signs = ones(u.shape[1], dtype=u.dtype)
        signs[runs.shape[1] :] = -1
        return -(weights * logsigmoid(scores * signs)).sum()
