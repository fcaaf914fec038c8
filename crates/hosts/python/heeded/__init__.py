"""Lessons with receipts, and rules that stop a call, for agents written in Python.

Every decision is made by the `heeded` binary. This package only speaks to it.
"""

from ._async import AsyncClient
from ._client import Client
from ._errors import Denied, HeededError, NeedsApproval, OutcomeUnknown, Refused, Replayed
from ._guard import GuardedTool, operation
from ._records import Lesson, Recall, Run

__all__ = [
    "AsyncClient",
    "Client",
    "Denied",
    "GuardedTool",
    "HeededError",
    "Lesson",
    "NeedsApproval",
    "OutcomeUnknown",
    "Recall",
    "Refused",
    "Replayed",
    "Run",
    "operation",
]
