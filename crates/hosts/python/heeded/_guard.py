"""Running one of the agent's own tools: admitted first, run once, and then settled."""

import asyncio
import contextlib
import copy
import functools
import hashlib
import inspect
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from . import _json
from ._errors import HeededError, Replayed, refusal_of
from ._link import Link, Seat

Result = TypeVar("Result")

log = logging.getLogger("heeded")
current_operation: ContextVar[str | None] = ContextVar("heeded operation", default=None)


@contextlib.contextmanager
def operation(key: str) -> Iterator[None]:
    """Names the guarded call that is made inside. A repeat raises `Replayed`, and runs nothing."""
    token = current_operation.set(key)
    try:
        yield
    finally:
        current_operation.reset(token)


def call_of(tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    try:
        text = _json.dumps(arguments)
        # Any other text would reach the rules changed.
        text.encode()
    except (TypeError, ValueError, RecursionError) as cause:
        refusal = {"code": "invalid_arguments", "message": f"Not run: {cause}."}
        raise refusal_of(refusal) from cause
    key = current_operation.get()
    return {"tool": tool, "arguments": text, "operation": f"{tool} {key}" if key else None}


def unless_stopped(reply: Mapping[str, Any]) -> Mapping[str, Any]:
    if "refused" in reply:
        raise refusal_of(reply["refused"])
    if earlier := reply.get("replayed"):
        said = f"Nothing ran. This call had already run, as {earlier['call']}, which answered: "
        replayed = Replayed("replayed", said + earlier["result"])
        replayed.call, replayed.result = earlier["call"], earlier["result"]
        with contextlib.suppress(ValueError):
            replayed.result = _json.loads(earlier["result"])
        raise replayed
    return reply


@dataclass(frozen=True)
class Permit:
    """An admitted call. The process that admitted it must also hear how it ended."""

    link: Link
    seat: Seat
    id: str | None

    def answered(self, result: object) -> None:
        try:
            text = _json.dumps(result)
        except (TypeError, ValueError, RecursionError):
            text = _json.dumps(repr(result))
        self.settle("answered", text)

    def raised(self, error: BaseException) -> None:
        # After a lost connection or an interruption, nobody knows whether the work was done.
        is_lost = any(map(_is_a_lost_answer, _with_causes(error)))
        effect = "unknown" if is_lost or not isinstance(error, Exception) else "failed"
        self.settle(effect, f"{type(error).__name__}: {error}")

    def settle(self, effect: str, text: str) -> None:
        if self.id is None:
            return
        request = {"settle": {"call": self.id, "effect": {effect: text}}}
        try:
            with self.seat.lock:
                self.link.ask_at(self.seat, request)
        except HeededError as error:
            # The work is done, so its caller still gets the result.
            log.error(
                "The end of %s was not recorded, so its tool will be held: %s", self.id, error
            )


def _with_causes(error: BaseException) -> list[BaseException]:
    """An error and those that it wraps. `urllib` keeps its cause in `reason`."""
    chain = [error]
    for link in chain:
        for cause in (link.__cause__, link.__context__, getattr(link, "reason", None)):
            if isinstance(cause, BaseException) and cause not in chain:
                chain.append(cause)
    return chain


def _is_a_lost_answer(error: BaseException) -> bool:
    """HTTP libraries share no base class for this, but they name theirs alike."""
    signs = ("Timeout", "Connection", "NetworkError", "RemoteProtocol", "IncompleteRead")
    return any(sign in kind.__name__ for kind in type(error).__mro__ for sign in signs)


async def _await_and_settle(permit: Permit, work: Callable[[], Awaitable[Result]]) -> Result:
    try:
        with _no_operation():
            result = await work()
    except BaseException as error:
        await asyncio.shield(asyncio.to_thread(permit.raised, error))
        raise
    await asyncio.shield(asyncio.to_thread(permit.answered, result))
    return result


class GuardedTool:
    """A tool of the agent's own, whose calls Heeded admits. `Client.declare` makes one."""

    def __init__(self, link: Link, name: str, schema: Mapping[str, Any], description: str) -> None:
        self.name = name
        self.definition = {"name": name, "description": description, "inputSchema": schema}
        self._link = link
        self._digest = hashlib.sha256(_json.dumps(schema, sort_keys=True).encode()).hexdigest()

    def run(self, arguments: Mapping[str, Any], work: Callable[[], Result]) -> Result:
        """Does `work` once, if these arguments are admitted. It must use exactly them."""
        permit = self._admit(arguments)
        try:
            with _no_operation():
                result = work()
        except BaseException as error:
            permit.raised(error)
            raise
        if inspect.iscoroutine(result):
            # An async function under a plain decorator has not begun yet.
            coroutine = result
            return cast(Result, _await_and_settle(permit, lambda: coroutine))
        permit.answered(result)
        return result

    async def arun(
        self, arguments: Mapping[str, Any], work: Callable[[], Awaitable[Result]]
    ) -> Result:
        """The same, for work that is awaited."""
        admitting = asyncio.ensure_future(asyncio.to_thread(self._admit, arguments))
        try:
            permit = await asyncio.shield(admitting)
        except asyncio.CancelledError:
            # It may still be admitted, and would then hold its tool though it never ran.
            with contextlib.suppress(HeededError):
                await asyncio.to_thread((await admitting).settle, "failed", "It was cancelled.")
            raise
        return await _await_and_settle(permit, work)

    def request_approval(self, arguments: Mapping[str, Any]) -> str | None:
        """Asks the owner about a call that needs their approval, and gives the approval's id.

        `None` if the call waits for nothing. Nothing is admitted.
        """
        try:
            reply = self._link.ask({"request_approval": self._call(arguments)})
        except HeededError:
            # Running it will be refused, with the cause.
            return None
        refusal = reply.get("refused", {}) if isinstance(reply, dict) else {}
        return refusal["approval"] if refusal.get("code") == "needs_approval" else None

    def _call(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return call_of(self.name, arguments) | {"live_schema": self._digest}

    def _admit(self, arguments: Mapping[str, Any]) -> Permit:
        call = self._call(arguments)
        try:
            with self._link.seat() as seat:
                reply = self._link.ask_at(seat, {"admit": call})
        except HeededError as error:
            message = f"Not run, because the rules could not be checked: {error.message}."
            refusal = {"code": error.code, "message": message, "hint": error.hint}
            raise refusal_of(refusal) from error
        return Permit(self._link, seat, unless_stopped(reply)["admitted"]["id"])


def _no_operation() -> contextlib.AbstractContextManager[None]:
    """A guarded call inside another is not the operation that was named."""
    return operation("")


def guarded(function: Callable[..., Any], tool: GuardedTool) -> Callable[..., Any]:
    signature = inspect.signature(function)
    gathering = [it.name for it in signature.parameters.values() if it.kind is it.VAR_KEYWORD]

    def bind(args: Any, kwargs: Any) -> tuple[dict[str, Any], Callable[[], Any]]:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        # A copy of its own, which no other thread can change after it is checked.
        bound.arguments = copy.deepcopy(bound.arguments)
        arguments = dict(bound.arguments)
        for name in gathering:
            arguments = arguments.pop(name) | arguments
        return arguments, lambda: function(*bound.args, **bound.kwargs)

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        return tool.run(*bind(args, kwargs))

    @functools.wraps(function)
    async def arun(*args: Any, **kwargs: Any) -> Any:
        return await tool.arun(*bind(args, kwargs))

    return arun if inspect.iscoroutinefunction(function) else run
