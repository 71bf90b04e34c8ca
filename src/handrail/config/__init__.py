"""`handrail.toml`, read into the same objects that Python builds."""

from handrail.config.file import FILE_NAME, Config

__all__ = ["FILE_NAME", "Config"]
