"""torch modules that map a (row, column) tensor to a tensor."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from threading import Lock
from typing import Any

import numpy as np

from feffects.models.layers.network import READING_COST, WALKING_COST, Network
from feffects.models.libraries import tables, torch_layers
from feffects.models.libraries.base import Adapter, Predictor, unfitted

# Calls in progress for each submodule that is to go back to training mode, by its id.
_borrowed: Counter[int] = Counter()
_lock = Lock()


def adapt(model: Any) -> Adapter:
    import torch

    if not isinstance(model, torch.nn.Module):
        return Adapter(model)
    if any(map(torch.nn.parameter.is_lazy, model.parameters())):
        raise unfitted(model, "Its lazy layers have no weights yet: train it first.")
    return Module(model)


class Module(Adapter):
    engine = "layers"

    def response(self) -> Predictor:
        return Predictor(self._predict, jacobian=self._jacobian)

    def walking_cost(self) -> float:
        return WALKING_COST

    def reading_cost(self) -> float | None:
        return READING_COST if torch_layers.is_stack(self.model) else None

    def network(self, names: Sequence[Hashable], link: bool) -> Network:
        return torch_layers.read(self.model, self._matrix)

    def _matrix(self, table: Any) -> np.ndarray:
        return self._tensor(table).numpy()

    def _predict(self, table: Any) -> np.ndarray:
        import torch

        with _evaluating(self.model), torch.no_grad():
            return _to_numpy(self._forward(self._tensor(table)))

    def _jacobian(self, table: Any) -> np.ndarray:
        import torch

        with _evaluating(self.model), torch.inference_mode(False), torch.enable_grad():
            rows = self._tensor(table).requires_grad_()
            # A copy, since autograd forbids a first layer to change a leaf in place.
            outputs = self._forward(rows.clone()).reshape(len(rows), -1)
            if not outputs.requires_grad:
                raise ValueError(
                    "model's output is detached from its input, so autograd cannot differentiate "
                    "it. Pass derivative='central'."
                )
            # Rows are independent in eval mode, so a sum's gradient holds each row's own.
            slopes = [
                torch.autograd.grad(total, rows, retain_graph=True, materialize_grads=True)[0]
                for total in outputs.sum(dim=0)
            ]
        return _to_numpy(torch.stack(slopes, dim=-1))

    def _tensor(self, table: Any) -> Any:
        import torch

        weights = chain(self.model.parameters(), self.model.buffers())
        like = next((tensor for tensor in weights if tensor.is_floating_point()), torch.empty(0))
        numeric = (
            isinstance(table, np.ndarray) and table.dtype.kind == "f" and table.flags.writeable
        )
        rows = torch.from_numpy(table if numeric else tables.stack(tables.columns(table)))
        return rows.to(like.device, like.dtype, copy=True).contiguous()

    def _forward(self, rows: Any) -> Any:
        import torch

        output = self.model(rows)
        if not isinstance(output, torch.Tensor):
            raise TypeError(
                f"model returned a {type(output).__name__}, not a tensor. Wrap it in a module "
                "that returns the one tensor to explain."
            )
        return output


def _to_numpy(tensor: Any) -> np.ndarray:
    tensor = tensor.detach().cpu()
    return (tensor if tensor.element_size() >= 4 else tensor.float()).numpy()  # NumPy has no bfloat


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    """Eval mode, until the last of any overlapping calls is done."""
    with _lock:
        modules = [
            module for module in model.modules() if module.training or id(module) in _borrowed
        ]
        for module in modules:
            _borrowed[id(module)] += 1
            module.training = False
    try:
        yield
    finally:
        with _lock:
            for module in modules:
                _borrowed[id(module)] -= 1
                if not _borrowed[id(module)]:
                    del _borrowed[id(module)]
                    module.training = True
