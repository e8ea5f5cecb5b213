"""Every Python block of the README, the manual and the vignettes runs."""

import re
import runpy
from importlib.util import find_spec
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("vignettes/*.md")])
OPTIONAL = re.compile(r"^(?:import|from) (effector|PyALE|shap|torch)\b", re.MULTILINE)
LINK = re.compile(r"\]\((?!\w+:)([^)#]+)[^)]*\)")


def blocks(page):
    """Each with blank lines in front, so that a traceback gives the page's line numbers."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(r"^```python\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in found]


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield tmp_path
    plt.close("all")


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=name)
def test_the_code_runs(page, scratch):
    names, absent = {"__name__": "__main__"}, []
    for code in blocks(page):
        lacking = [module for module in OPTIONAL.findall(code) if not find_spec(module)]
        absent += lacking
        if not lacking:
            exec(compile(code, page, "exec"), names)
            plt.close("all")
    if absent:
        pytest.skip(f"ran all but the blocks that need {', '.join(absent)}")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_and_pictures_exist(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []


@pytest.mark.skipif(not (ROOT / "vignettes").is_dir(), reason="needs a checkout")
def test_knitting_refreshes_output_and_pictures(scratch):
    knit = runpy.run_path(str(ROOT / "vignettes" / "knit.py"))["knit"]
    page, out = scratch / "page.md", scratch / "out"
    code = "```python\nimport matplotlib.pyplot as plt\nplt.plot([1])\nprint(2)\n```\n"
    page.write_text(f"{code}\n```text\n1\n```\n\n![A dot](figures/dot.png)\n")
    out.mkdir()

    knit(page, out)
    assert (out / "dot.png").exists() and not (scratch / "figures").exists()
    assert knit(page) == f"{code}\n```text\n2\n```\n\n![A dot](figures/dot.png)\n"
    assert (scratch / "figures" / "dot.png").exists()
