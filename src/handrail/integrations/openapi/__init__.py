"""Tools from an OpenAPI 3.0 or 3.1 document."""

from handrail.integrations.openapi.tools import OperationOptions, openapi_tools

__all__ = ["OperationOptions", "openapi_tools"]
