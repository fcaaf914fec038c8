"""How both plugins reach the `heeded` binary. Every decision is made there."""

import json
import os
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Under the 8 seconds that Hermes gives a memory provider.
PATIENCE_SECONDS = 7.0


@dataclass(frozen=True)
class Binding:
    """What `heeded install hermes` wrote beside the plugin."""

    command: list[str]
    token_file: Path
    bypass: frozenset[str]
    session_resolver: str | None
    approval_resolver: str | None

    @classmethod
    def load(cls) -> "Binding | None":
        file = Path(__file__).with_name("binding.json")
        if not file.exists():
            return None
        written = json.loads(file.read_text(encoding="utf-8-sig"))
        return cls(
            command=list(written["command"]),
            token_file=Path(written["token_file"]),
            bypass=frozenset(written.get("bypass", [])),
            session_resolver=written.get("session_resolver"),
            approval_resolver=written.get("approval_resolver"),
        )

    def token(self) -> str:
        return self.token_file.read_text(encoding="utf-8").strip()

    def ask(
        self, token: str, request: dict[str, Any], run: Callable[[str], str] | None = None
    ) -> str:
        """Gives the request's result. For an admitted call, `run` gets the checked arguments."""
        with subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "HEEDED_TOKEN": token},
            encoding="utf-8",
            # Ctrl-C must reach only Hermes, so that the call can still be settled as unknown.
            start_new_session=True,
        ) as heeded:
            answer = _exchange(heeded, request)
            if run is not None and "run" in answer:
                answer = _exchange(heeded, {"result": run(answer["run"])})
            return str(answer["result"])


def _exchange(heeded: "subprocess.Popen[str]", line: dict[str, Any]) -> Any:
    if heeded.stdin is None or heeded.stdout is None:
        raise OSError("heeded has no pipes")
    watchdog = threading.Timer(PATIENCE_SECONDS, heeded.kill)
    watchdog.start()
    try:
        # Half of a surrogate pair, as a cut-off output may end in, is no text to Rust.
        text = json.dumps(line, ensure_ascii=False).encode(errors="replace").decode()
        print(text, file=heeded.stdin, flush=True)
        return json.loads(heeded.stdout.readline())
    finally:
        watchdog.cancel()
