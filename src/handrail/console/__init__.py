"""The web console and its HTTP API, over a real agent and its journal."""

from handrail.core.errors import UsageError

try:
    from handrail.console import server as server
    from handrail.console.app import create_app
except ImportError as error:
    raise UsageError(
        f"The console needs {error.name}, which comes with an extra. "
        "Install it with: pip install 'handrail[console]'"
    ) from None

__all__ = ["create_app"]
