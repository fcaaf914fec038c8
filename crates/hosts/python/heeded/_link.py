"""The way to Heeded: a few `heeded api` processes, which start when they are needed."""

import contextlib
import os
import shutil
import sysconfig
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ._child import Child
from ._errors import HeededError, error_of

MOST_CHILDREN = 8
ADVICE_SECONDS = 20.0
# Past the longest that the owner can allow a server's tool. Heeded enforces the real limit.
CALL_SECONDS = 90_000.0
OTHER_SECONDS = 660.0

current_run: ContextVar[str | None] = ContextVar("heeded run", default=None)


def find_binary() -> str:
    """The binary that came in this package's wheel, or else the one on the PATH."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    beside = os.pathsep.join(sysconfig.get_path("scripts", scheme) for scheme in schemes)
    is_installed = "-packages" in os.path.dirname(__file__)
    return (is_installed and shutil.which("heeded", path=beside)) or "heeded"


@dataclass
class Seat:
    """A place for one process, which serves one thread at a time."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    child: Child | None = None


class Link:
    def __init__(self, command: list[str], environment: Mapping[str, str], session: str) -> None:
        self._command = command
        self._environment = environment
        self._session = session
        self._take_new_seats()

    def ask(self, request: object, patience: float = OTHER_SECONDS) -> Any:
        """The reply to a request. One that is lost with its process is not sent again."""
        with self.seat() as seat:
            return self.ask_at(seat, request, patience)

    @contextlib.contextmanager
    def seat(self) -> Iterator[Seat]:
        """The first seat that is free. If none is, this waits for one."""
        if self._owner != os.getpid():
            # A forked process must not read its parent's answers.
            self._take_new_seats()
        seat = next((seat for seat in self._seats if seat.lock.acquire(blocking=False)), None)
        if seat is None:
            self._waits += 1
            seat = self._seats[self._waits % MOST_CHILDREN]
            seat.lock.acquire()
        try:
            yield seat
        finally:
            seat.lock.release()

    def ask_at(self, seat: Seat, request: object, patience: float = OTHER_SECONDS) -> Any:
        """The same, at a seat whose lock the caller holds."""
        message = {"version": 1, "session": self._session, "host": "python", "request": request}
        if run := current_run.get():
            message["run"] = run
        try:
            if seat.child is not None and not seat.child.is_alive():
                seat.child.close()
                seat.child = None
            seat.child = seat.child or Child(self._command, self._environment)
            answer = seat.child.exchange(message, patience)
        except (OSError, ValueError) as cause:
            hint = "check that the `heeded` binary is installed, and try again"
            raise HeededError("heeded_unavailable", f"no answer came: {cause}", hint) from cause
        if "reply" in answer:
            return answer["reply"]
        if "error" not in answer:
            # It could not start, and has said why.
            seat.child.close()
        raise error_of(answer.get("error", answer))

    def close(self) -> None:
        for seat in self._seats if self._owner == os.getpid() else []:
            with seat.lock:
                if seat.child is not None:
                    seat.child.close()
                seat.child = None

    def _take_new_seats(self) -> None:
        self._owner = os.getpid()
        self._seats = [Seat() for _ in range(MOST_CHILDREN)]
        self._waits = 0
        weakref.finalize(self, _close, self._seats, self._owner)


def _close(seats: list[Seat], owner: int) -> None:
    for seat in seats if owner == os.getpid() else []:
        if seat.child is not None:
            seat.child.close()
