"""A MkDocs hook: a linked file outside docs/ gets a page of its own, so that one link serves both disk and site."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    def relinked(text: str, folder: Path) -> str:
        return LINK.sub(lambda link: address((folder / link[0]).resolve()) or link[0], text)

    def address(target: Path) -> str | None:
        """Its place on the site. A link that leads nowhere is left for MkDocs to report."""
        if not (target.exists() and target.is_relative_to(ROOT)):
            return None
        if target.is_relative_to(DOCS):
            return target.relative_to(DOCS).as_posix()
        name = "-".join(("file", *target.relative_to(ROOT).parts)) + ".md"
        if name not in files.src_uris:
            files.append(page := File.generated(config, name, content="", inclusion=InclusionLevel.NOT_IN_NAV))
            is_page = target.suffix == ".md"
            page.content_string = relinked(target.read_text("utf-8"), target.parent) if is_page else shown(target)
        return name

    for page in files.documentation_pages():
        page.content_string = relinked(page.content_string, (DOCS / page.src_uri).parent)
    return files


def shown(path: Path) -> str:
    """A file's text, or the names in a folder."""
    names = (child.name for child in sorted(path.glob("[!._]*")))
    text = "\n".join(names) if path.is_dir() else path.read_text("utf-8")
    return f"# `{path.relative_to(ROOT).as_posix()}`\n\n````{path.suffix[1:]}\n{text}\n````\n"
