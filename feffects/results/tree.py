"""Results for several features as a DataTree, under names that any file format takes."""

import json
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import xarray as xr

from feffects.checks import listed, suggestion
from feffects.results.labels import storable_name
from feffects.version import FORMAT_VERSION, __version__

# What would nest in a path, or be refused or changed by netCDF or zarr.
_UNSAFE = re.compile(r"^\W|^__|^_nc4|[/\\%\x00-\x1f\x7f]|[\s.]$")


def as_tree(results: Iterable[xr.Dataset], skipped: Mapping[Hashable, str]) -> xr.DataTree:
    """The root holds no variable, since its children would inherit any coordinate."""
    nodes: dict[str, xr.DataTree] = {}
    for result in results:
        name = unicodedata.normalize("NFC", str(feature_of(result)))  # As netCDF's C library does.
        name = _UNSAFE.sub(lambda found: f"_{ord(found[0][0]):02x}_", name)
        while not name or name in nodes:
            name += "_"
        nodes[name] = xr.DataTree(result)
    attrs = {
        "order": json.dumps(list(nodes), ensure_ascii=False),
        "skipped": json.dumps({str(k): why for k, why in skipped.items()}, ensure_ascii=False),
        "feffects_version": __version__,
        "format_version": FORMAT_VERSION,
    }
    tree = xr.DataTree()
    tree.attrs, tree.children = attrs, nodes  # The constructor would copy every node again.
    return tree


def feature_of(result: xr.Dataset | xr.DataTree) -> Any:
    if "feature" not in result.variables or result.variables["feature"].ndim:
        raise ValueError(
            "This DataTree has a node that is not the effect of one feature. "
            "Use .fe on what fe.pdp, fe.ale and the like return."
        )
    return result.variables["feature"].values.item()


def features_of(tree: xr.DataTree) -> dict[Hashable, xr.Dataset]:
    """Each feature's Dataset under its true name, in the order of the call."""
    rank = {name: k for k, name in enumerate(json.loads(tree.attrs.get("order", "[]")))}
    names = sorted(tree.children, key=lambda name: rank.get(name, len(rank)))
    return {feature_of(tree.children[name]): tree.children[name].to_dataset() for name in names}


def skipped_in(tree: xr.Dataset | xr.DataTree) -> dict[Hashable, str]:
    return json.loads(tree.attrs.get("skipped", "{}"))


def pick(tree: xr.DataTree, name: Hashable) -> xr.Dataset:
    nodes = {feature_of(node): node for node in tree.children.values()}
    if storable_name(name) in nodes:
        return nodes[storable_name(name)].to_dataset()
    for feature, node in nodes.items():  # A summary spells numbers among text as text.
        if str(feature) == name:
            return node.to_dataset()
    if why := skipped_in(tree).get(str(name)):
        raise KeyError(f"{name!r} was skipped: {why}")
    raise KeyError(f"{name!r} is not among {listed(nodes)}.{suggestion(name, nodes)}")


def select(result: xr.Dataset | xr.DataTree, names: Any) -> xr.Dataset | xr.DataTree:
    """A tuple is one name, as a column's label can be."""
    if isinstance(result, xr.Dataset):
        raise TypeError(
            f".fe[{names!r}] picks features from a DataTree, but this is a single result. "
            "For one of its variables, leave out .fe, as in ds['mean']."
        )
    if isinstance(names, xr.DataArray):
        names = names.values.tolist()
    if isinstance(names, Hashable):
        return pick(result, names)
    return as_tree((pick(result, name) for name in dict.fromkeys(names)), {})
