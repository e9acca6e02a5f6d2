"""Splitting a corpus into train, validation and test, and encoding each split as token ids."""

import hashlib
import json
import logging
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from tinygrad_nlp.data import Corpus
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.language.coding import Codec, PretrainedCodec, VocabularyCodec, tokenized
from tinygrad_nlp.recipes.language.language_model import Evaluation, LanguageModel
from tinygrad_nlp.recipes.language.settings import Settings
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.text import Documents, Vocabulary, get_tokenizer

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.05


@dataclass(frozen=True)
class Encoded:
    """A corpus as token ids. `ids` and `characters` have an entry for each split."""

    codec: Codec
    vocab_size: int
    ids: dict[str, Array]
    characters: dict[str, int]
    fingerprint: str

    def evaluate(self, model: LanguageModel, split: str, progress: bool = False) -> Evaluation:
        return model._evaluate(self.ids[split], self.characters[split], progress)


def split_texts(corpus: Corpus) -> dict[str, str]:
    """The text of each split.

    If the corpus has no validation split, one is taken from the end of the training text. A test
    split is then taken too, unless the corpus has one.
    """
    texts = {name: "".join(corpus.documents(name)) for name in corpus.splits}
    wanted = [] if "validation" in texts else ["test", "validation"]
    missing = [name for name in wanted if name not in texts]
    size = math.ceil(HELD_OUT_SHARE * len(texts["train"]))
    for name in missing:
        text = texts["train"]
        start = max(len(text) - size, 0)
        # Cut at a line end if there is one near, or else between words.
        ends = (re.compile(end).search(text, start, start + size // 2) for end in ("\n", r"\s"))
        cut = next((found.end() for found in ends if found), start)
        texts["train"], texts[name] = text[:cut], text[cut:]
    if missing:
        shares = " and ".join(f"{HELD_OUT_SHARE:.0%} for {name}" for name in reversed(missing))
        log.info(f"Held out the end of the training text: {shares}")
    return {name: texts[name] for name in ("train", "validation", "test") if name in texts}


def encode_with_new_vocabulary(corpus: Corpus, settings: Settings) -> Encoded:
    texts, tokenizer = split_texts(corpus), get_tokenizer(settings.tokenizer)
    if settings.tokenizer != "whitespace" and f" {Vocabulary.UNK} " in texts["train"]:
        log.warning(
            "The text has <unk> in it. If it is tokenized already, use --tokenizer whitespace."
        )
    stream, vocabulary = Documents.with_vocabulary(
        tokenized(tokenizer, texts["train"]), settings.min_freq
    )
    codec = VocabularyCodec(tokenizer, vocabulary)
    ids = {
        name: stream.ids if name == "train" else codec.encode(text) for name, text in texts.items()
    }
    if len(stream.ids) <= settings.order or not all(map(len, ids.values())) or len(vocabulary) < 3:
        raise InputError(
            f"{corpus.name}: too little text: {_sizes(ids)}. Add text, or lower --min-freq."
        )
    log.info(f"Corpus: {corpus.name}: {_sizes(ids)}, vocabulary size {len(vocabulary):,}")
    characters = {name: len(text) for name, text in texts.items()}
    return Encoded(codec, len(vocabulary), ids, characters, _fingerprint(texts.values()))


def encode_for_pretrained(corpus: Corpus, pretrained: LanguageModel) -> Encoded:
    texts, codec = split_texts(corpus), pretrained._codec
    assert isinstance(codec, PretrainedCodec)
    ids = {name: codec.encode(text) for name, text in texts.items()}
    if len(ids["train"]) < 2 or not all(map(len, ids.values())):
        raise InputError(f"{corpus.name}: too little text: {_sizes(ids)}. Add text.")
    log.info(f"Corpus: {corpus.name}: {_sizes(ids)}")
    characters = {name: len(text) for name, text in texts.items()}
    # The ids are hashed instead of the text, so that --resume also notices a changed tokenizer.
    fingerprint = _fingerprint(json.dumps(stream.tolist()) for stream in ids.values())
    return Encoded(codec, codec.vocab_size, ids, characters, fingerprint)


def _sizes(ids: dict[str, Array]) -> str:
    return ", ".join(f"{len(stream):,} {name}" for name, stream in ids.items()) + " tokens"


def _fingerprint(texts: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for text in texts:
        digest.update(hashlib.sha256(text.encode(errors="surrogatepass")).digest())
    return digest.hexdigest()
