"""Run the code in plots.md, and save each figure as the picture that follows its block."""

import io
import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from PIL import Image

DOCS = Path(__file__).resolve().parent
BLOCK = re.compile(r"```python\n(.*?)```\n(?:\n!\[[^\]]*\]\((.*?)\))?", re.DOTALL)


def save(path: Path) -> None:
    full = io.BytesIO()
    plt.savefig(full, dpi=110)
    plt.close("all")
    # A palette makes the file a third of the size.
    Image.open(full).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
        path, optimize=True
    )


def main() -> None:
    plt.switch_backend("agg")
    names: dict[str, object] = {}
    with TemporaryDirectory() as scratch, chdir(scratch):
        for code, picture in BLOCK.findall((DOCS / "plots.md").read_text(encoding="utf-8")):
            exec(code, names)
            if picture:
                save(DOCS / picture)


if __name__ == "__main__":
    main()
