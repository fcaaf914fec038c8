"""How both plugins reach the `heeded` binary. Every decision is made there."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .child import Child

# Under the 8 seconds that Hermes gives a memory provider.
PATIENCE_SECONDS = 7.0
# Heeded waits out a store that is down for 30 seconds, since only it has the call's result.
SETTLING_SECONDS = 40.0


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
        heeded = Child(self.command, {**os.environ, "HEEDED_TOKEN": token})
        try:
            answer = heeded.exchange(request, PATIENCE_SECONDS)
            if run is not None and "run" in answer:
                answer = heeded.exchange({"result": run(answer["run"])}, SETTLING_SECONDS)
            return str(answer["result"])
        finally:
            heeded.close()
