"""mypy and pyright accept the manual's examples, and find exactly the slips in a file of them."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.processes import ROOT

SLIPS = ROOT / "tests/support/slips.py"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# An example need not annotate everything. The file of slips is held to mypy's strict settings.
LENIENT = (
    "# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-any-generics, "
    "no-warn-return-any"
)


def program(page):
    """The page's Python blocks, with every line at the number that it has in the page."""
    parts = re.split(r"(?<=```python\n)(.*?)(?=```)", page.read_text(), flags=re.DOTALL)
    return "".join(part if at % 2 else "\n" * part.count("\n") for at, part in enumerate(parts))


def output(*command):
    """The checkers run in the project, so mypy has its strict settings and its cache."""
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and not done.stderr, done.stdout + done.stderr
    return done.stdout


def mypy(files):
    for line in output(sys.executable, "-m", "mypy", "--output=json", *files).splitlines():
        if (found := json.loads(line))["severity"] == "error":
            yield ROOT / found["file"], found["line"], found["message"]


def pyright(files):
    report = output("pyright", "--outputjson", "--pythonpath", sys.executable, *files)
    for found in json.loads(report)["generalDiagnostics"]:
        if found["severity"] == "error":
            yield ROOT / found["file"], found["range"]["start"]["line"] + 1, found["message"]


@pytest.mark.peers  # some pages import other frameworks
@pytest.mark.parametrize("checker", [mypy, pytest.param(pyright, marks=pytest.mark.node)])
def test_only_the_marked_lines_are_errors(checker, tmp_path):
    """One run covers every file, since most of a checker's time goes on the imports."""
    sources = {SLIPS: SLIPS.read_text()} | {page: program(page) for page in PAGES}
    origins = {}
    for number, (origin, source) in enumerate(sources.items()):
        if source.strip():
            source = source if origin == SLIPS else LENIENT + source  # line 1 is the title's
            (file := tmp_path / f"example_{number}.py").write_text(source)
            origins[file] = origin
    errors = {(origins.get(file, file), line): text for file, line, text in checker(origins)}

    lines = enumerate(sources[SLIPS].splitlines(), 1)
    missed = [n for n, x in lines if x.endswith("# wrong") and not errors.pop((SLIPS, n), None)]
    problems = [f"{file}:{line}: {text}" for (file, line), text in errors.items()]
    problems += [f"{SLIPS}:{line}: This slip was not found." for line in missed]
    assert not problems, "\n".join(problems)
