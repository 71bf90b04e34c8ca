"""The package as users get it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import handrail
from handrail.testing import call
from tests.support.processes import ROOT, python

HEAVY = {
    "openai",
    "anthropic",
    "httpx2",
    "aiohttp",
    "xllamacpp",
    "numpy",
    "huggingface_hub",
    "fastapi",
    "mcp",
    "psycopg",
    "temporalio",
}


def test_the_public_names():
    assert handrail.__all__ == [
        *(
            "Agent",
            "Call",
            "Context",
            "DecisionError",
            "Deferred",
            "File",
            "Gate",
            "Grant",
            "HandrailError",
            "Journal",
            "KeyReused",
            "Limits",
        ),
        *(
            "NotFoundError",
            "Price",
            "Principal",
            "RuleError",
            "Run",
            "SpendingCap",
            "Tool",
            "ToolError",
            "allow",
            "ask",
            "deny",
            "events",
            "tool",
        ),
    ]
    assert all(getattr(handrail, name) for name in handrail.__all__)


def test_importing_and_defining_load_no_sdk_or_engine():
    done = python("""
        import sys
        from handrail import *
        import handrail.cli, handrail.testing, handrail.toolbox
        Agent("local"), Agent("anthropic:x"), Agent("openai:x")
        print(*sys.modules)
    """)
    assert not HEAVY & set(done.stdout.split())


def test_hosted_models_load_no_sdk_and_nothing_of_the_embedded_model(provider):
    provider.script(*["ok"] * 6)
    source = """
        import sys
        from handrail import Agent
        for name in ("anthropic:x", "openai:x", sys.argv[1]):
            assert Agent(name).run("Go.").text == list(Agent(name).stream("Go."))[-1].text == "ok"
        print(*sys.modules)
    """
    unwanted = HEAVY - {"aiohttp"} | {"handrail.models.local", "truststore"}
    assert not unwanted & set(python(source, provider.chat).stdout.split())


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.install
@pytest.mark.parametrize("source", [pytest.param("wheel", marks=pytest.mark.model), "git"])
def test_an_installed_copy_answers_outside_the_checkout(source, tmp_path, provider):
    """The wheel with every extra, on the embedded model. From git with none, on a hosted one."""
    model = "local" if source == "wheel" else provider.chat
    provider.script(call("search_client", name="Benali"), "5625.25")
    copy = tmp_path / "copy"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", copy)
        requirement = f"{next(Path('dist').glob('*.whl'))}[all]"
    else:
        git = ["git", "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for words in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
            run(*git, *words)
        requirement = f"handrail @ git+file://localhost{copy}"
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", requirement)
    shutil.rmtree(copy)
    assert list(Path("venv").glob("lib/*/site-packages/handrail/py.typed"))
    for sdk in ("anthropic", "openai"):
        assert bool(list(Path("venv").glob(f"lib/*/site-packages/{sdk}"))) == (source == "wheel")
    asked = "ask", "How much does Benali owe?", "--json", "--model", model
    answer = json.loads(run("venv/bin/handrail", *asked))
    assert "5625.25" in answer["text"].replace(",", "") and not answer["unsourced"]
    shutil.rmtree("venv")
