"""Known providers, and how each differs from the format that it speaks."""

from dataclasses import dataclass

from handrail.formats.aliases import CLAUDE_NAMES
from handrail.formats.wire import Dialect

_BASIC_KEYWORDS = frozenset(
    {"type", "description", "enum", "anyOf", "items", "properties", "required"}
)

ANTHROPIC = Dialect(
    "anthropic",
    unforceable=r"(opus|sonnet)-5-[56]\b|(fable|mythos)-5-[12]\b",
    parameter_names=CLAUDE_NAMES,
)
OPENAI = Dialect("openai")


@dataclass(frozen=True)
class Preset:
    """A provider at a known address. It reads `NAME_API_KEY`, and `NAME_BASE_URL` if set."""

    base_url: str
    dialect: Dialect
    needs_key: bool = True


_PRESETS = [
    Preset(
        "http://localhost:11434/v1",
        Dialect("ollama", takes_choice=False, inlines_references=True, keywords=_BASIC_KEYWORDS),
        needs_key=False,
    ),
    Preset(
        "https://api.mistral.ai/v1",
        Dialect(
            "mistral",
            any_choice="any",
            short_ids=True,
            bridges_results=True,
            asks_stream_usage=False,
            takes_pdf=False,
        ),
    ),
    Preset("https://api.groq.com/openai/v1", Dialect("groq", takes_pdf=False)),
    Preset(
        "https://api.deepseek.com",
        # Its models think by default, and refuse a forced tool while they do.
        Dialect("deepseek", unforceable=".", always_reasoning=True, takes_pdf=False),
    ),
    Preset(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        Dialect(
            "gemini",
            unsigned_call="skip_thought_signature_validator",
            takes_pdf=False,
            inlines_references=True,
            keywords=_BASIC_KEYWORDS
            | {"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern"},
            is_openapi=True,
            parameter_names=r"[A-Za-z_][A-Za-z0-9_]{0,63}",
        ),
    ),
    Preset("https://openrouter.ai/api/v1", Dialect("openrouter", parameter_names=CLAUDE_NAMES)),
]
PRESETS = {preset.dialect.provider: preset for preset in _PRESETS}
