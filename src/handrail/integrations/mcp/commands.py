"""Turning a server's command into the words that start it, on POSIX and on Windows."""

import os
import re
import shlex
import shutil
import subprocess
import sys

from handrail.core.errors import UsageError

# A drive, a share or a dot starts a word; or the program's own path has a backslash.
_WINDOWS_PATH = re.compile(r"""(?:^|[\s="])(?:[A-Za-z]:|\.\.?|\\)\\\w|^\s*[^\s'"\\]+\\\w""")
_WINDOWS_WORD = re.compile(r'(?:\\[\\"]|[^ \t\r\n"]|"(?:\\[\\"]|[^"])*+")++|"')
_QUOTE = re.compile(r'(?<!\\)(\\*+)"')


def split(command: str) -> list[str]:
    """Split by Windows' rules there or if it has a Windows path, and else by a POSIX shell's."""
    unquoted = re.sub(r"(?<!\S)'[^']*'", "''", command)
    if sys.platform != "win32" and not _WINDOWS_PATH.search(unquoted):
        return shlex.split(command)
    words = _WINDOWS_WORD.findall(command)
    if '"' in words:
        raise ValueError("No closing quotation")
    return [_QUOTE.sub(_unescaped, word) for word in words]


def program(words: list[str], cwd: str | os.PathLike[str] | None) -> str:
    """Return the program to start. The SDK finds `npx.cmd` for `npx`."""
    if sys.platform != "win32":
        return words[0]
    # Windows would look for a relative path in our folder, and not in the server's.
    is_path = cwd and re.search(r"[\\/]", words[0])
    found = os.path.abspath(os.path.join(cwd or "", words[0])) if is_path else words[0]  # noqa: PTH100, PTH118
    is_batch = (shutil.which(found) or found).lower().endswith((".cmd", ".bat"))
    outside_quotes = subprocess.list2cmdline(words[1:]).split('"')[::2]
    if is_batch and re.search(r"[&|<>]", "".join(outside_quotes)):
        raise UsageError(
            f"{words[0]} is a batch file, so Windows would take the &, |, < or > in its arguments "
            "for a further command. Pass that value in a variable, or start the program itself."
        )
    return found


def _unescaped(found: re.Match[str]) -> str:
    pairs, is_literal = divmod(len(found[1]), 2)
    return "\\" * pairs + '"' * is_literal
