"""Settings that check their own values. Each field is also an option of a command."""

import logging
import math
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Self, get_args

from tinygrad_nlp import optim
from tinygrad_nlp.errors import InputError

log = logging.getLogger(__name__)

OPTIMIZERS: dict[str, Any] = {
    name.lower(): getattr(optim, name)
    for name in ("SGD", "Adagrad", "RMSprop", "Adam", "AdamW", "NAdam", "NAdamW")
}

# A learning rate that suits one optimizer can be fifty times too high for another.
USUAL_RATES = dict.fromkeys(OPTIMIZERS, 2e-3) | {"sgd": 1.0, "adagrad": 0.03}


class Own(str):
    """A setting whose value is the user's own class or function, `make`. The string names it."""

    make: Callable[..., Any]

    def __new__(cls, make: Callable[..., Any]) -> Self:
        name = super().__new__(cls, f"own {getattr(make, '__name__', type(make).__name__)}")
        name.make = make
        return name

    def __reduce__(self) -> tuple[Any, ...]:
        return Own, (self.make,)


def setting(
    default: Any,
    help: str,
    *,
    low: float = 0,
    high: float = math.inf,
    choices: Collection[str] | None = None,
    own: bool = False,
) -> Any:
    limits = {"range": (low, high), "choices": choices, "own": own}
    return field(default=default, metadata={"help": help, **limits})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class BaseSettings:
    # The defaults that differ from the fields' own, by model. `--help` shows the keys as labels.
    MODEL_DEFAULTS: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    @classmethod
    def create(cls, **options: Any) -> Self:
        """Settings from `options`. Those left out get their defaults."""
        return cls._with_defaults(options, {})

    @classmethod
    def _with_defaults(cls, options: Mapping[str, Any], model_defaults: Mapping[str, Any]) -> Self:
        """Each value comes from `options`, or else `model_defaults`, or else the field itself."""
        known = {each.name: each.default for each in fields(cls)}
        if unknown := options.keys() - known.keys():
            raise InputError(f"unknown setting {min(unknown)!r}: choose from {', '.join(known)}")
        defaults = {**known, **model_defaults}
        if options.get("optimizer") in [*USUAL_RATES.keys() - {defaults.get("optimizer")}]:
            defaults["lr"] = USUAL_RATES[options["optimizer"]]
        elif callable(options.get("optimizer")):
            defaults["lr"] = USUAL_RATES["adam"]
        return cls(**{**defaults, **options})

    def _to_save(self) -> dict[str, Any]:
        if own := [value for value in vars(self).values() if isinstance(value, Own)]:
            raise InputError(
                f"a model file cannot hold your {own[0]}, which is code. "
                "Train without `out`, and save the network's state_dict()."
            )
        return asdict(self)

    def unused(self) -> set[str]:
        """The names of the settings that have no effect, given the other settings."""
        return set()

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is None and each.default is None:
                continue
            if each.metadata["own"] and (callable(value) or isinstance(value, Own)):
                object.__setattr__(self, each.name, Own(getattr(value, "make", value)))
                continue
            kind = plain_type(each.type)
            if expected := _fault(value, kind, each.metadata):
                raise InputError(f"{flag(each.name)} must be {expected}, got {value!r:.60}")
            object.__setattr__(self, each.name, os.fspath(value) if kind is str else kind(value))


def warn_of_unused(given: Iterable[str], *runs: BaseSettings) -> None:
    if unused := sorted(set(given).intersection(*(settings.unused() for settings in runs))):
        models = ", ".join(dict.fromkeys(vars(settings)["model"] for settings in runs))
        log.warning(f"This run ({models}) does not use {', '.join(map(flag, unused))}.")


def plain_type(annotation: Any) -> Any:
    """`str` for both `str` and `str | None`."""
    return (get_args(annotation) or [annotation])[0]


def _fault(value: Any, kind: type, limits: Mapping[str, Any]) -> str | None:
    """What the value should have been, if it is not that."""
    (low, high), choices = limits["range"], limits["choices"]
    if choices:
        return (
            None if isinstance(value, str) and value in choices else f"one of {', '.join(choices)}"
        )
    if kind is str:
        return None if isinstance(value, str | os.PathLike) else "text"
    if kind is bool:
        return None if isinstance(value, bool) else "true or false"
    is_number = isinstance(value, Integral if kind is int else Real)
    largest = 2**63 if kind is int else sys.float_info.max
    if is_number and value > largest:
        high = min(high, largest)
    if is_number and low <= value <= high:
        return None
    bounds = f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,.20g}"
    return f"a {'whole ' if kind is int else ''}number {bounds}"


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(BaseSettings):
    """What the training loop needs to know, whatever the task."""

    seed: int = setting(
        0, "The random seed for the initial weights, the batches and dropout.", high=2**63
    )
    epochs: int | None = setting(
        None,
        "The number of passes over the training data. By default, training ends when the "
        "validation score stops improving (early stopping).",
        low=1,
    )
    batch_size: int = setting(64, "The number of examples in each training step.", low=1)
    optimizer: str = setting(
        "adagrad",
        "The optimizer. Each has its own default learning rate.",
        choices=OPTIMIZERS,
        own=True,
    )
    lr: float = setting(
        0.02, "The learning rate. With --schedule or --warmup, this is its peak.", low=1e-12
    )
    momentum: float = setting(0.0, "The momentum of the optimizers sgd and rmsprop.", high=1)
    weight_decay: float = setting(0.0, "How strongly each step shrinks the weights towards zero.")
    schedule: str = setting(
        "constant",
        "How the learning rate decreases after the warm-up.",
        choices=("constant", "linear", "cosine"),
    )
    warmup: float = setting(
        0.0,
        "The fraction of all steps, at the start, in which the learning rate rises to --lr.",
        high=1,
    )
    clip: float = setting(
        0.0, "Gradient clipping: the largest allowed norm of the gradients. 0 turns it off."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.momentum and self.optimizer not in ("sgd", "rmsprop"):
            raise InputError(
                f"--momentum is for sgd and rmsprop, and the optimizer is {self.optimizer}. "
                "Leave out --momentum, or change --optimizer."
            )

    def _optimizer(self, parameters: Any) -> optim.Optimizer:
        if isinstance(self.optimizer, Own):  # it is given only the learning rate
            made: optim.Optimizer = self.optimizer.make(parameters, lr=self.lr)
        else:
            made = OPTIMIZERS[self.optimizer](parameters, **self._optimizer_options())
        return made

    def _optimizer_options(self) -> dict[str, float]:
        momentum = {"momentum": self.momentum} if self.momentum else {}
        return {"lr": self.lr, "weight_decay": self.weight_decay, **momentum}


def with_default(name: str, default: Any) -> Any:
    """One of TrainingSettings' fields, for a task that needs another default."""
    (original,) = (each for each in fields(TrainingSettings) if each.name == name)
    return field(default=default, metadata=original.metadata)


def check_memory(numbers: float, remedy: str) -> None:
    """Raise an error if so many float32 numbers cannot fit, before the system starts to swap."""
    if not hasattr(os, "sysconf"):  # Windows, which refuses the allocation itself
        return
    needed, memory = 4 * numbers, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > memory:
        raise InputError(
            f"this model needs about {needed / 2**30:,.0f} GB of memory, and the machine has "
            f"{memory / 2**30:,.0f} GB. {remedy}"
        )
