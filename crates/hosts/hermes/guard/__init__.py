"""Heeded's guard for Hermes.

A hook cannot enforce: Hermes runs the tool when a hook raises, and runs what a later one rewrote.
So this plugin owns each tool's handler, which sees the final arguments on every route. Middleware
only passes it the call's ids.
"""

import contextlib
import hashlib
import json
import pkgutil
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from .client import Binding

Handler = Callable[..., Any]

# The files of hermes-agent 0.19.0 that decide how a call reaches its handler.
BOUNDARY = {
    "model_tools.py": "30a2dcb33685783935f66abef6839d06736c90196a89dd034c91c4e6eb65c2db",
    "tools/registry.py": "4cda0ed6f9f6510c957b6cda07921f30683842747e6cb2aa87a06bb4e5669f3d",
    "hermes_cli/plugins.py": "0f6c28614bebb7444392625a63c2b3186039f04238fe6ca79ad62d4849b0551c",
    "hermes_cli/middleware.py": "699f514c4f437670e345277de7b105a8a7b18e052af68b1a2bbef904eef99f6c",
    "agent/tool_executor.py": "1036cd27e23e17f8d8ede3a2bf812965a31675d444e0a34a53dea8aeae235e26",
    "agent/agent_runtime_helpers.py": (
        "81a115aa264032da7d4e3056e677fbcefa75b6dbeb3a5f7f1cee7d29621d7c00"
    ),
    "tools/code_execution_tool.py": (
        "75f763228219d47b36954f9fbe1f77227236ed23cdf48f275b4e5b7c9ff9ea2d"
    ),
}
IDS = ("session_id", "task_id", "turn_id", "tool_call_id")
# The proxy guards these itself.
PROXIED = "mcp__heeded__"

_called: ContextVar[tuple[str, dict[str, str]] | None] = ContextVar("heeded_call", default=None)
_in_handler: ContextVar[bool] = ContextVar("heeded_in_handler", default=False)


def refusal(code: str, why: str) -> str:
    return json.dumps({"error": f"Not run: {why}.", "code": code})


class Guard:
    """With no binding, or on another host than the one that was tested, every tool refuses."""

    def __init__(self, binding: Binding | None, is_supported: bool) -> None:
        self.binding = binding
        self.is_supported = is_supported

    def covers(self, tool: str) -> bool:
        is_declared_read = self.binding is not None and tool in self.binding.bypass
        return not is_declared_read and not tool.startswith(PROXIED)

    def token(self, binding: Binding, ids: dict[str, str]) -> str:
        if binding.session_resolver is None:
            return binding.token()
        # An empty token is nobody's. It never stands for the owner.
        return str(pkgutil.resolve_name(binding.session_resolver)(dict(ids)) or "")

    def call(self, tool: str, arguments: dict[str, Any], execute: Handler) -> Any:
        named, ids = _called.get() or ("", {})
        if self.binding is None or not self.is_supported:
            return refusal("host_unsupported", "Heeded cannot guard this Hermes")
        if _in_handler.get():
            return refusal("nested_call", "a guarded tool may not call another")
        if named != tool or not all(ids.values()):
            return refusal("identity_missing", "the call lacks its session, task, turn or call id")

        started: list[bool] = []
        results: list[Any] = []

        def run(checked: str) -> str:
            started.append(True)
            outer = _in_handler.set(True)
            try:
                results.append(execute(json.loads(checked)))
            finally:
                _in_handler.reset(outer)
            return (
                results[0] if isinstance(results[0], str) else json.dumps(results[0], default=str)
            )

        try:
            final = json.dumps(arguments, allow_nan=False)
            request = {"ask": "call", "tool": tool, "arguments": final, "ids": ids}
            if resolver := self.binding.approval_resolver:
                approval = pkgutil.resolve_name(resolver)(dict(ids), tool, json.loads(final))
                request["approval"] = approval
            answer = self.binding.ask(self.token(self.binding, ids), request, run)
        except Exception:
            if started and not results:
                raise
            answer = refusal("guard_unavailable", "Heeded cannot be reached")
        # A result is true even if it could not be recorded. The hold covers the rest.
        return results[0] if results else answer

    def own(self, registry: Any, register: Handler, name: str) -> None:
        entry = registry.get_entry(name)
        if entry is None or not self.covers(name):
            return
        handler, is_async = getattr(entry.handler, "unguarded", (entry.handler, entry.is_async))

        def guarded(arguments: dict[str, Any], /, **context: Any) -> Any:
            def execute(checked: dict[str, Any]) -> Any:
                result = handler(checked, **context)
                return (
                    pkgutil.resolve_name("model_tools:_run_async")(result) if is_async else result
                )

            return self.call(name, arguments, execute)

        vars(guarded)["unguarded"] = (handler, is_async)
        kept = {key: getattr(entry, key) for key in entry.__slots__}
        register(**kept | {"handler": guarded, "is_async": False}, override=True)

    def own_all(self) -> None:
        """Also those that are registered later, or registered again."""
        registry = pkgutil.resolve_name("tools.registry:registry")
        register = type(registry).register.__get__(registry)

        def register_and_own(name: str, *more: Any, **named: Any) -> None:
            with registry._lock:
                register(name, *more, **named)
                self.own(registry, register, name)

        with registry._lock:
            registry.register = register_and_own
            for name in registry.get_all_tool_names():
                self.own(registry, register, name)

    def veto(self, tool_name: str, **_: Any) -> dict[str, str] | None:
        """For a host whose handlers may not be ours. It is the best that can be done there."""
        block = {"action": "block", "message": "Not run: Heeded cannot guard this Hermes."}
        return block if self.covers(tool_name) else None


def pass_ids(tool_name: str, args: dict[str, Any], next_call: Handler, **context: Any) -> Any:
    outer = _called.set((tool_name, {key: str(context.get(key) or "") for key in IDS}))
    try:
        return next_call(args)
    finally:
        _called.reset(outer)


def is_supported() -> bool:
    try:
        root = Path(pkgutil.resolve_name("hermes_cli").__file__).parent.parent
        found = {it: hashlib.sha256((root / it).read_bytes()).hexdigest() for it in BOUNDARY}
    except (OSError, ImportError):
        return False
    return found == BOUNDARY


def capabilities(ids: dict[str, str]) -> Any:
    """Who a session is to Heeded, and which tools it may use. Its token is checked afresh."""
    binding = Binding.load()
    if binding is None:
        return {"error": "There is no binding.", "code": "unbound"}
    token = Guard(binding, is_supported()).token(binding, ids)
    return json.loads(binding.ask(token, {"ask": "capabilities"}))


def register(ctx: Any) -> None:
    try:
        binding = Binding.load()
        if binding is None:
            return
    except (OSError, ValueError, KeyError, TypeError):
        binding = None
    guard = Guard(binding, is_supported())
    try:
        guard.own_all()
        ctx.register_middleware("tool_execution", pass_ids)
    except Exception:  # noqa: BLE001  (Hermes would only log it, and run unguarded)
        guard.is_supported = False
    if not guard.is_supported:
        ctx.register_hook("pre_tool_call", guard.veto)
    with contextlib.suppress(OSError):
        status = {"supported": guard.is_supported}
        Path(__file__).with_name("status.json").write_text(json.dumps(status), encoding="utf-8")
