"""MkDocs hooks that bring vignettes/ into the site, with links that also work in the repository."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parent.parent


def on_files(files, config):
    for path in sorted([*ROOT.glob("vignettes/*.md"), *ROOT.glob("vignettes/figures/*.png")]):
        name = path.relative_to(ROOT).as_posix()
        files.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))
    return files


def on_page_markdown(markdown, **_):
    return markdown.replace("](../vignettes/", "](vignettes/")
