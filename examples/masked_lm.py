"""Masked language modelling: predict a hidden word with BERT, and pretrain a tiny BERT that way.

python examples/masked_lm.py [--model google-bert/bert-base-uncased] [--text "A [MASK] barks."]
                             [--corpus FILE] [--steps N]

A masked language model predicts a hidden token (a blank) from the tokens on both sides of it. Any
text can be turned into such questions, so the model learns without labels. With no options, this
runs offline: it skips the real BERT, and trains the tiny one on synthetic reviews.
"""

import argparse
import random
import sys

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import hub, nn
from tinygrad_nlp.data import load_corpus, toy_reviews
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import Bert
from tinygrad_nlp.text import Vocabulary, WordTokenizer

parser = argparse.ArgumentParser(description="Fill a blank with BERT, and pretrain a tiny one.")
parser.add_argument("--model", help="the Hub id or folder of a BERT, a DistilBERT or a RoBERTa")
parser.add_argument("--text", default="The plot was [MASK] but the cast was good.")
parser.add_argument("--corpus", help="a sentence on each line. By default, synthetic reviews")
parser.add_argument("--steps", type=int, default=400, help="0 skips the pretraining")
parser.add_argument("--dim", type=int, default=64)
parser.add_argument("--lr", type=float, default=3e-3)
parser.add_argument("--split", default="test", choices=["validation", "test"])
args = parser.parse_args()
torch.manual_seed(0)
MASK, LONGEST, BATCH = "[MASK]", 32, 32
if args.text.count(MASK) != 1:
    sys.exit(f"Error: --text needs exactly one {MASK}")


# 1. THE HEAD. BERT gives a vector for each token. A small head turns that vector into logits. It
# transforms the vector, and takes its dot product with each token's embedding. So the embedding
# matrix is also the output layer. This is called weight tying.
class MaskedLM(nn.Module):
    def __init__(self, bert: Bert) -> None:
        super().__init__()
        vocab_size, dim = bert.tokens.weight.shape
        self.bert = bert
        self.transform = nn.Linear(dim, dim)
        self.norm = nn.LayerNorm(dim, bert.first_norm.eps)
        self.bias = nn.Parameter(torch.zeros(vocab_size))

    def forward(self, ids, is_blank, is_real=None):
        """Logits (blanks, vocabulary). The vocabulary is large, so other positions are skipped."""
        vectors = self.transform(self.bert(ids, is_real)[is_blank])
        vectors = self.norm(self.bert.blocks[0].activation(vectors))
        return F.linear(vectors, self.bert.tokens.weight, self.bias)


@torch.no_grad()
def fill_blank(model: MaskedLM, ids: list[int], mask_id: int, decode) -> dict[str, float]:
    """Print the five most likely tokens for the blank, and return their probabilities."""
    batch = torch.tensor([ids])
    probabilities, best = model.eval()(batch, batch == mask_id)[0].softmax(-1).topk(5)
    guesses = dict(zip(map(decode, best.tolist()), probabilities.tolist()))
    print("  " + ", ".join(f"{token!r} {share:.1%}" for token, share in guesses.items()))
    return guesses


# 2. A REAL BERT. `hub.load_model` loads the encoder without the head. The head is in the same file,
# but each model family has its own names for those weights, and its own mask token.
FAMILIES = [  # the bias, the transform, the norm, the output layer, and the mask token
    ("cls.predictions.bias", "cls.predictions.transform.dense",
     "cls.predictions.transform.LayerNorm", "cls.predictions.decoder", "[MASK]"),  # BERT
    ("vocab_projector.bias", "vocab_transform",
     "vocab_layer_norm", "vocab_projector", "[MASK]"),  # DistilBERT
    ("lm_head.bias", "lm_head.dense", "lm_head.layer_norm", "lm_head.decoder", "<mask>"),  # RoBERTa
]  # fmt: skip


def stores(source: str, name: str) -> bool:
    try:
        hub.load_weight(source, name)
    except InputError:
        return False
    return True


def load_pretrained(source: str) -> tuple[MaskedLM, str]:
    bert = hub.load_model(source)
    family = next((names for names in FAMILIES if stores(source, names[0])), None)
    if not isinstance(bert, Bert) or not family:
        raise InputError(f"{source} has no masked LM head. Try google-bert/bert-base-uncased.")
    bias, transform, norm, output, marker = family
    table = f"{output}.weight"  # most files leave it out, since it equals the embeddings
    if stores(source, table) and not torch.equal(
        hub.load_weight(source, table), bert.tokens.weight
    ):
        raise InputError(
            f"{source} does not tie its output layer to its embeddings, as this needs."
        )
    model = MaskedLM(bert)
    model.transform = hub.load_linear(source, transform)
    model.norm.weight = nn.Parameter(hub.load_weight(source, f"{norm}.weight"))
    model.norm.bias = nn.Parameter(hub.load_weight(source, f"{norm}.bias"))
    model.bias = nn.Parameter(hub.load_weight(source, bias))
    return model, marker


def ask_pretrained(source: str, text: str) -> dict[str, float]:
    model, marker = load_pretrained(source)
    tokenizer = hub.load_tokenizer(source)
    # Without markers=True, "[MASK]" would be split as plain text: a bracket, a word, a bracket.
    ids = tokenizer.encode(text.replace(MASK, marker), markers=True)
    ids = tokenizer.before + ids + tokenizer.after
    if len(ids) > model.bert.context:
        raise InputError(f"--text has {len(ids)} tokens, but the limit is {model.bert.context}.")
    print(f"{source} fills {text!r}")
    mask_id = tokenizer.backend.token_to_id(marker)
    return fill_blank(model, ids, mask_id, lambda id: tokenizer.decode([id]))


try:
    real_guesses = ask_pretrained(args.model, args.text) if args.model else None
    lines = list(load_corpus(args.corpus).documents()) if args.corpus else toy_reviews().train.texts
except InputError as error:
    sys.exit(f"Error: {error}")


# 3. OUR OWN TEXT. How did BERT learn that? We pretrain a tiny one, with whole words as tokens.
# A tenth of the sentences is held out. We remove duplicates, so the model never trains on those.
words_of = WordTokenizer().tokenize
sentences = list(dict.fromkeys(tuple(words_of(line)[:LONGEST]) for line in lines if line.strip()))
random.Random(0).shuffle(sentences)
held = len(sentences) // 20
train = sentences[2 * held :]
held_out = sentences[:held] if args.split == "validation" else sentences[held : 2 * held]
vocabulary = Vocabulary([MASK, *Vocabulary.build(train, min_freq=3).tokens])
PAD_ID, MASK_ID, FIRST_WORD = 0, 2, 3  # 1 stands for every unknown word
if held < 10 or len(vocabulary) < 10:
    sys.exit("Error: the corpus needs at least 200 different lines, with words that repeat")


def padded(batch: list[tuple[str, ...]]) -> torch.Tensor:
    rows = [torch.tensor(vocabulary.encode(words)) for words in batch]
    return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=PAD_ID)


# 4. THE OBJECTIVE. We choose 15% of the words, and the model must predict them. But the texts of
# later tasks have no [MASK], so the model must also give good vectors for ordinary words. Therefore
# 80% of the chosen words become [MASK], 10% become a random word, and 10% stay unchanged. Now any
# word may be wrong, and the model needs a good vector for every word.
def corrupt(ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The model's input, and a mask of the positions that it must predict."""
    is_chosen = (torch.rand(ids.shape) < 0.15) & (ids >= FIRST_WORD)
    dice = torch.rand(ids.shape)
    random_words = torch.randint(FIRST_WORD, len(vocabulary), ids.shape)
    changed = torch.where(dice < 0.8, MASK_ID, torch.where(dice < 0.9, random_words, ids))
    return torch.where(is_chosen, changed, ids), is_chosen


def pretrain(model: MaskedLM) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), args.lr)
    # The learning rate rises for a tenth of the steps, which is called warmup, and then falls to 0.
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(10 * (step + 1) / args.steps, 1 - step / args.steps)
    )
    rng = random.Random(0)
    for step in range(1, args.steps + 1):
        ids = padded(rng.sample(train, BATCH))
        corrupted, is_chosen = corrupt(ids)  # new blanks each time that a sentence is used
        loss = F.cross_entropy(model(corrupted, is_chosen, ids != PAD_ID), ids[is_chosen])
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % max(args.steps // 5, 1) == 0:
            print(f"step {step}: training loss {loss.item():.2f}", flush=True)


# 5. DID IT LEARN FROM THE CONTEXT? Common words are easy to guess without any context. So we
# compare the model with a baseline that knows only each word's frequency. We evaluate only at
# [MASK], because an unchanged word is too easy.
@torch.no_grad()
def evaluate(model: MaskedLM) -> None:
    torch.manual_seed(1)  # the same blanks, however long the training was
    scores, truths = [], []
    for start in range(0, len(held_out), BATCH):
        ids = padded(held_out[start : start + BATCH])
        corrupted, _ = corrupt(ids)
        scores.append(model.eval()(corrupted, corrupted == MASK_ID, ids != PAD_ID))
        truths.append(ids[corrupted == MASK_ID])
    scores, truth = torch.cat(scores), torch.cat(truths)
    counts = torch.bincount(padded(train).flatten(), minlength=len(vocabulary)).float()
    counts[:FIRST_WORD] = 0  # these are never the answer
    print(f"On {len(truth):,} blanks in {len(held_out):,} {args.split} sentences")
    for name, each in ("word frequency", counts.log().expand_as(scores)), ("tiny BERT", scores):
        accuracy = (each.argmax(1) == truth).float().mean().item()
        print(f"  {name}: loss {F.cross_entropy(each, truth).item():.2f}, accuracy {accuracy:.1%}")


if args.steps > 0:
    body = Bert(len(vocabulary), args.dim, context=LONGEST, dropout=0, attention_dropout=0)
    tiny = MaskedLM(body)
    pretrain(tiny)
    evaluate(tiny)
    left, right = map(words_of, args.text.split(MASK))
    words = [*left[1 - LONGEST :], MASK, *right][:LONGEST]
    print(f"The tiny BERT fills {' '.join(words)!r}")
    fill_blank(tiny, vocabulary.encode(words), MASK_ID, vocabulary.tokens.__getitem__)
