"""Known providers, and how each differs from the format that it speaks."""

from dataclasses import dataclass

from handrail.formats.wire import Dialect

ANTHROPIC = Dialect("anthropic", unforceable=r"(opus|sonnet)-5-[56]\b|(fable|mythos)-5-[12]\b")
OPENAI = Dialect("openai")


@dataclass(frozen=True)
class Preset:
    """A Chat Completions provider. It reads `NAME_API_KEY`, and `NAME_BASE_URL` if that is set."""

    base_url: str
    dialect: Dialect
    needs_key: bool = True


_PRESETS = [
    Preset(
        "http://localhost:11434/v1",
        Dialect("ollama", takes_choice=False, takes_pdf=False, inlines_references=True),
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
            dropped_keywords=frozenset(
                {"const", "discriminator", "examples", "exclusiveMinimum", "exclusiveMaximum"}
            ),
        ),
    ),
    Preset("https://openrouter.ai/api/v1", Dialect("openrouter")),
]
PRESETS = {preset.dialect.provider: preset for preset in _PRESETS}
