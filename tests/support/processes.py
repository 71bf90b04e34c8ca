"""Real processes."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
HANDRAIL = [sys.executable, "-m", "handrail"]


def _run(command, **options):
    options.setdefault("input", "")
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def handrail(*arguments, status=0, **options):
    done = _run([*HANDRAIL, *arguments], **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def handrail_json(*arguments, **options):
    return json.loads(handrail(*arguments, "--json", **options).stdout)


def python(source, *arguments, status=0, **options):
    done = _run([sys.executable, "-c", textwrap.dedent(source), *arguments], **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done
