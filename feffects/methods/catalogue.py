"""The one-feature methods by name: each public function, and what prepares it from its options."""

from collections.abc import Callable
from typing import Any

from feffects.methods.ale import ale, ale_method
from feffects.methods.derpdp import derpdp, derpdp_method
from feffects.methods.pdp import pdp, pdp_method
from feffects.methods.rhale import rhale, rhale_method
from feffects.methods.run import Method
from feffects.methods.shapdp import shapdp, shapdp_method

METHODS: dict[str, tuple[Callable[..., Any], Callable[..., Method]]] = {
    "pdp": (pdp, pdp_method),
    "derpdp": (derpdp, derpdp_method),
    "ale": (ale, ale_method),
    "rhale": (rhale, rhale_method),
    "shapdp": (shapdp, shapdp_method),
}
