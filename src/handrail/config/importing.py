"""Importing what a user has named as `module:attribute`."""

import functools
import importlib
import sys
import traceback
from pathlib import Path
from typing import Any

from handrail.core.errors import HandrailError, UsageError


def imported(reference: str, folder: Path) -> Any:
    """Import `module:attribute`, looking in `folder` first. The module may be a `.py` path."""
    module, _, attribute = reference.rpartition(":")
    if not module or not attribute:
        raise UsageError(f"Write MODULE:ATTRIBUTE, such as app:agent, not {reference}.")
    if (file := Path(module)).suffix == ".py":
        folder, module = folder / file.parent, file.stem
    if str(folder.absolute()) not in sys.path:
        sys.path.insert(0, str(folder.absolute()))
    try:
        found = importlib.import_module(module)
    except HandrailError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = "" if frame.filename.startswith("<") else f" ({frame.filename}:{frame.lineno})"
        raise UsageError(
            f"Cannot import {module}: {type(error).__name__}: {error}{where}"
        ) from None
    try:
        return functools.reduce(getattr, attribute.split("."), found)
    except AttributeError:
        raise UsageError(f"{module} has nothing named {attribute}.") from None
