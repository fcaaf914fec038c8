"""Lessons and rules for the OpenAI Agents SDK. It needs `heeded[openai-agents]`."""

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable
from typing import Any

from agents import FunctionTool
from agents.run_config import CallModelData, ModelInputData

from . import Client, HeededError, _json


def lessons(client: Client) -> Callable[[CallModelData[Any]], Awaitable[ModelInputData]]:
    """Adds lessons to the instructions, as `RunConfig(call_model_input_filter=lessons(client))`."""

    async def add(call: CallModelData[Any]) -> ModelInputData:
        items: list[Any] = call.model_data.input
        prompt = next((it["content"] for it in reversed(items) if it.get("role") == "user"), "")
        if not isinstance(prompt, str):
            prompt = " ".join(part.get("text", "") for part in prompt)
        found = await asyncio.to_thread(client.instructions, prompt)
        instructions = "\n\n".join(filter(None, [call.model_data.instructions, found]))
        return ModelInputData(input=items, instructions=instructions or None)

    return add


def guard(client: Client, tool: FunctionTool) -> FunctionTool:
    """The same tool, behind the rules. A call that needs approval interrupts the run.

    Resume it with `state.approve` once the owner has decided. That approves nothing in Heeded.
    """
    guarded = client.declare(tool.name, tool.params_json_schema, tool.description)

    async def needs_approval(context: Any, arguments: dict[str, Any], call_id: str) -> bool:
        exact = _json.loads(getattr(context, "tool_arguments", None) or _json.dumps(arguments))
        if await asyncio.to_thread(guarded.request_approval, exact):
            return True
        own = tool.needs_approval
        return own if isinstance(own, bool) else await own(context, arguments, call_id)

    async def invoke(context: Any, text: str) -> Any:
        try:
            arguments = _json.loads(text or "{}")
        except ValueError:
            return "Not run: the arguments are not JSON."
        try:
            return await guarded.arun(arguments, lambda: tool.on_invoke_tool(context, text))
        except HeededError as refusal:
            return refusal.message

    return dataclasses.replace(tool, on_invoke_tool=invoke, needs_approval=needs_approval)
