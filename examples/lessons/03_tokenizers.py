"""Lesson 3. Three kinds of tokens: words, characters and subwords.

Words give short sequences, but new text always has words that are not in the vocabulary.
Characters need only a tiny vocabulary, but give long sequences. Subwords are the usual compromise.
Their sequences are nearly as short as with words, and a fixed set of subwords can spell any text.
"""

import os
from pydoc_data.topics import topics  # Python's own manual: English text on every machine

from tinygrad_nlp.text import Vocabulary, get_tokenizer

paragraphs = [part for topic in sorted(topics) for part in topics[topic].split("\n\n")]
prose = (" ".join(part.lower().split()) for part in paragraphs if part[:1].isalpha())
paragraphs = list(dict.fromkeys(part for part in prose if part.endswith(".")))
seen, unseen = paragraphs[: len(paragraphs) // 2], paragraphs[len(paragraphs) // 2 :]

# tiktoken would download its vocabulary, so subwords are included only if you ask for them.
has_subwords = "TIKTOKEN_CACHE_DIR" in os.environ
names = ["word", "gpt2", "char"] if has_subwords else ["word", "char"]

kinds, length, unknown = {}, {}, {}
print("tokenizer  vocabulary  tokens per paragraph  unknown in new text")
for name in names:
    tokenizer = get_tokenizer(name)
    vocabulary = Vocabulary.build(map(tokenizer.tokenize, seen))
    ids = [id for text in unseen for id in vocabulary.encode(tokenizer.tokenize(text))]
    kinds[name], length[name] = len(vocabulary), len(ids) / len(unseen)
    unknown[name] = ids.count(vocabulary.unk_id) / len(ids)
    print(f"{name:<9}  {kinds[name]:>10,}  {length[name]:>20.1f}  {unknown[name]:>19.2%}")

print()
for name in names:
    print(f"{name:<5}", get_tokenizer(name).tokenize("Unrewatchable!"))
if has_subwords:
    print("A new word becomes <unk>. A new subword is still one of GPT-2's 50,257 tokens.")
else:
    print("To see subwords too, set TIKTOKEN_CACHE_DIR to a folder for tiktoken's files.")
