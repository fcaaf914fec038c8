"""An agent's side of Heeded."""

import contextlib
import inspect
import json
import os
import subprocess
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, ParamSpec, Self, TypeVar

from . import _json, _schema
from ._child import Gone
from ._errors import HeededError, NeedsApproval, OutcomeUnknown, error_of
from ._guard import GuardedTool, call_of, guarded, log, unless_stopped
from ._link import ADVICE_SECONDS, CALL_SECONDS, Link, current_run, find_binary
from ._records import Lesson, Recall, Run

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
AnyPath = str | os.PathLike[str]

POLL_SECONDS = 0.2


class Client:
    """One agent. Threads and tasks may share it, and nothing starts before its first request.

    `token`, `url` and `home` default to HEEDED_TOKEN, HEEDED_URL and HEEDED_HOME, and `project` to
    the repository that the program runs in. What it does is recorded in the session `session`.
    """

    def __init__(
        self,
        token: str | None = None,
        *,
        url: str | None = None,
        home: AnyPath | None = None,
        project: str | None = None,
        session: str | None = None,
        binary: AnyPath | None = None,
    ) -> None:
        given = {"HEEDED_URL": url, "HEEDED_HOME": home}
        self._environment = os.environ | {k: os.fspath(v) for k, v in given.items() if v}
        self._heeded = [os.fspath(binary or find_binary())]
        self._heeded += [f"--project={project}"] if project else []
        self._tools: dict[str, GuardedTool] = {}
        self.session = session or f"python-{uuid.uuid4().hex[:12]}"
        as_agent = self._environment | ({} if token is None else {"HEEDED_TOKEN": token})
        self._link = Link([*self._heeded, "api"], as_agent, self.session)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends its processes. A later request starts one again."""
        self._link.close()

    # Lessons. They are advice, so the agent goes on without them if Heeded cannot be asked.

    def recall(
        self,
        /,
        question: str,
        *,
        turn: str | None = None,
        artifact: AnyPath | None = None,
        files: Iterable[AnyPath] = (),
        limit: int | None = None,
        **more: object,
    ) -> Recall:
        """The lessons that bear on a question. Asked again in the same `turn`, it gives the same.

        `artifact` is the file that the work is about, and `more` has the protocol's other keys.
        """
        if not question.strip():
            return Recall()
        asked = {"text": _both_ends(question), "artifact": _whole(artifact), "limit": limit} | more
        asked["files"] = [_whole(file) for file in files]
        try:
            reply = self._advice({"turn": {"id": turn or uuid.uuid4().hex, "question": asked}})
        except _Unavailable as outage:
            return _without_lessons(outage.cause)
        if reply["turn"] == "disabled":
            return Recall()
        ((kind, found),) = reply["turn"].items()
        if kind == "runtime_unavailable":
            return _without_lessons(error_of(found["cause"]))
        return Recall.of(found, replayed=kind == "replayed")

    def instructions(self, task: str, *, turn: str | None = None) -> str:
        """The pinned lessons and those for a task, as text for a model. It is empty with none."""
        started = {"conversation": turn or uuid.uuid4().hex, "task": task}
        try:
            advice = self._advice({"context_started": started})["advice"]
        except _Unavailable as outage:
            advice = {"trouble": vars(outage.cause)}
        if advice.get("trouble"):
            _without_lessons(error_of(advice["trouble"]))
        return advice.get("context") or ""

    def assess(
        self,
        recall: Recall | str,
        outcome: Literal["applied", "ignored", "refuted"],
        reason: str,
        *,
        lessons: Iterable[Lesson | str] | None = None,
        artifact: AnyPath | None = None,
    ) -> Mapping[str, Any]:
        """Records what was done with a recall's lessons: all of them, unless some are named."""
        decision = recall if isinstance(recall, str) else recall.decision
        if decision is None:
            raise HeededError("not_found", "this recall has no receipt", "see its `trouble`")
        if lessons is None:
            lessons = () if isinstance(recall, str) else recall.lessons
        assessment = {"outcome": outcome, "reason": reason, "artifact": _whole(artifact)}
        cited = {"lessons": [it if isinstance(it, str) else it.id for it in lessons]}
        return self._record("assess", "assessed", decision=decision, assessment=assessment | cited)

    def propose_lesson(self, text: str) -> str:
        """Proposes a lesson to the owner, and gives the proposal's id."""
        return str(self._record("propose_lesson", "proposed", text=text)["id"])

    def propose_rule(self, toml: str) -> str:
        """The same for an action rule, written as in a rule file."""
        return str(self._record("propose_rule", "proposed", toml=toml)["id"])

    # Documents and captures.

    def search_documents(
        self, /, query: str, *, sources: Iterable[str] = (), **more: object
    ) -> Mapping[str, Any]:
        """Cited `passages`. `more` may have `limit`, `as_of` and `jurisdiction`."""
        wanted = {"query": query} | more
        return self._record("search_documents", "retrieval", query=wanted, sources=list(sources))

    def capture(self, value: object) -> str:
        """Keeps a large value, encrypted, for this agent alone. Gives the capture's id."""
        return str(self.ask({"keep_capture": {"json": _json.dumps(value)}})["captured"])

    def read_capture(self, /, id: str, *select: str, **more: object) -> Mapping[str, Any]:
        """One page of a capture, or of the parts at these JSON pointers.

        For the next page, pass this one's `next_offset` as `offset`, and its `selection_sha256`.
        """
        reply = self.ask({"read_capture": {"id": id, "select": select} | more})
        return dict(json.loads(reply["page"]))

    # Guarded tools. Rules are authority, so a call does not run if Heeded cannot be asked.

    def guard(self, function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        """Makes a function, plain or async, run only when the rules admit its arguments."""
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"cannot guard {function.__name__}: a generator works after it returns")
        if next(iter(inspect.signature(function).parameters), None) in ("self", "cls"):
            name = function.__name__
            raise TypeError(f"cannot guard {name} in its class: use guard(instance.{name})")
        schema = _schema.of_function(function)
        return guarded(function, self.declare(function.__name__, schema, inspect.getdoc(function)))

    def declare(
        self, name: str, schema: Mapping[str, Any], description: str | None = None
    ) -> GuardedTool:
        """Guards a tool that has a JSON Schema of its own, as a framework's has."""
        tool = self._tools[name] = GuardedTool(self._link, name, schema, description or "")
        return tool

    def register(self, name: str, *, timeout: int = 60) -> list[str]:
        """As the owner: pins the schemas of the tools that this client guards, and gives their names.

        They replace the tools that were registered under `name`. A call that takes longer than
        `timeout` seconds holds its tool until it ends.
        """
        definitions = _json.dumps([tool.definition for tool in self._tools.values()])
        command = ["--json", "server", "add", name, "--tools", "-", f"--timeout={timeout}"]
        try:
            done = subprocess.run(
                [*self._heeded, *command],
                input=definitions.encode(),
                env=self._environment,
                stdout=subprocess.PIPE,
                check=False,
            )
            answer = json.loads(done.stdout)
        except (OSError, ValueError) as cause:
            raise HeededError("heeded_unavailable", f"cannot run heeded: {cause}") from cause
        if not answer["ok"]:
            raise error_of(answer)
        return list(self._tools)

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        """Has Heeded run a tool of an MCP server that is behind it, and gives the tool's result."""
        try:
            reply = self._link.ask({"call": call_of(tool, arguments)}, CALL_SECONDS)
        except HeededError as error:
            if isinstance(error.__cause__, Gone):
                message = "Heeded ended during this call, which may or may not have happened."
                raise OutcomeUnknown("outcome_unknown", message, "do not retry it") from error
            raise
        answer = _json.loads(unless_stopped(reply)["ran"]["result"])
        if "error" in answer:
            raise HeededError("upstream_error", str(answer["error"].get("message")))
        return dict(answer["result"])

    def decision_on(self, approval: NeedsApproval | str) -> str:
        """How an approval stands: `pending`, `approved`, `rejected`, `used` or `expired`."""
        id = approval if isinstance(approval, str) else approval.approval
        return str(self.ask({"approval": {"id": id}})["approval"])

    def wait(self, approval: NeedsApproval | str, timeout: float | None = None) -> bool:
        """Waits for the owner's decision. True if they approve, and the call can be made again."""
        started = time.monotonic()
        while (decision := self.decision_on(approval)) == "pending":
            if timeout is not None and time.monotonic() - started >= timeout:
                raise TimeoutError("the owner has not decided yet")
            time.sleep(POLL_SECONDS)
        return decision == "approved"

    # A harness's runs.

    @contextlib.contextmanager
    def run(self, name: str, *, agent: str, **declaration: object) -> Iterator[Run]:
        """Declares a run of `agent`, which every client's requests inside join, and then ends it.

        This client's agent must be one that may declare tasks. `required` lists the calls that the
        task needs.
        """
        run = self._start(name, agent, declaration)
        token = current_run.set(name)
        try:
            yield run
        finally:
            current_run.reset(token)
            self._end(run)

    def ask(self, request: object) -> Any:
        """The reply to any request of the agents' protocol."""
        return self._link.ask(request)

    def _start(self, name: str, agent: str, declaration: Mapping[str, object]) -> Run:
        declared = {"run": name, "agent": agent, "required": [], **declaration}
        self.ask({"start_run": {"declaration": _json.dumps(declared)}})
        return Run(name)

    def _end(self, run: Run) -> None:
        if run.report:
            self.ask({"report_run": {"run": run.name, "report": _json.dumps(run.report)}})
        run.result = self.ask({"end_run": run.name})["run"]

    def _record(self, request: str, reply: str, **fields: object) -> Mapping[str, Any]:
        return dict(self.ask({request: fields})[reply])

    def _advice(self, request: object, is_a_retry: bool = False) -> Any:
        """A request for advice names its turn, so it is safe to send again."""
        started = time.monotonic()
        try:
            return self._link.ask(request, ADVICE_SECONDS)
        except HeededError as error:
            if error.code not in ("heeded_unavailable", "token_required"):
                raise
            if is_a_retry or time.monotonic() - started > 1:
                raise _Unavailable(error) from error
        return self._advice(request, is_a_retry=True)


class _Unavailable(Exception):
    def __init__(self, cause: HeededError) -> None:
        self.cause = cause


def _both_ends(question: str) -> str:
    """A question may have 16 KiB. What is asked about a long paste stands before it or after it."""
    fits = len(question.encode(errors="replace")) <= 16 << 10
    return question if fits else f"{question[:2000]}\n{question[-2000:]}"


def _without_lessons(cause: HeededError) -> Recall:
    log.warning("Going on without lessons: %s", cause)
    return Recall(trouble=cause)


def _whole(path: AnyPath | None) -> str | None:
    return None if path is None else os.path.abspath(path)
