"""What can go wrong. Each error has Heeded's own code, which does not change."""

from collections.abc import Mapping
from typing import Any


class HeededError(Exception):
    """A request that failed."""

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} ({self.hint})" if self.hint else self.message


class Refused(HeededError):
    """A call that did not run. Its message is written for a model."""

    rules: tuple[str, ...] = ()
    """The ids of the rules behind it."""
    approval: str | None = None
    """The id of the approval that it waits for, or that was rejected."""
    call: str | None = None
    """The id of the call that stands in its way."""


class Denied(Refused):
    """A rule, or the owner, forbids the call."""


class NeedsApproval(Refused):
    """The call waits for its owner. Once they have approved it, the same call runs once."""

    approval: str


class OutcomeUnknown(HeededError):
    """The call may or may not have happened. Its tool is held until the owner finds out."""


class Replayed(HeededError):
    """Nothing ran, because this call has already run."""

    call: str
    """The earlier call's id."""
    result: Any
    """What that returned, as JSON values."""


def error_of(error: Mapping[str, Any]) -> HeededError:
    return HeededError(error["code"], error["message"], error.get("hint", ""))


def refusal_of(refusal: Mapping[str, Any]) -> HeededError:
    code, message = refusal["code"], refusal["message"]
    if code == "outcome_unknown":
        return OutcomeUnknown(code, message)
    kinds = {"denied": Denied, "rejected": Denied, "needs_approval": NeedsApproval}
    hints = {
        "unknown_tool": "the owner must register it, with `python -m heeded register NAME MODULE:CLIENT`",
        "schema_drift": "the owner must register it again",
    }
    refused = kinds.get(code, Refused)(code, message, refusal.get("hint") or hints.get(code, ""))
    refused.rules = tuple(reason["rule"] for reason in refusal.get("rules", []))
    refused.approval, refused.call = refusal.get("approval"), refusal.get("call")
    return refused
