"""Feature effects and their heterogeneity, as xarray Datasets."""

from feffects import accessor as accessor
from feffects.methods.ale import ale
from feffects.methods.ale2d import ale2d
from feffects.methods.derpdp import derpdp
from feffects.methods.interactions import interactions
from feffects.methods.options import Options
from feffects.methods.pdp import pdp
from feffects.methods.pdp2d import pdp2d
from feffects.methods.regions import regions
from feffects.methods.rhale import rhale
from feffects.methods.shapdp import shapdp
from feffects.reporting.page import report
from feffects.results.compare import compare
from feffects.version import __version__

__all__ = [
    "Options",
    "__version__",
    "ale",
    "ale2d",
    "compare",
    "derpdp",
    "interactions",
    "pdp",
    "pdp2d",
    "regions",
    "report",
    "rhale",
    "shapdp",
]
