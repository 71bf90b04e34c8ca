from pathlib import Path

import pytest

from handrail.config import Config
from handrail.config.editing import keep_choices

CHOICES = {"columns": {"name": 'The "firm"\x1b\\'}, "decimal": ","}


@pytest.mark.parametrize(
    "before",
    [
        "# Mine\n[agent]\nname   =  'a'  # why\n\n# [mail]\n",
        "\ufeff[agent]\r\nname = 'a'",
        "[imports.clients]  # mine\nsheet = 'x'\n\n[agent]\n\n[imports.products]\nsheet = 'y'\n",
        "[imports.products.columns]\nprice = 'P'\n\n[[deny]]\ntool = 'x'\n",
        "imports.products.sheet = 'y'\n[agent]\n",
        "[imports]\nclients.sheet = 'y'\n",
    ],
)
def test_every_line_of_the_file_stays(before):
    Path("real.toml").write_bytes(before.encode())
    Path("real.toml").chmod(0o640)
    (path := Path("handrail.toml")).symlink_to("real.toml")
    kept = Config().import_choices("clients")
    keep_choices(path, "clients", CHOICES)
    assert Config().import_choices("clients") == kept | CHOICES
    after = iter(path.read_bytes().decode().split("\n"))
    assert all(any(x.startswith(line) for x in after) for line in before.split("\n"))
    assert path.is_symlink() and path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("before", ["imports = {}", "[imports]\nclients = {sheet = 'x'}"])
def test_a_new_choice_joins_the_others(before):
    (path := Path("handrail.toml")).write_text(before)
    keep_choices(path, "clients", {"columns": {"name": "A", "email": "B"}})
    keep_choices(path, "clients", {"columns": {"name": "C"}})
    assert Config().import_choices("clients")["columns"] == {"name": "C", "email": "B"}
