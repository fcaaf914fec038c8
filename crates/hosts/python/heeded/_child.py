"""One `heeded` process that answers a line with a line. The Hermes plugins have a copy."""

import contextlib
import json
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any


class Gone(OSError):
    """The process ended, or was stopped for taking too long, before it answered."""


class Child:
    """Only one thread may use it at a time."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            # Ctrl-C must reach only the agent, so that its call can still be settled.
            start_new_session=True,
        )
        self._deadline: float | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="heeded watchdog", daemon=True).start()

    def is_alive(self) -> bool:
        return not self._closed.is_set() and self._process.poll() is None

    def exchange(self, message: Mapping[str, Any], patience: float) -> Any:
        """Sends a message, and waits that many seconds for its answer."""
        requests, answers = self._process.stdin, self._process.stdout
        if requests is None or answers is None or self._closed.is_set():
            raise Gone("heeded is not running")
        # Half of a surrogate pair, as a cut-off output may end in, is no text to Rust.
        line = json.dumps(message, ensure_ascii=False).encode(errors="replace")
        self._deadline = time.monotonic() + patience
        try:
            # A process that cannot start says why, and ends without reading.
            with contextlib.suppress(BrokenPipeError):
                requests.write(line + b"\n")
                requests.flush()
            answer = answers.readline()
            if not answer.endswith(b"\n"):
                raise Gone("heeded ended before it answered")
            return json.loads(answer)
        except BaseException:
            # Its late answer would be taken for that of the next message.
            self._process.kill()
            self.close()
            raise
        finally:
            self._deadline = None

    def close(self) -> None:
        """Ends its input. It then records each call that was not settled as unknown, and ends."""
        self._closed.set()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()
        try:
            self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _watch(self) -> None:
        while not self._closed.wait(0.25):
            deadline = self._deadline
            if deadline is not None and time.monotonic() > deadline:
                self._process.kill()
