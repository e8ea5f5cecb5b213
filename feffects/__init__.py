"""Feature effects and their heterogeneity, as xarray Datasets."""

from feffects.methods.ale import ale
from feffects.methods.derpdp import derpdp
from feffects.methods.options import Options
from feffects.methods.pdp import pdp
from feffects.methods.rhale import rhale
from feffects.methods.shapdp import shapdp
from feffects.version import __version__

__all__ = ["Options", "__version__", "ale", "derpdp", "pdp", "rhale", "shapdp"]
