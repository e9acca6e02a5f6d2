"""The models and optimizers that own the weights of a run, and the names of those weights."""

from collections.abc import Iterable

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.explain.watching import places
from tinygrad_nlp.nn import Module
from tinygrad_nlp.optim import Optimizer
from tinygrad_nlp.support.printing import first_few


class Owners:
    def __init__(self) -> None:
        self.models: list[Module] = []
        self.optimizers: list[Optimizer] = []
        self.paths: dict[Tensor, str] = {}  # of the models' parameters
        self.full_paths: dict[Tensor, str] = {}  # which start with the model's own name
        self.calls_step = False  # whether the function that calls backward() mentions `step`
        self._variables: dict[int, str] = {}
        self._first_steps: dict[Tensor, int] = {}  # not 0 in a run that resumes from a checkpoint

    def find(self, weights: list[Tensor]) -> None:
        if not self.paths.keys() >= set(weights):
            self.models = places.models_of(weights)
            self._variables = places.variables_of([*self.models, *weights]) | self._variables
            self._name_parameters()
        self.optimizers = places.optimizers_of(weights) or self.optimizers
        self.calls_step |= "step" in next(places.users_frames()).f_code.co_names
        for weight in weights:
            self._first_steps.setdefault(weight, self._steps(weight))

    def _name_parameters(self) -> None:
        """With several models, such as an encoder and a decoder, a path starts with its model."""
        prefixes: set[str] = set()
        for number, model in enumerate(self.models, 1):
            prefix = self._variables.get(id(model), type(model).__name__)
            if prefix in prefixes:
                prefix = f"{prefix}#{number}"
            prefixes.add(prefix)
            for path, parameter in model.named_parameters():
                self.full_paths[parameter] = full_path = f"{prefix}.{path}"
                self.paths[parameter] = full_path if len(self.models) > 1 else path

    def name(self, weight: Tensor) -> str:
        variable = self._variables.get(id(weight), f"a tensor of shape {weight.shape}")
        return self.paths.get(weight, variable)

    def listed(self, weights: Iterable[Tensor]) -> str:
        return first_few(sorted({self.name(weight) for weight in weights}))

    def rate(self) -> float:
        groups = (group for optimizer in self.optimizers for group in optimizer.param_groups)
        return max((float(group.get("lr", 0)) for group in groups), default=0.0)

    def held(self) -> set[Tensor]:
        return {weight for optimizer in self.optimizers for weight in optimizer._parameters()}

    def never_stepped(self) -> set[Tensor]:
        """Weights whose optimizer has made no step. A learning rate of 0 freezes on purpose."""
        return {
            weight
            for optimizer in self.optimizers
            for group in optimizer.param_groups
            for weight in group["params"]
            if group.get("lr") != 0 and self._steps(weight) == self._first_steps.get(weight)
        }

    def _steps(self, weight: Tensor) -> int:
        return sum(int(one.state.get(weight, {}).get("step", 0)) for one in self.optimizers)
