"""Work on pretrained models, which `hub` loads for our engine and transformers for PyTorch.

Each function takes the engine as `torch`, and returns a function that times the work and gives a
result by which the two sides can be compared. Loading and tokenizing are not timed.
"""

import json
import statistics
import time
from pathlib import Path

import numpy as np

from tinygrad_nlp import hub

PROMPT, NEW_TOKENS, BATCH = [464, 3616, 286, 1204, 318], 64, 32


def load(torch, source: str, kind: str):
    if torch.__name__ != "torch":
        return hub.load_model(source)
    import transformers

    return getattr(transformers, kind).from_pretrained(source, dtype=torch.float32).eval()


def mean_vectors(torch, model, ids, is_real):
    vectors = model(ids, is_real)
    vectors = vectors.last_hidden_state if torch.__name__ == "torch" else vectors
    return (vectors * is_real[..., None]).sum(1) / is_real.sum(1, keepdim=True)


def review_batches(torch, source: str, reviews: str, count: int) -> list[tuple]:
    """Ids, mask and labels, with texts of like length together."""
    lines = Path(reviews, "train.jsonl").read_text("utf-8").strip().split("\n")
    rows = [
        json.loads(lines[at]) for at in np.random.default_rng(0).permutation(len(lines))[:count]
    ]
    tokenizer, labels = hub.load_tokenizer(source).backend, sorted({row["label"] for row in rows})
    rows.sort(key=lambda row: len(tokenizer.encode(row["text"])))
    tokenizer.enable_padding()
    batches = []
    for batch in (rows[at : at + BATCH] for at in range(0, count, BATCH)):
        texts = tokenizer.encode_batch([row["text"] for row in batch])
        targets = [labels.index(row["label"]) for row in batch]
        parts = [text.ids for text in texts], [text.attention_mask for text in texts], targets
        batches.append(tuple(map(torch.tensor, parts)))
    return batches


def encode(torch, source: str, reviews: str):
    """The result is the mean length of a sentence's vector."""
    model, batches = load(torch, source, "AutoModel"), review_batches(torch, source, reviews, 1000)

    @torch.inference_mode()
    def measure() -> dict:
        start = time.perf_counter()
        vectors = torch.cat([mean_vectors(torch, model, *batch[:2]) for batch in batches])
        return {"seconds": time.perf_counter() - start, "result": vectors.norm(dim=1).mean().item()}

    return measure


def fine_tune(torch, source: str, reviews: str):
    """With dropout, and dense AdamW on every weight. The result is the mean loss."""
    batches = review_batches(torch, source, reviews, 16 * BATCH)

    def measure() -> dict:
        model, losses = load(torch, source, "AutoModel").train(), []
        head = torch.zeros(next(model.parameters()).shape[1], 2, requires_grad=True)
        optimizer = torch.optim.AdamW([*model.parameters(), head], 5e-5, fused=True)
        start = time.perf_counter()
        for ids, is_real, targets in batches:
            scores = mean_vectors(torch, model, ids, is_real) @ head
            (loss := torch.nn.functional.cross_entropy(scores, targets)).backward()
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.item())
        seconds = (time.perf_counter() - start) / len(batches)
        return {"seconds": seconds, "result": statistics.mean(losses)}

    return measure


def generate(torch, source: str):
    """Greedy, with a key-value cache. The result is the sum of the ids that were chosen."""
    model = load(torch, source, "AutoModelForCausalLM")

    def next_scores(ids: list[int], cache):
        if torch.__name__ != "torch":
            return model(torch.tensor([ids]), cache)
        output = model(torch.tensor([ids]), past_key_values=cache, use_cache=True)
        return output.logits, output.past_key_values

    @torch.inference_mode()
    def measure() -> dict:
        scores, cache = next_scores(PROMPT, None)
        start, chosen = time.perf_counter(), []
        for _ in range(NEW_TOKENS):
            chosen.append(scores[0, -1].argmax().item())
            scores, cache = next_scores(chosen[-1:], cache)
        return {"seconds": (time.perf_counter() - start) / NEW_TOKENS, "result": sum(chosen)}

    return measure
