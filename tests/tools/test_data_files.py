import datetime
import time
from decimal import Decimal
from pathlib import Path

import pytest

from handrail.core.errors import UsageError
from handrail.tools import data_files
from handrail.tools.data_files import as_data, read_data


def read(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_data(name)


@pytest.mark.parametrize("name", ["a.json", "a.JSON", "a.yaml", "a"])
def test_a_bom_crlf_and_every_digit(name):
    found = read(name, '\ufeff{"é": [1, null, true],\r\n "n": 0.12345678901234567890}\r\n')
    assert found["é"] == [1, None, True]
    assert str(found["n"]) == "0.12345678901234567890"


def test_yaml_scalars_are_not_reinterpreted():
    text = "200: [2024-01-31, on, no, 010, 12:30, '1', !!str 2]\non: [1e3, +1, .5, ~, True]\nnull:"
    assert read("a.yaml", text) == {
        "200": ["2024-01-31", "on", "no", "010", "12:30", "1", "2"],
        "on": [1000, 1, 0.5, None, True],
        "null": None,
    }


def test_aliases_and_merges():
    found = read(
        "a.yml", "---\na: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}\n---"
    )
    assert found["c"] == {"x": 1, "y": 3, "z": 2}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))
MERGES = f"a: &a {{{', '.join(map(str, range(2000)))}}}\nb:\n" + "- <<: *a\n" * 2000
REFUSED = [
    ("a.json", '\n\n{"a": 1,\n}', "line 4 is not valid JSON"),
    ("a.json", '{"a": 1, "a": 2}', "'a' is given twice"),
    ("a.json", "[NaN]", "NaN is not a finite number"),
    ("a.json", "[" * 100_000, "nested too deeply"),
    ("a.json", "[" * 101 + "]" * 101, "more than 100 levels"),
    ("a.json", " \n", "it is empty"),
    ("a.json", "{}".encode("utf-16"), "not UTF-8"),
    ("a.yaml", "a: 1\nb: é".encode("cp1252"), "line 2 is not UTF-8"),
    ("a.yaml", "a:\n\tb: 1", "line 2 is not valid YAML"),
    ("a.yaml", "a: \x00", "not valid YAML"),
    ("a.yaml", "a: 1\na: 2", "line 2, the key 'a' is given twice"),
    ("a.yaml", "a: 1\n---\nb: 2", "second document"),
    ("a.yaml", "a: !!python/name:len", "tag .* is not supported"),
    ("a.yaml", "? [a]\n: 1", "key must be text"),
    ("a.yaml", "<<: 1", "only merge mappings"),
    ("a.yaml", "&a [*a]", "holds itself"),
    ("a.yaml", "[" * 100_000, "nest"),
    ("a.yaml", CHAIN, "more than 100 levels"),
    ("a.yaml", BOMB, "aliases"),
    ("a.yaml", MERGES, "aliases"),
]


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED, ids=[each[2] for each in REFUSED])
def test_a_refusal_is_quick_and_names_its_cause(name, content, cause):
    began = time.process_time()
    with pytest.raises(UsageError, match=f"Cannot read {name}: .*{cause}"):
        read(name, content)
    assert time.process_time() - began < 2


def test_missing_and_large_files(monkeypatch):
    with pytest.raises(UsageError, match="No such file"):
        read_data("absent.yaml")
    monkeypatch.setattr(data_files, "MAX_BYTES", 10)
    with pytest.raises(UsageError, match="larger than 10 bytes"):
        read("a.json", "[1, 2, 3, 4]")


def test_values_from_another_loader():
    given = {200: (datetime.date(2024, 1, 31), Decimal("1.5"))}
    assert as_data(given) == {"200": ["2024-01-31", 1.5]}
    given["self"] = given
    with pytest.raises(ValueError, match="levels"):
        as_data(given)
