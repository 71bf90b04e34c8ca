"""The error for what only the user can decide about a file."""

from handrail.core.errors import DataError


class ChoiceError(DataError):
    """An import needs a choice. The message names the option that gives it."""

    def __init__(
        self, message: str, setting: str = "", options: dict[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.setting = setting
        """`sheet`, `decimal`, `dates`, or the role that needs a column."""
        self.options = options or {}
        """Each possible answer, with an example of what it gives."""
