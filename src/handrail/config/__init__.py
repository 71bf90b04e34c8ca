"""`handrail.toml`, read into the same objects that Python builds."""

from handrail.config.file import Config

__all__ = ["Config"]
