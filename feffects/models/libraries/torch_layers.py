"""Reading a torch Sequential of plain layers, as it acts in eval mode."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from feffects.models.layers.network import Affine, Network
from feffects.models.libraries import links
from feffects.models.replica import Unreadable

_ACTIVATIONS = {"ReLU": "relu", "Tanh": "tanh", "Sigmoid": "logistic"}
_IDLE = {"Dropout", "Identity", "Flatten"}
_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "ReLU": partial(np.maximum, 0),
    "Tanh": np.tanh,
    "Sigmoid": links.sigmoid,
    "Softmax": links.softmax,
}


def is_stack(module: Any) -> bool:
    return _kind(module) in ("Sequential", "Linear")


def read(model: Any, encode: Callable[[Any], np.ndarray]) -> Network:
    modules = [module for module in _leaves(model) if _kind(module) not in _IDLE]
    link = _LINKS[_kind(modules.pop())] if _kind(modules[-1]) in _LINKS else None
    return Network.of(map(_step, modules), encode, link)


def _kind(module: Any) -> str:
    """The name of torch's own class, since a subclass may do anything."""
    own = type(module)
    return own.__name__ if own.__module__.startswith("torch.nn.modules.") else "custom module"


def _leaves(module: Any) -> Iterator[Any]:
    if module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module):
        raise Unreadable(f"its {type(module).__name__} has a hook")
    if _kind(module) != "Sequential":
        yield module
        return
    for child in module:
        yield from _leaves(child)


def _step(module: Any) -> Affine | str:
    kind = _kind(module)
    if kind in _ACTIVATIONS:
        return _ACTIVATIONS[kind]
    if kind == "Linear":
        weights = _values(module.weight).T
        return Affine(weights, _values(module.bias, 0) + np.zeros(weights.shape[1]))
    if kind == "BatchNorm1d" and module.running_var is not None:
        scale = _values(module.weight, 1) / np.sqrt(_values(module.running_var) + module.eps)
        shift = _values(module.bias, 0) - scale * _values(module.running_mean)
        return Affine(scale, shift)
    raise Unreadable(f"{type(module).__name__} is not a layer that feffects reads")


def _values(tensor: Any, otherwise: float = np.nan) -> Any:
    if tensor is None:
        return otherwise
    if tensor.device.type != "cpu" or tensor.element_size() < 4:
        raise Unreadable("only float32 and float64 weights on the CPU are read")
    return tensor.detach().numpy()
