"""Lesson 6. A bag of words ignores word order, however many layers it has. An LSTM can use it."""

from tinygrad_nlp.recipes.classification import train

sentences = [
    "I hate this movie",
    "movie this hate I",
    "the plot was bad but the cast was good .",
    "the cast was good but the plot was bad .",
]

positive, by_kind = {}, {}
for model in ["cbow", "deep-cbow", "lstm"]:
    result = train("toy-reviews", model=model)
    predictions = result.classifier.predict(sentences)
    positive[model] = [each.probabilities["positive"] for each in predictions]
    by_kind[model] = result.test.accuracy_by_kind

    print(f"\n{model}, trained on synthetic reviews. P(positive):")
    for sentence, probability in zip(sentences, positive[model]):
        print(f"  {probability:.4f}  {sentence}")
    print("  accuracy:", ", ".join(f"{kind} {share:.0%}" for kind, share in by_kind[model].items()))

# A sum is the same in any order, and the later layers see only that sum.
# The LSTM's state depends on what it has read so far, so it can tell which clause came last.
