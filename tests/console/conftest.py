import contextlib

import pytest

from handrail import Agent
from handrail.testing import ScriptedModel
from tests.support.console import Console


@pytest.fixture
def console():
    """Serves an agent, or makes one from tools and a script."""
    with contextlib.ExitStack() as stack:

        def make(tools=(), *steps, app=None, **options):
            is_agent = isinstance(tools, Agent)
            agent = tools if is_agent else Agent(ScriptedModel(*steps), tools, **options)
            return Console(agent, stack, **app or {})

        yield make
