"""How spans and metrics name a model and a tool."""

import re
from typing import Any
from urllib.parse import urlsplit

from handrail.core.events import RunStarted, ToolsOffered
from handrail.core.run import Call, Run

_PROVIDERS = {"gemini": "gcp.gemini", "mistral": "mistral_ai", "chat": "openai"}
# A cloud's client speaks another maker's format, so the host names the provider if it can.
_HOSTS = {
    r"bedrock.*\.(amazonaws\.com(\.cn)?|api\.aws)": "aws.bedrock",
    r"aiplatform\.(.*\.)?googleapis\.com": "gcp.vertex_ai",
    r"generativelanguage\.googleapis\.com": "gcp.gemini",
    r"(openai|cognitiveservices)\.azure\.(com|us|cn)": "azure.ai.openai",
    r"ai\.azure\.com": "azure.ai.inference",
    r"ml\.cloud\.ibm\.com": "ibm.watsonx.ai",
    r"anthropic\.com": "anthropic",
    r"cohere\.(ai|com)": "cohere",
    r"deepseek\.com": "deepseek",
    r"groq\.com": "groq",
    r"mistral\.ai": "mistral_ai",
    r"moonshot\.(ai|cn)": "moonshot_ai",
    r"openrouter\.ai": "openrouter",
    r"perplexity\.ai": "perplexity",
    r"x\.ai": "x_ai",
}


def model_attributes(operation: str, name: str) -> dict[str, Any]:
    kind, _, rest = name.partition(" or ")[0].removeprefix("prompted:").partition(":")
    model, *address = re.split(r"@(?=https?://)", rest, maxsplit=1)
    url = urlsplit("".join(address))
    known = (x for host, x in _HOSTS.items() if re.search(rf"\b{host}$", url.hostname or ""))
    attributes: dict[str, Any] = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": next(known, _PROVIDERS.get(kind, kind)),
        "gen_ai.request.model": model or kind,
    }
    if url.hostname and operation == "chat":
        attributes["server.address"] = url.hostname
        attributes["server.port"] = url.port or (443 if url.scheme == "https" else 80)
    return attributes


def tool_name(run: Run, call: Call) -> str:
    """Return "unknown" for a name that no tool has, since that is the model's free text."""
    lists = (x.tools for x in run.events if isinstance(x, RunStarted | ToolsOffered))
    is_offered = call.fingerprint or any(x.name == call.name for tools in lists for x in tools)
    return call.name if is_offered else "unknown"
