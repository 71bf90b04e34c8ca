"""Finding a model's GGUF file: on disk, in the cache, or by downloading and converting it once."""

import errno
import logging
import os
import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import filelock
import platformdirs

from handrail.core.errors import ModelError
from handrail.core.events import Progress
from handrail.models.base import Report

if TYPE_CHECKING:
    from handrail.models.local.hub import RemoteFile

_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/((?:\w[\w.-]*/)*\w[\w.-]*\.gguf))?")
_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
_PREFERRED = ("q8_0", "q6_k", "q5_k_m", "q4_k_m", "")
_CONVERSION = 1  # raise it when the converter's output changes
_log = logging.getLogger("handrail")


def cache_folder() -> Path:
    return Path(os.environ.get("HANDRAIL_CACHE") or platformdirs.user_cache_path("handrail"))


def locate(source: str, report: Report) -> Path:
    """Return the file for `source`: a path, or `OWNER/REPO[/FILE.gguf]` on Hugging Face."""
    path = Path(source).expanduser()
    if path.is_file():
        return path
    named = _REPOSITORY.fullmatch(source)
    if not named or named[1].endswith(".gguf"):
        raise ModelError(
            f"There is no model file {source}. Use local:PATH.gguf, or local:OWNER/REPO "
            "for a model on Hugging Face.",
            cause="setup",
        )
    cache = cache_folder()
    target = cache / "models" / f"{source.replace('/', '--')}.{_CONVERSION}.gguf"
    if target.is_file():  # the network is not touched
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(target.with_suffix(".lock")):
            if not target.is_file():
                _fetch(named[1], named[2], target, report)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, None)
        remedy = "Free some disk space" if full else "Check its permissions"
        raise ModelError(
            f"Cannot store the model in {cache}: {error.strerror or error}. "
            f"{remedy}, or choose another folder with HANDRAIL_CACHE.",
            cause="setup",
        ) from None
    return target


def _fetch(repository: str, file: str | None, target: Path, report: Report) -> None:
    """Download and convert a model. The target appears whole, and a broken download resumes."""
    from handrail.models.local import convert, hub  # slow to import, and needed once

    folder = target.with_suffix(".download")
    folder.mkdir(exist_ok=True)
    names = [file] if file else hub.list_files(repository)
    if chosen := _best_gguf(names):
        _download([hub.describe(repository, chosen)], folder, 0, report)[0].replace(target)
    else:
        for name in set(_SETTINGS) & set(names):
            hub.download(hub.describe(repository, name), folder)
        family = convert.family_of(folder, repository)
        shards = [x for x in names if re.fullmatch(r"model[^/]*\.safetensors", x)]
        weights = [hub.describe(repository, name) for name in shards]
        _download(weights, folder, family.size(sum(each.size for each in weights)), report)
        partial, label = folder / "converted.gguf", f"Converting {repository}"
        convert.convert(folder, family, partial, lambda *counts: report(Progress(label, *counts)))
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    shutil.rmtree(folder)


def _download(
    files: list["RemoteFile"], folder: Path, converted: int, report: Report
) -> list[Path]:
    """Say what the download needs, check that the disk has room, and fetch the files."""
    from handrail.models.local import hub

    name, total = files[0].repository, sum(each.size for each in files)
    needed = total + converted - sum(each.stat().st_size for each in folder.iterdir())
    if needed > (free := shutil.disk_usage(folder).free):
        raise OSError(errno.ENOSPC, f"it needs {_size(needed)}, and {_size(free)} is free")
    _log.warning(  # a warning, so that a program that shows no progress says it too
        f"{name} is downloaded once. That is {_size(total)}, and needs {_size(needed)} of free "
        f"disk. Afterwards {_size(converted or total)} stays in {folder.parent}."
    )
    paths: list[Path] = []

    def show(done: int) -> None:
        before = sum(each.size for each in files[: len(paths)])
        report(Progress(f"Downloading {name}", before + done, total))

    for file in files:
        paths.append(hub.download(file, folder, show))
    return paths


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB"


def _best_gguf(names: list[str]) -> str | None:
    whole = [
        name for name in names if name.endswith(".gguf") and not re.search(r"mmproj|-of-\d", name)
    ]
    return next((name for kind in _PREFERRED for name in whole if kind in name.lower()), None)
