"""How large a context to ask Ollama for, and whether it may have cut a request all the same.

Ollama cannot count a prompt's tokens in advance. But no token is shorter than a byte, so a size in
bytes is a count of tokens that cannot be too low.
"""

import re
from dataclasses import dataclass
from typing import Any

from handrail.core.messages import Message, Reply, ToolResult
from handrail.core.values import Usage

_SMALLEST_CONTEXT = 4096
_TEMPLATE_TOKENS = 1024
_MESSAGE_TOKENS = 32
_IMAGE_TOKENS = 4096
_BYTES_PER_TOKEN = 3  # a guess, for a server that says when it was wrong
_REFUSES_SINCE = (0, 13)


@dataclass(frozen=True)
class Server:
    """What a server has said about itself and one model. The defaults assume the worst."""

    longest: int | None = None
    """The model's own maximum, to which Ollama silently lowers a larger context."""
    usual: int = 0
    """The context that the model's Modelfile asks for."""
    added: int = _TEMPLATE_TOKENS
    """The most that the template and the Modelfile add to a prompt."""
    sees_images: bool = True
    refuses: bool = False
    """Whether it obeys `truncate` and `shift`, and so fails a request instead of cutting it."""

    @classmethod
    def read(cls, shown: Any, version: Any) -> "Server":
        """From the answers of /api/show and /api/version."""
        about = shown.get("model_info") or {}
        lengths = (n for key, n in about.items() if re.fullmatch(r"[^.]+\.context_length", key))
        usual = re.search(r"^num_ctx\s+(\d+)$", shown.get("parameters") or "", re.MULTILINE)
        numbers = re.findall(r"\d+", version.get("version") or "")
        return cls(
            int(next(lengths, 0)) or None,
            int(usual[1]) if usual else 0,
            _TEMPLATE_TOKENS + len(ascii([shown.get("system"), shown.get("messages")])),
            "vision" in (shown.get("capabilities") or ["vision"]),
            tuple(map(int, numbers[:2])) >= _REFUSES_SINCE,
        )

    def context_for(self, prompt_bytes: int, reply_tokens: int) -> int:
        """Ollama loads the model again for each new size, so the sizes are far apart."""
        needed = prompt_bytes // (_BYTES_PER_TOKEN if self.refuses else 1) + reply_tokens
        if needed <= self.usual:
            return self.usual
        return max(_SMALLEST_CONTEXT, 1 << (needed - 1).bit_length())

    def may_have_cut(self, reply: Reply, context: int, fixed: int, sizes: list[int]) -> bool:
        """`sizes` are those of the messages, and `fixed` is that of the rest of the prompt."""
        is_full = reply.usage.total_tokens >= context
        if self.refuses:
            return is_full and reply.stop != "complete"
        if is_full or (self.longest is None and _is_a_whole_context(reply.usage)):
            return True
        if fixed + sum(sizes) <= context:
            return False
        # It drops the oldest messages until the rest fit. For that to have happened, the messages
        # after some point must explain the tokens that it read, and the one before must not fit.
        read, kept = reply.usage.input_tokens, fixed
        for later, earlier in zip(sizes[::-1], sizes[-2::-1], strict=False):
            kept += later
            if read <= kept and read + earlier > context:
                return True
        return not read


def _is_a_whole_context(usage: Usage) -> bool:
    """A prompt that was cut to a maximum that we were not told has a telling, round length."""
    return usage.input_tokens >= 2048 and usage.input_tokens.bit_count() == 1


def size_of(message: Message) -> int:
    texts, images = [message.text], 0
    if isinstance(message, Reply):
        texts += [call.name + call.arguments for call in message.calls]
        texts += [message.opaque.json] if message.opaque else []
    else:
        texts += [message.name] if isinstance(message, ToolResult) else []
        images = len(message.attachments)
    return sum(len(text.encode()) + _MESSAGE_TOKENS for text in texts) + images * _IMAGE_TOKENS
