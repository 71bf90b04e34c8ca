import pytest

from handrail.integrations.mcp import McpServer


@pytest.fixture
def connect():
    servers = []

    def make(source, **settings):
        name, command = (source, None) if isinstance(source, str) else (source.name, source.command)
        servers.append(McpServer(name, command, **settings))
        return servers[-1]

    yield make
    for server in servers:
        server.close()
