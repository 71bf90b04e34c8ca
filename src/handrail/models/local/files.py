"""Finding a model's GGUF file: on disk, in the cache, or by downloading and converting it once."""

import errno
import os
import re
import shutil
from pathlib import Path

import filelock
import platformdirs

from handrail.core.errors import ModelError
from handrail.core.events import Progress
from handrail.models.base import Report

_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/((?:\w[\w.-]*/)*\w[\w.-]*\.gguf))?")
_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
_PREFERRED = ("q8_0", "q6_k", "q5_k_m", "q4_k_m", "")
_CONVERSION = 1  # raise it when the converter's output changes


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
            "for a model on Hugging Face."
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
            f"{remedy}, or choose another folder with HANDRAIL_CACHE."
        ) from None
    return target


def _fetch(repository: str, file: str | None, target: Path, report: Report) -> None:
    """Download and convert a model. The target appears whole, and a broken download resumes."""
    from handrail.models.local import convert, hub  # slow to import, and needed once

    folder = target.with_suffix(".download")
    names = [file] if file else hub.list_files(repository)
    if chosen := _best_gguf(names):
        hub.download(repository, chosen, folder, report).replace(target)
    else:
        for name in set(_SETTINGS) & set(names):
            hub.download(repository, name, folder, report)
        convert.check_supported(folder, repository)
        for name in (name for name in names if re.fullmatch(r"model[^/]*\.safetensors", name)):
            hub.download(repository, name, folder, report)
        partial = folder / "converted.gguf"
        label = f"Converting {repository}"
        convert.convert(folder, partial, lambda done, total: report(Progress(label, done, total)))
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    shutil.rmtree(folder)


def _best_gguf(names: list[str]) -> str | None:
    whole = [
        name for name in names if name.endswith(".gguf") and not re.search(r"mmproj|-of-\d", name)
    ]
    return next((name for kind in _PREFERRED for name in whole if kind in name.lower()), None)
