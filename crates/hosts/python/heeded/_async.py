"""The same client, for a program that must not block its event loop."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ._client import POLL_SECONDS, Client
from ._errors import NeedsApproval
from ._link import current_run
from ._records import Run

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def _in_a_thread(
    method: Callable[Concatenate[Client, Parameters], Result],
) -> "Callable[Concatenate[AsyncClient, Parameters], Coroutine[Any, Any, Result]]":
    async def awaited(
        self: "AsyncClient", /, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Result:
        return await asyncio.to_thread(method, self.sync, *args, **kwargs)

    functools.update_wrapper(awaited, method)
    return awaited


class AsyncClient:
    """It takes what `Client` takes, and has the same methods. Those that ask Heeded are awaited."""

    def __init__(self, token: str | None = None, **options: Any) -> None:
        self.sync = Client(token, **options)
        self.guard = self.sync.guard
        self.declare = self.sync.declare
        self.register = self.sync.register

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    close = _in_a_thread(Client.close)
    recall = _in_a_thread(Client.recall)
    instructions = _in_a_thread(Client.instructions)
    assess = _in_a_thread(Client.assess)
    propose_lesson = _in_a_thread(Client.propose_lesson)
    propose_rule = _in_a_thread(Client.propose_rule)
    search_documents = _in_a_thread(Client.search_documents)
    capture = _in_a_thread(Client.capture)
    read_capture = _in_a_thread(Client.read_capture)
    call = _in_a_thread(Client.call)
    decision_on = _in_a_thread(Client.decision_on)
    ask = _in_a_thread(Client.ask)

    async def wait(self, approval: NeedsApproval | str, timeout: float | None = None) -> bool:
        """As `Client.wait`. It holds no thread, and can be cancelled."""
        clock = asyncio.get_running_loop().time
        started = clock()
        while (decision := await self.decision_on(approval)) == "pending":
            if timeout is not None and clock() - started >= timeout:
                raise TimeoutError("the owner has not decided yet")
            await asyncio.sleep(POLL_SECONDS)
        return decision == "approved"

    @contextlib.asynccontextmanager
    async def run(self, name: str, *, agent: str, **declaration: object) -> AsyncIterator[Run]:
        """As `Client.run`."""
        run = await asyncio.to_thread(self.sync._start, name, agent, declaration)
        token = current_run.set(name)
        try:
            yield run
        finally:
            current_run.reset(token)
            await asyncio.to_thread(self.sync._end, run)
