"""Small results to draw, and ways to read back what was drawn."""

from functools import cache

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import feffects as fe

rng = np.random.default_rng(0)
N = 240
X = pd.DataFrame(
    {
        "x": rng.uniform(0, 4, N),
        "k": rng.choice([1, 2, 4, 8], N),
        "city": rng.choice(["Bern", "Oslo", "Rome"], N),
        "z": rng.normal(size=N),
    }
)
GAPPY = X.assign(x=X["x"].mask(X.index % 12 == 0), city=X["city"].mask(X.index % 15 == 0))


def model(X):
    city = X["city"].map({"Bern": 1.0, "Oslo": 6.0, "Rome": 3.0}).astype(float).fillna(-2)
    x = X["x"].fillna(5)
    return 10 + x**2 + (x + X["k"] / 2 + city / 3) * X["z"] + X["k"] + city


def two_targets(X):
    return pd.DataFrame({"cost": model(X), "time": X["x"].fillna(0) * X["k"]})


@cache
def effect(method, feature, **options):
    cheap = {"background": 5} if method == "shapdp" else {}
    return getattr(fe, method)(model, X, feature, **cheap, **options)


def plot(result, **options):
    return result.fe.plot(ax=Figure(figsize=(7, 4)), **options)


def drawn(ax, name):
    return [artist for artist in ax.get_children() if artist.get_label() == f"_{name}"]


def lines(ax, name):
    return [line.get_xydata().T for line in drawn(ax, name)]


def band(ax, x, which=0):
    """The lowest and the highest edge of a filled band at each x."""
    corners = np.concatenate([path.vertices for path in drawn(ax, "std")[which].get_paths()])
    at = [corners[np.isclose(corners[:, 0], value), 1] for value in x]
    return np.array([[y.min(), y.max()] for y in at]).T


def boxes(ax, name, which=0):
    """Left, bottom, right and top of each box."""
    paths = drawn(ax, name)[which].get_paths()
    return np.array([[*path.vertices[0], *path.vertices[2]] for path in paths]).T


def whiskers(ax, name, which=0):
    """x, low and high."""
    segments = np.array(drawn(ax, name)[which].get_segments())
    return segments[:, 0, 0], segments[:, 0, 1], segments[:, 1, 1]


def texts(labels):
    return [label.get_text() for label in labels]


def legend(ax):
    return texts(ax.get_legend().get_texts())


def words(artist):
    return " ".join(" ".join(texts(artist.findobj(Text))).split())


def pixels(axes):
    canvas = FigureCanvasAgg(np.ravel(axes)[0].figure.figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())
