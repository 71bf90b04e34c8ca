"""The self-test."""

import functools
import tomllib
from dataclasses import dataclass
from importlib import resources


@dataclass(frozen=True)
class Question:
    question: str
    choices: list[str]
    answer: int
    """The index of the right choice."""
    explanation: str
    exhibit: str = ""
    """A definition or a transcript, as JSON."""


@functools.cache
def questions() -> list[Question]:
    text = resources.files(__package__).joinpath("quiz.toml").read_text("utf-8")
    return [Question(**each) for each in tomllib.loads(text)["questions"]]
