"""`.fe` on Datasets, DataTrees and their nodes. It only forwards."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
import xarray as xr

from feffects.results import frames, summary, tree
from feffects.results.reading import Result, effects_in, unwrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from feffects.plotting.canvas import Target


@xr.register_dataset_accessor("fe")
@xr.register_datatree_accessor("fe")
class Accessor:
    """Plots and tables of a result, as ``result.fe``.

    It reads the result alone, so it also works after ``.sel`` and after reloading.

    Examples
    --------
    >>> import pandas as pd, feffects as fe
    >>> X = pd.DataFrame({"rooms": [1, 2, 2, 3], "km/h": [30, 50, 30, 50]})
    >>> effects = fe.pdp(lambda X: 10 * X["rooms"] + X["km/h"], X)
    >>> effects.fe["km/h"]["mean"].values
    array([50., 70.])
    >>> effects.fe[["rooms"]].fe.features
    ['rooms']
    """

    def __init__(self, result: Result) -> None:
        self._result = result

    @property
    def features(self) -> list[Hashable]:
        """The features' true names, in the order of the call."""
        return list(effects_in(self._result))

    @property
    def skipped(self) -> dict[Hashable, str]:
        """The features that the method left out, each with the reason."""
        return tree.skipped_in(self._result)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.features)

    @overload
    def __getitem__(self, names: list[Any]) -> xr.DataTree: ...
    @overload
    def __getitem__(self, names: Hashable) -> xr.Dataset: ...
    def __getitem__(self, names: Any) -> Result:
        """One feature's Dataset or, for a list of names, a DataTree of those features."""
        return tree.select(unwrapped(self._result), names)

    def plot(self, **options: Any) -> Any:
        """Draw the result. Nothing is shown or saved, and no rcParam changes.

        One feature gives a curve or bars, a tree a grid with the strongest feature first, a
        two-way effect a heat map or a line for each level, and `interactions` a ranking of pairs.
        Outputs, groups, regions and compared results are overlaid with a legend.

        Parameters
        ----------
        heterogeneity : {"auto", "std", "ice", "shap", "se", None}, default "auto"
            What to draw around an effect: plus and minus the root of ``heterogeneity``, the kept
            rows' ICE curves or Shapley values, a 95% interval of the mean, or nothing. For
            continuous ALE and RHALE, "std" goes around the bins' slopes in a panel beneath,
            ``ax.child_axes[0]``. "auto" is "shap" for ShapDP, None for a difference or for more
            than four curves, and otherwise "std".
        order : {None, "effect"}, default None
            "effect" sorts nominal levels from the highest effect down. ALE refuses it.
        ax : Axes, sequence of Axes, Figure or SubFigure, optional
            Where to draw. By default, a new pyplot figure.
        title : str, optional
            Placed above the legend and the notes.
        colors : colour or list of colours, optional
            In place of the colour-blind-safe defaults.
        top : int or None
            How many features of a tree (30) or pairs of `interactions` (15). None for all.
        ncols : int, optional
            The columns of a tree's grid.
        sharey : bool, default True
            Whether a grid's panels have the same vertical limits. DerPDP's never do.
        variable : str
            For `pdp2d`, "mean" (default) or "interaction". For `interactions`, "strength"
            (default) or "H2".

        Returns
        -------
        Axes or ndarray of Axes
            An array for a tree, and for a two-way effect with a panel for each output or label.

        Examples
        --------
        >>> import pandas as pd, feffects as fe
        >>> from matplotlib.figure import Figure
        >>> X = pd.DataFrame({"city": ["Oslo", "Rome", "Bern"], "rooms": [1, 2, 3]})
        >>> ds = fe.pdp(lambda X: X["rooms"] * X["city"].map({"Oslo": 3, "Rome": 1, "Bern": 2}),
        ...             X, "city")
        >>> ax = ds.fe.plot(heterogeneity="ice", order="effect", ax=Figure())
        >>> [label.get_text() for label in ax.get_xticklabels()]
        ['Oslo', 'Bern', 'Rome']
        """
        from feffects.plotting.dispatch import plot

        return plot(self._result, **options)

    def plot_importance(
        self,
        *,
        top: int | None = 30,
        ax: "Target" = None,
        title: str | None = None,
        colors: Any = None,
    ) -> "Axes":
        """Draw each feature's importance beside its spread, strongest first.

        Parameters
        ----------
        top : int or None, default 30
            How many features. None for all.
        ax, title, colors
            As for `plot`.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import pandas as pd, feffects as fe
        >>> from matplotlib.figure import Figure
        >>> X = pd.DataFrame({"rooms": [1, 2, 2, 3], "floor": [0, 9, 0, 9]})
        >>> ax = fe.pdp(lambda X: X["rooms"] + X["floor"], X).fe.plot_importance(ax=Figure())
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['floor', 'rooms']
        """
        from feffects.plotting.rankings import plot_importance

        return plot_importance(self._result, top, ax, title, colors)

    def summary(self) -> xr.Dataset:
        """Rank the features by ``sqrt(importance**2 + spread**2 + missingness**2)``.

        Returns
        -------
        Dataset
            ``kind``, ``importance``, ``spread`` and ``H`` over ``feature``, strongest first. Any
            outputs, groups or labels stay as dimensions, and the ranking averages over them.

        Examples
        --------
        >>> import pandas as pd, feffects as fe
        >>> X = pd.DataFrame({"rooms": [1, 1, 3, 3], "floor": [0, 8, 0, 8]})
        >>> table = fe.pdp(lambda X: X["rooms"] + X["floor"], X).fe.summary()
        >>> table["importance"].to_series().to_dict()
        {'floor': 4.0, 'rooms': 1.0}
        """
        return summary.summary(self._result)

    def to_frame(self, part: str = "curve") -> pd.DataFrame:
        """The result as a tidy DataFrame.

        Parameters
        ----------
        part : {"curve", "bins", "rows"}, default "curve"
            A row for each point of the curve (each cell of a two-way effect, each pair of
            `interactions`), for each bin, or for each ICE or Shapley value of the kept rows.

        Returns
        -------
        DataFrame
            The grid point or level is in ``value``, and times are back in their zone.

        Examples
        --------
        >>> import pandas as pd, feffects as fe
        >>> X = pd.DataFrame({"rooms": [1, 2, 2, 2]})
        >>> fe.pdp(lambda X: 10 * X["rooms"], X).fe.to_frame()
          feature method  value  mean  heterogeneity   se  weight
        0   rooms    pdp      1  10.0            0.0  0.0    0.25
        1   rooms    pdp      2  20.0            0.0  0.0    0.75
        """
        return frames.to_frame(self._result, part)

    def mask(self, X: Any, region: int) -> np.ndarray:
        """Which rows of a table fall in one region of a result of `regions`.

        Parameters
        ----------
        X : table
            Any rows that have the columns named in the region's rule.
        region : int
            A label of the ``region`` dimension. 0 is all rows.

        Returns
        -------
        ndarray of bool
            One for each row of `X`.

        Examples
        --------
        >>> import pandas as pd, feffects as fe
        >>> X = pd.DataFrame({"hour": range(400), "open": [True, False] * 200})
        >>> ds = fe.regions(lambda X: X["hour"] * X["open"], X, "hour")
        >>> ds.fe.mask(X, 1).mean()
        np.float64(0.5)
        """
        from feffects.results.rules import mask

        result = self._result
        return mask(result.to_dataset() if isinstance(result, xr.DataTree) else result, X, region)
