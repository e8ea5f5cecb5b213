from feffects.models.engine import Engine
from feffects.models.trees.forest import Unreadable


class TreeEngine(Engine):
    def __init__(self, *a):
        raise Unreadable("no")
