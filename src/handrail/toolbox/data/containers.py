"""Telling what an office file is by its content, since programs give files misleading names."""

import mmap
import zipfile
from pathlib import Path

_COMPOUND = bytes.fromhex("d0cf11e0")


def is_compound(path: Path) -> bool:
    """Whether this is Microsoft's container, as .xls, .doc and encrypted Office files are."""
    with path.open("rb") as file:
        return file.read(len(_COMPOUND)) == _COMPOUND


def is_encrypted(path: Path) -> bool:
    """Whether this is an xlsx or docx file that was saved with a password."""
    if not is_compound(path):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find("EncryptedPackage".encode("utf-16le")) >= 0


def unpacked_size(archive: zipfile.ZipFile) -> int:
    """Return the size that the archive states. zipfile never unpacks more than that."""
    return sum(part.file_size for part in archive.infolist())
