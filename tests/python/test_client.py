import asyncio
import functools
import os
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal
from urllib.error import URLError

import heeded
from shop import LESSON, Shop


class Lessons(Shop):
    def test_a_recall_is_assessed_against_its_artifact(self):
        note = self.folder / "note.txt"
        note.write_text("Refund.")
        recall = self.agent.recall("refund order 7", artifact=note)
        self.assertEqual([lesson.text for lesson in recall.lessons], [LESSON])
        note.write_text("Refund order 7.")
        assessed = self.agent.assess(recall, "applied", "It names the order.", artifact=note)
        self.assertEqual(assessed["decision"], recall.decision)

    def test_a_turn_recalls_once(self):
        first, again = (self.agent.recall("refund order 7", turn="1") for _ in range(2))
        self.assertEqual(
            (first.replayed, again.replayed, again.lessons), (False, True, first.lessons)
        )

    def test_advice_fails_open_and_other_errors_have_a_code_and_a_hint(self):
        for broken in (self.client("wrong"), self.client(None), self.client("a", binary="absent")):
            with self.assertLogs("heeded"):
                self.assertTrue(broken.recall("refund order 7").trouble.code)
                self.assertEqual(broken.instructions("refund order 7"), "")
        with self.assertRaises(heeded.HeededError) as caught:
            self.agent.assess("d-000000000000", "ignored", "No reason.")
        self.assertTrue(caught.exception.code and caught.exception.hint)

    def test_a_dead_child_is_replaced(self):
        self.agent.recall("refund order 7")
        os.kill(self.agent._link._seats[0].child._process.pid, signal.SIGKILL)
        self.assertEqual(len(self.agent.recall("refund order 7").lessons), 1)

    def test_proposals_documents_and_captures(self):
        self.assertTrue(self.agent.propose_lesson("Thank the customer."))
        self.assertTrue(
            self.agent.propose_rule(
                "[[rule]]\nid = 'a'\nruns = 'git stash'\nremind = true\nstops = ['git stash']\npasses = ['ls']"
            )
        )
        (self.folder / "policy.md").write_text("The refund window is 30 days.")
        self.owner("docs", "add", "policy", str(self.folder / "policy.md"))
        self.assertIn(
            "30 days", self.agent.search_documents("refund window")["passages"][0]["text"]
        )
        capture = self.agent.capture({"rows": [{"id": 2**70 + n} for n in range(3000)]})
        self.assertIn(str(2**70 + 2999), self.agent.read_capture(capture, "/rows/2999")["content"])


class Guarding(Shop):
    def setUp(self):
        super().setUp()
        self.trouble = None

        @self.agent.guard
        def refund(order: int, amount: Decimal, notes: list[str] | None = None) -> str:
            if self.trouble:
                raise self.trouble
            self.ran.append((order, amount))
            return f"Refunded {amount}."

        self.refund = refund
        self.enforce()

    def test_rules_see_every_digit(self):
        self.assertEqual(self.refund(2**70 + 1, Decimal("100.00")), "Refunded 100.00.")
        with self.assertRaises(heeded.NeedsApproval):
            self.refund(7, Decimal("100.000000000000000000001"))
        with self.assertRaises(heeded.Denied) as caught:
            self.refund(13, Decimal(1))
        self.assertEqual(caught.exception.rules, ("not-order-13",))
        for wrong in ("7", Decimal("NaN"), object()):
            self.assertRaises(heeded.Refused, self.refund, wrong, Decimal(1))
        self.assertEqual(self.ran, [(2**70 + 1, Decimal("100.00"))])

    def test_an_approved_call_runs_once_and_a_repeat_is_marked(self):
        with self.assertRaises(heeded.NeedsApproval) as caught:
            self.refund(7, Decimal(500))
        self.assertRaises(TimeoutError, self.agent.wait, caught.exception, timeout=0)
        threading.Thread(target=self.owner, args=("approve", caught.exception.approval)).start()
        self.assertTrue(self.agent.wait(caught.exception))

        def attempt(_):
            try:
                return self.refund(7, Decimal(500))
            except heeded.HeededError as error:
                return error.code

        with ThreadPoolExecutor(12) as threads:
            outcomes = list(threads.map(attempt, range(12)))
        self.assertEqual((outcomes.count("Refunded 500."), len(self.ran)), (1, 1))
        with self.assertRaises(heeded.Replayed) as replayed:
            self.refund(7, Decimal(500))
        self.assertEqual(replayed.exception.result, "Refunded 500.")

    def test_a_rejection_ends_the_wait_and_another_agent_cannot_watch(self):
        self.assertRaises(heeded.NeedsApproval, self.refund, 7, Decimal(500))
        approval = self.waiting()
        other = self.client(self.owner("agent", "add", "other")["token"])
        self.assertRaises(heeded.HeededError, other.decision_on, approval)
        self.owner("reject", approval)
        self.assertFalse(self.agent.wait(approval))
        self.assertRaises(heeded.Denied, self.refund, 7, Decimal(500))

    def test_an_operation_runs_once(self):
        with heeded.operation("ticket-1"):
            self.refund(7, Decimal(1))
            self.assertRaises(heeded.Replayed, self.refund, 7, Decimal(1))
        self.refund(7, Decimal(1))
        self.assertEqual(len(self.ran), 2)

    def test_a_lost_answer_holds_the_tool_and_a_plain_failure_does_not(self):
        for self.trouble in (KeyError("no such order"), TimeoutError()):
            self.assertRaises(type(self.trouble), self.refund, 7, Decimal(1))
        with self.assertRaises(heeded.Refused) as caught:
            self.refund(8, Decimal(1))
        self.assertEqual(caught.exception.code, "tool_held")

    def test_a_timeout_inside_another_error_holds_the_tool(self):
        self.trouble = URLError(TimeoutError())
        self.assertRaises(URLError, self.refund, 7, Decimal(1))
        self.assertRaises(heeded.Refused, self.refund, 8, Decimal(1))

    def test_an_async_function_under_a_plain_decorator_is_settled_when_it_ends(self):
        async def ship() -> None:
            raise TimeoutError

        ship_once = self.agent.guard(functools.wraps(ship)(lambda: ship()))
        self.agent.register("shop")
        self.assertRaises(TimeoutError, asyncio.run, ship_once())
        self.assertRaises(heeded.Refused, ship_once)

    def test_a_method_is_guarded_on_its_instance(self):
        class Till:
            total = 0

            def add(self, amount: int) -> None:
                self.total += amount

        self.assertRaisesRegex(TypeError, "instance.add", self.agent.guard, Till.add)
        till = Till()
        add = self.agent.guard(till.add)
        self.agent.register("shop")
        add(2)
        self.assertEqual(till.total, 2)

    def test_an_empty_question_and_a_long_paste_do_not_stop_the_agent(self):
        self.assertIsNone(self.agent.recall(" ").decision)
        self.assertIsNotNone(self.agent.recall("größer " * 50_000).decision)

    def test_nothing_runs_without_heeded_or_after_its_signature_has_changed(self):
        def refund(order: int, amount: Decimal, to: str = "") -> None:
            self.ran.append(order)

        clients = {"schema_drift": self.agent, "token_unknown": self.client("wrong")}
        clients["heeded_unavailable"] = self.client("a", binary="absent")
        for code, client in clients.items():
            with self.assertRaises(heeded.Refused) as caught:
                client.guard(refund)(7, Decimal(1))
            self.assertEqual((caught.exception.code, self.ran), (code, []))

    def test_it_runs_on_its_own_copy_of_structured_arguments(self):
        @dataclass
        class Parcel:
            size: Literal["small", "größer"]
            items: list[int]

        @self.agent.guard
        def ship(parcel: Parcel, *labels: str, **options: bool) -> Parcel:
            return parcel

        self.agent.register("shop")
        parcel = Parcel("größer", [1])
        shipped = ship(parcel, "a", fast=True)
        self.assertTrue(shipped == parcel and shipped.items is not parcel.items)
        self.assertRaises(heeded.Refused, ship, Parcel("huge", []))

    def test_a_harness_declares_a_run_that_the_agents_calls_join(self):
        harness = self.client(self.owner("agent", "add", "harness", "--declares-tasks")["token"])
        with harness.run("r1", agent="clerk", required=[{"tool": "refund"}]) as run:
            self.refund(7, Decimal(1))
            run.report["answer_correct"] = True
        self.assertEqual((len(run.result["calls"]), run.result["answer_correct"]), (1, True))

    def test_it_works_through_a_server(self):
        command = ["heeded", "--project=shop", "--json", "serve", "--port=0"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                url = re.search(r"http://[\d.:]+", server.stdout.readline())[0]
                remote = self.client(self.token, url=url, home=self.folder / "elsewhere")
                refund = remote.guard(self.refund.__wrapped__)
                self.assertEqual(len(remote.recall("refund order 7").lessons), 1)
                self.assertEqual(refund(7, Decimal(1)), "Refunded 1.")
                self.assertRaises(heeded.Denied, refund, 13, Decimal(1))
            finally:
                server.terminate()
        self.assertRaises(heeded.Refused, refund, 7, Decimal(1))
        with self.assertLogs("heeded"):
            self.assertEqual(remote.recall("refund order 7").lessons, ())

    def test_tasks_share_an_async_client(self):
        async def work():
            async with heeded.AsyncClient(self.token, project="shop") as agent:

                @agent.guard
                async def refund(
                    order: int, amount: Decimal, notes: list[str] | None = None
                ) -> int:
                    await asyncio.sleep(0.01)
                    return order

                cancelled = asyncio.ensure_future(refund(99, Decimal(1)))
                await asyncio.sleep(0)
                cancelled.cancel()
                orders = await asyncio.gather(*(refund(n, Decimal(1)) for n in range(20, 50)))
                return orders, (await agent.recall("refund order 7")).lessons[0].text

        self.assertEqual(asyncio.run(work()), (list(range(20, 50)), LESSON))
        self.assertEqual(self.refund(7, Decimal(1)), "Refunded 1.", "no hold is left")
