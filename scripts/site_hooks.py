"""MkDocs hooks that put CHANGELOG.md, which is outside docs/, on the site."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

CHANGELOG = Path(__file__).parent.parent / "CHANGELOG.md"


def on_files(files: Files, config: MkDocsConfig) -> None:
    text = CHANGELOG.read_text("utf-8").replace("](docs/", "](")
    files.append(File.generated(config, CHANGELOG.name, content=text))


def on_page_markdown(markdown: str, **_: object) -> str:
    return markdown.replace(f"../{CHANGELOG.name}", CHANGELOG.name)
