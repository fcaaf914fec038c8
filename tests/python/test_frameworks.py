"""In each real framework, with its own fake model: a lesson arrives, a call waits, and runs once."""

import asyncio

import agents
import heeded.langchain
import heeded.openai_agents
import heeded.pydantic_ai
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.models.function import FunctionModel
from shop import LESSON, Shop

PROMPT = "Refund order 7."
LARGE, FORBIDDEN = {"order": 7, "amount": 500.5}, {"order": 13, "amount": 1}


class Frameworks(Shop):
    def setUp(self):
        super().setUp()

        def refund(order: int, amount: float) -> str:
            """Refunds an order."""
            self.ran.append(order)
            return "Refunded."

        self.refund = refund

    def approve(self):
        self.assertEqual(self.ran, [])
        self.owner("approve", self.waiting())

    def check(self, first_request, last_request):
        self.assertIn(LESSON, str(first_request))
        self.assertIn("not-order-13", str(last_request))
        self.assertEqual(self.ran, [7])

    def langchain(self, invoke):
        requests = []

        class Model(GenericFakeChatModel):
            def bind_tools(self, *_, **__):
                return self

            def _generate(self, messages, *args, **kwargs):
                requests.append(messages)
                return super()._generate(messages, *args, **kwargs)

        calls = [[{"name": "refund", "args": it, "id": str(it)}] for it in (LARGE, FORBIDDEN)]
        model = Model(messages=iter([*(AIMessage("", tool_calls=it) for it in calls), "Done."]))
        tools = [tool(self.refund)]
        middleware = [heeded.langchain.HeededMiddleware(self.agent, tools)]
        graph = create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())
        self.enforce()
        thread = {"configurable": {"thread_id": "1"}}
        paused = invoke(graph, {"messages": [PROMPT]}, thread)
        self.assertEqual(paused["__interrupt__"][0].value["approval"], self.waiting())
        self.assertIn("__interrupt__", invoke(graph, Command(resume=True), thread))
        self.approve()
        invoke(graph, Command(resume=True), thread)
        self.check(requests[0], requests[-1])

    def test_langchain(self):
        self.langchain(lambda graph, *given: graph.invoke(*given))

    def test_langchain_async(self):
        self.langchain(lambda graph, *given: asyncio.run(graph.ainvoke(*given)))

    def test_openai_agents(self):
        calls = [[function_call("refund", it, call_id=str(it))] for it in (LARGE, FORBIDDEN)]
        model = ScriptedModel([*calls, [assistant_message("Done.")]])
        tools = [heeded.openai_agents.guard(self.agent, agents.function_tool(self.refund))]
        clerk = agents.Agent(name="clerk", model=model, tools=tools)
        lessons = heeded.openai_agents.lessons(self.agent)
        config = agents.RunConfig(call_model_input_filter=lessons, tracing_disabled=True)
        self.enforce()
        paused = asyncio.run(agents.Runner.run(clerk, PROMPT, run_config=config))
        state = paused.to_state()
        state.approve(*paused.interruptions)
        self.approve()
        asyncio.run(agents.Runner.run(clerk, state, run_config=config))
        self.check(model.calls[0].system_instructions, model.calls[-1].input)

    def test_pydantic_ai(self):
        requests = []
        parts = [pydantic_ai.ToolCallPart("refund", it) for it in (LARGE, FORBIDDEN)]
        parts.append(pydantic_ai.TextPart("Done."))

        def model(messages, info):
            requests.append((info.instructions, messages[-1]))
            return pydantic_ai.ModelResponse([parts.pop(0)])

        clerk = pydantic_ai.Agent(
            FunctionModel(model),
            instructions=heeded.pydantic_ai.lessons(self.agent),
            toolsets=[
                heeded.pydantic_ai.guard(self.agent, pydantic_ai.FunctionToolset([self.refund]))
            ],
            output_type=[str, pydantic_ai.DeferredToolRequests],
        )
        self.enforce()
        paused = asyncio.run(clerk.run(PROMPT))
        (call,) = paused.output.approvals
        self.assertEqual(paused.output.metadata[call.tool_call_id]["approval"], self.waiting())
        self.approve()
        resumed = pydantic_ai.DeferredToolResults(approvals={call.tool_call_id: True})
        asyncio.run(clerk.run(message_history=paused.all_messages(), deferred_tool_results=resumed))
        self.check(requests[0], requests[-1])
        self.assertIn(LESSON, requests[-1][0])
