"""What Heeded answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ._errors import HeededError


@dataclass(frozen=True)
class Lesson:
    id: str
    text: str
    pinned: bool = False
    file: str | None = None
    """The file that it was imported from."""
    line: int | None = None


@dataclass(frozen=True)
class Recall:
    lessons: tuple[Lesson, ...] = ()
    decision: str | None = None
    """The id of its receipt, which `assess` takes."""
    replayed: bool = False
    """Whether its turn had already recalled, so that these are the earlier lessons."""
    trouble: HeededError | None = None
    """Why there are no lessons, if Heeded could not be asked."""
    receipt: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The public receipt, which holds no private text."""

    @classmethod
    def of(cls, recall: Mapping[str, Any], replayed: bool) -> "Recall":
        lessons = tuple(
            Lesson(it["id"], it["text"], it.get("pinned", False), it.get("file"), it.get("line"))
            for it in recall["lessons"]
        )
        return cls(lessons, recall["decision"], replayed, receipt=recall["packet"])


@dataclass
class Run:
    """A declared run of a task."""

    name: str
    report: dict[str, Any] = field(default_factory=dict)
    """What the harness found, such as `answer_correct`. It is sent when the run ends."""
    result: Mapping[str, Any] = field(default_factory=dict)
    """Once it has ended: its `standing`, its calls and its diagnoses."""
