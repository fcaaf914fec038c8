"""Lessons and rules for LangChain's `create_agent`. It needs `heeded[langchain]`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ToolCallRequest
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import interrupt

from . import Client, GuardedTool, HeededError, NeedsApproval


class HeededMiddleware(AgentMiddleware[Any, Any]):
    """Put it last among the middleware, so that nothing changes a call after it is checked.

    A call that needs approval interrupts the graph, which needs a checkpointer. Resume it once the
    owner has decided.
    """

    def __init__(self, client: Client, guarded: Iterable[BaseTool]) -> None:
        self.client = client
        self.guarded: dict[str, GuardedTool] = {}
        for tool in guarded:
            schema = convert_to_openai_tool(tool)["function"]["parameters"]
            self.guarded[tool.name] = client.declare(tool.name, schema, tool.description)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return handler(self._with_lessons(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        return await handler(await asyncio.to_thread(self._with_lessons, request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        tool = self.guarded.get(request.tool_call["name"])
        if tool is None:
            return handler(request)
        while True:
            try:
                return tool.run(_arguments(request), lambda: handler(request))
            except HeededError as refusal:
                if message := _answer_or_pause(request, refusal):
                    return message

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        tool = self.guarded.get(request.tool_call["name"])
        if tool is None:
            return await handler(request)
        while True:
            try:
                return await tool.arun(_arguments(request), lambda: handler(request))
            except HeededError as refusal:
                if message := _answer_or_pause(request, refusal):
                    return message

    def _with_lessons(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        prompts = [message for message in request.messages if isinstance(message, HumanMessage)]
        lessons = prompts and self.client.instructions(prompts[-1].text, turn=prompts[-1].id)
        if not lessons:
            return request
        blocks = list(request.system_message.content_blocks) if request.system_message else []
        blocks.append({"type": "text", "text": lessons})
        return request.override(system_message=SystemMessage(content_blocks=blocks))


def _arguments(request: ToolCallRequest) -> dict[str, Any]:
    """With their defaults, since the tool will run with those."""
    fields = request.tool.args.items() if request.tool else ()
    defaults = {name: field["default"] for name, field in fields if "default" in field}
    return defaults | request.tool_call["args"]


def _answer_or_pause(request: ToolCallRequest, refusal: HeededError) -> ToolMessage | None:
    """`None` once the graph has been resumed. Resuming approves nothing, so Heeded is asked again."""
    if isinstance(refusal, NeedsApproval):
        interrupt({"approval": refusal.approval, "message": refusal.message})
        return None
    return ToolMessage(refusal.message, tool_call_id=request.tool_call["id"], status="error")
