"""Reading the pooling and lower-casing settings of a sentence-transformers model."""

import json
import logging
from pathlib import PurePosixPath

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.values import FLAG, check_values

log = logging.getLogger(__name__)

# The names of older files, and of newer ones.
POOLINGS = {"mean_tokens": "mean", "cls_token": "first", "lasttoken": "last"}
POOLINGS |= {"mean": "mean", "cls": "first"}


def read_pooling(repository: Repository) -> str:
    """The pooling mode: "mean", "first" or "last". The default is "mean"."""
    with repository.reading("modules.json"):
        modules = json.loads(repository.text("modules.json") or "[]")
        folders = {m["type"].rpartition(".")[2]: PurePosixPath(m["path"]).name for m in modules}
    if unused := sorted(folders.keys() - {"Transformer", "Pooling", "Normalize"}):
        log.warning(
            f"{repository.name}: the module {unused[0]!r:.60} in its modules.json is not "
            "supported, and is left out."
        )
    name = f"{folders.get('Pooling', '1_Pooling')}/config.json"
    if "Pooling" in folders:
        repository.check_absent(name)
    settings = repository.json(name) if repository.find(name) else {}
    flags = [key for key in settings if key.startswith("pooling_mode_")]
    check_values(settings, dict.fromkeys(flags, FLAG), f"{repository.name}, {name}")
    chosen = [flag.removeprefix("pooling_mode_") for flag in flags if settings[flag]]
    modes = settings.get("pooling_mode") or chosen or "mean"
    mode = " and ".join(map(str, modes)) if isinstance(modes, list) else str(modes)
    if mode not in POOLINGS:
        raise InputError(
            f"{repository.name}: the pooling_mode in {name} is {mode!r:.60}, which is not "
            "supported. It may be the mean, the first token or the last token."
        )
    return POOLINGS[mode]


def wants_lower_case(repository: Repository) -> bool:
    """Whether sentence-transformers converts a text to lower case before tokenizing it."""
    name = "sentence_bert_config.json"
    settings = repository.json(name, {"do_lower_case": FLAG}) if repository.find(name) else {}
    return bool(settings.get("do_lower_case"))
