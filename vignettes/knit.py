"""Run the Python blocks of Markdown files, in order, and refresh what each one shows.

After a block comes its printed output, as a `text` block, and then the picture of its figure.
"""

import argparse
import io
import re
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from PIL import Image

BLOCK = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n.*?^```\n)?"
    r"(?P<image>\n!\[[^\]]*\]\((?P<picture>[^)]*)\)\n)?",
    re.DOTALL | re.MULTILINE,
)


def save(path: Path) -> None:
    full = io.BytesIO()
    plt.savefig(full, dpi=110)
    # A palette makes the file a third of the size.
    small = Image.open(full).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    path.parent.mkdir(exist_ok=True)
    small.save(path, optimize=True)


def knit(page: Path, out: Path | None = None) -> str:
    """The page with fresh output. Pictures go beside it, unless everything goes to `out`."""
    names: dict[str, object] = {"__name__": "__main__"}

    def run(block: re.Match[str]) -> str:
        # Blank lines in front give a traceback the page's own line numbers.
        padding = "\n" * block.string.count("\n", 0, block.start("code"))
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(padding + block["code"], page, "exec"), names)
        text = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())
        if out and text:
            print(text, flush=True)
        if picture := block["picture"]:
            save(out / Path(picture).name if out else page.parent / picture)
        plt.close("all")
        output = f"\n```text\n{text}```\n" if text else ""
        return f"```python\n{block['code']}```\n{output}{block['image'] or ''}"

    plt.switch_backend("agg")
    with TemporaryDirectory() as scratch, chdir(out or scratch):
        return BLOCK.sub(run, page.read_text(encoding="utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, help="leave the pages alone, and write files here")
    arguments = parser.parse_args()
    out = arguments.out and arguments.out.resolve()
    if out:
        out.mkdir(parents=True, exist_ok=True)
    for page in arguments.pages:
        text = knit(page.resolve(), out)
        if not out:
            page.write_text(text, encoding="utf-8")
    if out:
        print(f"In {out}:", *sorted(path.name for path in out.iterdir()), sep="\n  ")


if __name__ == "__main__":
    main()
