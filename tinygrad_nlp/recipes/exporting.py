"""Exporting a fine-tuned model as a folder that the transformers library can load."""

from typing import Any

from tinygrad_nlp import nn
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub import writing
from tinygrad_nlp.hub.files import CONFIG, names_repository
from tinygrad_nlp.hub.loading import ARCHITECTURES, NO_OUTPUT_LAYER
from tinygrad_nlp.models.pooled import PooledClassifier, Standardizer
from tinygrad_nlp.recipes.classification import Classifier
from tinygrad_nlp.recipes.classification.bodies import HubVocabulary
from tinygrad_nlp.recipes.language import LanguageModel
from tinygrad_nlp.recipes.language.coding import HubCodec, PretrainedCodec
from tinygrad_nlp.recipes.language.networks import check_restorable
from tinygrad_nlp.recipes.model_file import kind_of
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.files import PathLike

__all__ = ["export"]

Contents = tuple[dict[str, Array], dict[str, Any]]  # the weights, and the other files

FROM_SCRATCH = (
    "this model was trained from scratch, and transformers has no class for it. "
    "Only a model that began on the Hub can be exported."
)
README = """\
This model was exported by tinygrad_nlp. In the folder that holds it, transformers runs it so:

```python
import torch
from transformers import {auto_class}, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(".")
model = {auto_class}.from_pretrained(".")
{code}
```
"""
GENERATE = """\
prompt = tokenizer("Once upon a time", return_tensors="pt")
print(tokenizer.decode(model.generate(**prompt, max_new_tokens=20)[0]))"""
POOLINGS = {
    "mean": "(vectors * is_real[..., None]).sum(1) / is_real.sum(1, keepdim=True)",
    "first": "vectors[:, 0]",
    "last": "vectors[torch.arange(len(vectors)), is_real.sum(1) - 1]",
}


def export(model: Classifier | LanguageModel | PathLike, folder: PathLike) -> None:
    """Write a model into a new folder, in the layout that the transformers library loads.

    `model` is a `Classifier`, a `LanguageModel`, or the path of a model file. It must come from a
    pretrained model on the Hub: a model that was trained from scratch raises `InputError`. The
    folder's README.md has the code that runs the model in transformers.
    """
    writing.check_folder(folder)
    if not isinstance(model, Classifier | LanguageModel):
        if names_repository(model):
            raise InputError(f"{model}: this has the Hub's layout already. Name a model file.")
        model = (LanguageModel if kind_of(model) == "language model" else Classifier).load(model)
    contents = _classifier(model) if isinstance(model, Classifier) else _language_model(model)
    writing.write_folder(folder, *contents)


def _language_model(model: LanguageModel) -> Contents:
    codec, network = model._codec, model.model
    if not isinstance(codec, PretrainedCodec):
        raise InputError(FROM_SCRATCH)
    if not isinstance(codec, HubCodec):
        raise InputError(
            "this GPT-2 came without its tokenizer's files, so the folder would have none. "
            "Fine-tune it from a folder that has a tokenizer.json."
        )
    assert isinstance(network, nn.Module)
    check_restorable(codec.config, network.state_dict())
    task = "LMHeadModel" if codec.config["model_type"] == "gpt2" else "ForCausalLM"
    splits = bool(codec.tokenizer.chat.get("splits_markers"))
    files = {
        CONFIG: writing.stored_config(codec.config, task),
        "generation_config.json": {
            "bos_token_id": codec.start_id,
            "eos_token_id": list(codec.ends) or None,
        },
        "README.md": README.format(auto_class="AutoModelForCausalLM", code=GENERATE),
        **writing.tokenizer_files(codec.tokenizer, codec.config, split_special_tokens=splits),
    }
    return writing.stored_weights(network, codec.config), files


def _classifier(classifier: Classifier) -> Contents:
    vocabulary, model = classifier.vocabulary, classifier.model
    if not (isinstance(vocabulary, HubVocabulary) and isinstance(model, PooledClassifier)):
        raise InputError(FROM_SCRATCH)
    description = vocabulary.description
    config = {**description["config"], **NO_OUTPUT_LAYER}
    if description.get("has_its_own_head"):
        task, (head, code) = "ForSequenceClassification", _its_own_head(model.head, config)
    else:
        task, (head, code) = "ForTokenClassification", _our_head(model, config)
    config = writing.stored_config(config, task) | _labels(classifier)
    markers = vocabulary.tokenizer.before + vocabulary.tokenizer.after
    if classifier._reads_pairs:
        markers, _ = vocabulary.tokenizer.encode_pair("", "")
    cutting = {
        "model_max_length": min(classifier.settings.max_tokens + len(markers), vocabulary.context),
        "truncation_side": description.get("truncation_side", "right"),
        "padding_side": "right",
        "split_special_tokens": True,  # as in training, a [SEP] in a text is ordinary text
    }
    files = {
        CONFIG: config,
        "README.md": README.format(auto_class=f"AutoModel{task}", code=_usage(classifier, code)),
        **writing.tokenizer_files(vocabulary.tokenizer, config, **cutting),
    }
    return writing.stored_weights(model.body, config) | head, files


def _its_own_head(head: nn.Module, config: Any) -> tuple[dict[str, Array], list[str]]:
    """The weights of a head that came from the Hub, and the line that gives its scores."""
    stored = ARCHITECTURES[config["model_type"]].head
    names = [
        name.replace("pooler", "bert.pooler") for name in (stored.hidden, stored.output) if name
    ]
    layers = [module for module in head.modules() if isinstance(module, nn.Linear)]
    weights = {
        f"{name}.{part}": weight.array
        for name, layer in zip(names, layers, strict=True)
        for part, weight in layer.named_parameters()
    }
    return weights, ["scores = model(**batch).logits"]


def _our_head(model: Any, config: Any) -> tuple[dict[str, Array], list[str]]:
    """The same for a linear layer on pooled vectors.

    The sequence classifiers of transformers cannot use mean pooling. Its token classifiers have
    the same linear layer, so one of those holds the weights, and a few lines do the pooling.
    """
    first, output = model.head[0], model.head[-1]
    weight, bias = output.weight.array, output.bias.array
    name = "score" if config["model_type"] == "llama" else "classifier"
    code = [
        'is_real = batch["attention_mask"]',
        "vectors = model.base_model(**batch).last_hidden_state",
        f"pooled = {POOLINGS[model.pooling]}",
    ]
    if isinstance(first, Standardizer):  # apart from the scaling to length 1, it is linear too
        weight = weight / first.spread.array
        bias = bias - weight @ first.mean.array
        code.append("pooled = torch.nn.functional.normalize(pooled)")
    code.append(f"scores = model.{name}(pooled)")
    return {f"{name}.weight": weight, f"{name}.bias": bias}, code


def _labels(classifier: Classifier) -> dict[str, Any]:
    labels = classifier.labels
    is_multi = classifier.threshold is not None
    return {
        "id2label": dict(enumerate(labels)),
        "label2id": {label: id for id, label in enumerate(labels)},
        "problem_type": "multi_label_classification" if is_multi else None,
    }


def _usage(classifier: Classifier, scoring: list[str]) -> str:
    lines = ['texts = ["a warm and funny film", "dull"]  # with no spaces at their ends']
    texts = "texts"
    if classifier._reads_pairs or classifier._gives_a_score:
        lines.append('seconds = ["it is good", "it is good"]  # the second text of each pair')
        texts = "texts, seconds"
    lines.append(f'batch = tokenizer({texts}, padding=True, truncation=True, return_tensors="pt")')
    lines += scoring
    if classifier.threshold is None and not classifier._gives_a_score:
        lines.append("probabilities = scores.softmax(-1)")
    else:
        lines.append("probabilities = scores.sigmoid()")
    if classifier.threshold is not None:
        lines.append(f"is_given = probabilities >= {classifier.threshold}")
    return "\n".join([*lines, "print(model.config.id2label, probabilities)"])
