"""Skip-gram: a model that learns word vectors by predicting the words near each word.

Each word has two vectors: `v` for when it is the centre word, and `u` for when it is a context
word. The logit of a pair is the dot product `u . v`. After training, the centre vectors are used
as the word vectors.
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
        """The full softmax loss, `-log softmax(U v)[context]`, for ids (pairs,).

        It computes a logit for every word of the vocabulary, which is slow for a large vocabulary.
        """
        scores = linear(self.centre(centres), self.context.weight)
        return cross_entropy(scores, contexts, reduction="sum")

    def negative_sampling_loss(self, centres: Tensor, contexts: Tensor, noise: Tensor) -> Tensor:
        """The negative sampling loss, `-log sigmoid(u . v) - sum_k log sigmoid(-u_k . v)`.

        `centres` and `contexts` are ids (pairs,), and `noise` is (pairs, k). The model only has to
        distinguish the true context word from k random noise words.
        """
        v = self.centre(centres)
        true_scores = (self.context(contexts) * v).sum(-1)
        noise_scores = (self.context(noise) * v.unsqueeze(1)).sum(-1)
        return -logsigmoid(true_scores).sum() - logsigmoid(-noise_scores).sum()

    def run_loss(self, runs: Tensor, noise: Tensor, weights: Tensor) -> Tensor:
        """The negative sampling loss for all the word pairs in runs (short segments) of text.

        Each word of `runs` (n, length) is paired with every word of its run, and with the run's
        `noise` words (n, k). That takes one matrix product for each run. `weights`
        (n, length, length + k) gives the weight of each pair in the loss.
        """
        u = self.context(cat([runs, noise], dim=1))
        scores = self.centre(runs) @ u.transpose(1, 2)
        signs = ones(u.shape[1], dtype=u.dtype)
        signs[runs.shape[1] :] = -1
        return -(weights * logsigmoid(scores * signs)).sum()
