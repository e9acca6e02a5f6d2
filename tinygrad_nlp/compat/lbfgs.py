"""`torch.optim.LBFGS`, for scripts that fit a small model to all of their data at once."""

from collections.abc import Callable

from tinygrad_nlp.api.creation import zeros_like
from tinygrad_nlp.api.functions import cat
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import enable_grad, no_grad
from tinygrad_nlp.optim.blocks import State
from tinygrad_nlp.optim.optimizer import Optimizer, Params

__all__ = ["LBFGS"]


class LBFGS(Optimizer):
    """L-BFGS: like Newton's method, but it estimates the curvature from the recent updates.

    It remembers the last `history_size` updates. One `step(closure)` makes up to `max_iter`
    updates. There is no line search.
    """

    _own_setting = "history_size"

    def __init__(
        self,
        params: Params,
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        settings = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        super().__init__(params, settings)
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS takes one group of parameters")

    @no_grad()
    def step(self, closure: Callable[[], Tensor]) -> Tensor:  # type: ignore[override]
        """Make up to `max_iter` updates, and return the loss from before them.

        `closure` must clear the gradients, compute the loss, call `backward()` and return the loss.
        """
        (group,) = self.param_groups
        if group["line_search_fn"] is not None:
            raise NotImplementedError("a line search is not supported by tinygrad_nlp's LBFGS")
        # The state is that of all parameters together. It has PyTorch's names, so it can be shared.
        state = self.state[group["params"][0]]
        tolerance = group["tolerance_change"]
        first_loss, grad = self._evaluate(closure, state)
        loss = float(first_loss)
        for moves in range(1, group["max_iter"] + 1):
            if grad.abs().max() <= group["tolerance_grad"]:
                break
            _plan_move(state, grad, group["lr"], group["history_size"])
            state["prev_loss"] = loss
            if grad.dot(state["d"]) > -tolerance:  # it does not lead downhill
                break
            move = state["t"] * state["d"]
            for parameter, part in zip(group["params"], move.split(self._sizes())):
                parameter.add_(part.view_as(parameter))
            if moves == group["max_iter"]:
                break
            new_loss, grad = self._evaluate(closure, state)
            loss = float(new_loss)
            has_settled = (
                move.abs().max() <= tolerance or abs(loss - state["prev_loss"]) < tolerance
            )
            if has_settled or moves + 1 >= group["max_eval"]:
                break
        return first_loss

    def _sizes(self) -> list[int]:
        return [parameter.numel() for parameter in self._parameters()]

    def _evaluate(self, closure: Callable[[], Tensor], state: State) -> tuple[Tensor, Tensor]:
        """The loss, and all gradients as one vector."""
        with enable_grad():
            loss = closure()
        state["func_evals"] = state.get("func_evals", 0) + 1
        grads = [zeros_like(p) if p.grad is None else p.grad.to_dense() for p in self._parameters()]
        return loss, cat([grad.flatten() for grad in grads])


def _plan_move(state: State, grad: Tensor, lr: float, history_size: int) -> None:
    """Choose the direction `d` and the step size `t`."""
    state["n_iter"] = state.get("n_iter", 0) + 1
    if state["n_iter"] == 1:
        state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
        lr *= min(1.0, 1 / grad.abs().sum().item())  # no curvature is known yet: a small step
    else:
        _remember(state, state["t"] * state["d"], grad - state["prev_flat_grad"], history_size)
    state.update(d=_inverse_hessian_times(-grad, state), t=lr, prev_flat_grad=grad)


def _remember(state: State, move: Tensor, grad_change: Tensor, history_size: int) -> None:
    curvature = grad_change.dot(move)
    if curvature > 1e-10:
        for name, value in ("old_stps", move), ("old_dirs", grad_change), ("ro", 1 / curvature):
            state[name] = [*state[name], value][-history_size:]
        state["H_diag"] = curvature / grad_change.dot(grad_change)


def _inverse_hessian_times(vector: Tensor, state: State) -> Tensor:
    """The two-loop recursion: back through the history, and then forward again."""
    history: list[tuple[Tensor, Tensor, Tensor]]
    history = list(zip(state["old_stps"], state["old_dirs"], state["ro"]))
    shares: list[Tensor] = []
    for move, grad_change, scale in reversed(history):
        shares.append(scale * move.dot(vector))
        vector = vector - shares[-1] * grad_change
    vector = vector.mul(state["H_diag"])
    for move, grad_change, scale in history:
        vector = vector + (shares.pop() - scale * grad_change.dot(vector)) * move
    return vector
