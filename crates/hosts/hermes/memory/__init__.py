"""Heeded as a Hermes memory provider. Whatever fails, the turn goes on without lessons."""

import uuid
from typing import Any

from agent.memory_provider import MemoryProvider

from .client import Binding


class HeededMemory(MemoryProvider):  # type: ignore[misc]
    def __init__(self) -> None:
        self.session = ""
        self.turn = ""

    @property
    def name(self) -> str:
        return "heeded"

    def is_available(self) -> bool:
        try:
            return Binding.load() is not None
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def initialize(self, session_id: str, **_: Any) -> None:
        self.session = session_id

    def on_session_switch(self, new_session_id: str, **_: Any) -> None:
        self.initialize(new_session_id)

    def on_turn_start(self, turn_number: int, message: str, **_: Any) -> None:
        # Its numbers start again when a session is resumed.
        self.turn = uuid.uuid4().hex

    def system_prompt_block(self) -> str:
        """The pinned lessons. Hermes builds its system prompt at the start, and after compressing."""
        return self.ask({"ask": "start", "session": self.session})

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        session, turn = session_id or self.session, self.turn or uuid.uuid4().hex
        return self.ask({"ask": "prompt", "session": session, "turn": turn, "prompt": query})

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        """None: `recall` and `assess` come from the MCP server."""
        return []

    def ask(self, request: dict[str, Any]) -> str:
        try:
            binding = Binding.load()
            return binding.ask(binding.token(), request) if binding else ""
        except (OSError, ValueError, KeyError, TypeError):
            return ""


def register(ctx: Any) -> None:
    ctx.register_memory_provider(HeededMemory())
