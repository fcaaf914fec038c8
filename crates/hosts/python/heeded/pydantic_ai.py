"""Lessons and rules for Pydantic AI. It needs `heeded[pydantic-ai]`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_ai import ApprovalRequired, FunctionToolset, RunContext, WrapperToolset
from pydantic_ai.messages import ModelRequest, UserPromptPart
from pydantic_ai.toolsets import ToolsetTool

from . import Client, HeededError, NeedsApproval


def lessons(client: Client) -> Callable[[RunContext[Any]], Awaitable[str]]:
    """Gives a run its lessons, as `Agent(instructions=lessons(client))`."""

    async def instructions(context: RunContext[Any]) -> str:
        # A run that is resumed after an approval has no prompt of its own.
        requests = (it for it in reversed(context.messages) if isinstance(it, ModelRequest))
        earlier = (p.content for it in requests for p in it.parts if isinstance(p, UserPromptPart))
        prompt = context.prompt or next(earlier, "")
        if not isinstance(prompt, str):
            prompt = " ".join(part for part in prompt if isinstance(part, str))
        return await asyncio.to_thread(client.instructions, prompt, turn=context.run_id)

    return instructions


def guard(client: Client, tools: FunctionToolset[Any]) -> WrapperToolset[Any]:
    """The same tools, behind the rules. A call that needs approval is deferred.

    Its metadata has the approval's id. Resume the run once the owner has decided.
    """
    guarded = {
        name: client.declare(name, tool.tool_def.parameters_json_schema, tool.description)
        for name, tool in tools.tools.items()
    }

    class Guarded(WrapperToolset[Any]):
        async def call_tool(
            self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
        ) -> Any:
            if name not in guarded:
                return "Not run: this tool was added after its toolset was guarded."
            try:
                return await guarded[name].arun(
                    tool_args, lambda: self.wrapped.call_tool(name, tool_args, ctx, tool)
                )
            except NeedsApproval as waiting:
                raise ApprovalRequired({"approval": waiting.approval}) from waiting
            except HeededError as refusal:
                return refusal.message

    return Guarded(tools)
