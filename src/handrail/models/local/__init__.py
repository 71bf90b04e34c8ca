"""`local`: llama.cpp inside the process. Its libraries are imported on first use."""

from handrail.models.local.model import DEFAULT_REPOSITORY, LocalModel

__all__ = ["DEFAULT_REPOSITORY", "LocalModel"]
