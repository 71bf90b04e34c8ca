import mimetypes

import pytest

from handrail import File
from handrail.tools import media_types


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.csv", "text/csv"),
        ("A.JPG", "image/jpeg"),
        ("a.md", "text/markdown"),
        ("a.webp", "image/webp"),
        ("a.pdf", "application/pdf"),
        ("a.toml", "text/plain"),
        ("a.csv.gz", ("application/octet-stream", "application/gzip")),
        ("a", "application/octet-stream"),
    ],
)
def test_a_media_type_does_not_depend_on_the_machine(name, expected, tmp_path, monkeypatch):
    mimetypes.init()
    (path := tmp_path / name).write_bytes(b"x")
    monkeypatch.setitem(mimetypes.types_map, path.suffix.lower(), "application/from-the-registry")
    media_types._table.cache_clear()
    assert File.from_path(path).media_type in ([expected] if type(expected) is str else expected)


def test_a_file_without_a_name_gets_the_usual_extension():
    kinds = ["text/plain", "image/jpeg", "image/webp", "text/markdown", "x/y"]
    names = ["file.txt", "file.jpg", "file.webp", "file.md", "file"]
    assert [File(b"", kind).name for kind in kinds] == names


@pytest.mark.parametrize(
    ("given", "name", "expected"),
    [
        (None, "bill.pdf", ("application/pdf", "bill.pdf")),
        ("text/plain", None, ("text/plain", "file.txt")),
        ("Image/JPG", "photo", ("image/jpeg", "photo")),
    ],
)
def test_a_file_takes_what_an_upload_gives(given, name, expected):
    file = File(b"", given, name)
    assert (file.media_type, file.name) == expected
