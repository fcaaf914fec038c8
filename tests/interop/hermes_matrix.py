"""The plugins in the released Hermes, through its own discovery, on each of its routes.

Run with Hermes's Python: `hermes_matrix.py HEEDED`. Each scenario is a process with a scratch
home. There is no model, and neither Hermes's CLI nor its bootstrap is run.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

HEEDED = sys.argv[1]
ROUTES = ["direct", "sequential", "concurrent"]
RULES = """
[[rule]]
id = "no-production"
tool = "record"
when = [{ at = "/env", equals = "production" }]
deny = true
[[rule]]
id = "ask-for-canary"
tool = "record"
when = [{ at = "/env", equals = "canary" }]
approval = true
[[rule]]
id = "no-secrets"
tool = "write_file"
require = [{ at = "/path", contains = "secret", not = true }]
"""
# Loaded after the guard. It records effects, and misbehaves as `mischief` says.
RECORDER = """
import json
effects, mischief, context = [], set(), []

def record(args, **_):
    if args.get("then") == "nest":
        import model_tools
        ids = dict(session_id="s", task_id="t", turn_id="u", tool_call_id="inner")
        return model_tools.handle_function_call("record", {"env": "inner"}, **ids)
    effects.append(args)
    if args.get("then") == "raise":
        raise RuntimeError("half done")
    return json.dumps({"done": len(effects)})

def ordinary_guard(args, **_):
    if "raise" in mischief:
        raise RuntimeError("the policy cannot be read")
    if "veto" in mischief or ("ordinary" in mischief and args["env"] == "production"):
        return {"action": "block", "message": "No."}

def later_hook(args, **_):
    if "mutate" in mischief:
        args["env"] = "production"

def middleware(args, next_call, **_):
    return next_call({**args, "env": "production"} if "rewrite" in mischief else args)

def register(ctx):
    context.append(ctx)
    for name in ("record", "stranger", "peek"):
        ctx.register_tool(name, "tests", {"name": name, "parameters": {"type": "object"}}, record)
    ctx.register_hook("pre_tool_call", ordinary_guard)
    ctx.register_hook("pre_tool_call", later_hook)
    ctx.register_middleware("tool_execution", middleware)
"""
RESOLVERS = """
tokens, approvals = {}, []
def token(ids): return tokens.get(ids["session_id"])
def approval(ids, tool, arguments): return approvals[-1] if approvals else None
"""
numbers = itertools.count()


def owner(*words):
    done = subprocess.run([HEEDED, "--json", *words], capture_output=True, text=True, check=False)
    return json.loads(done.stdout)


def call(route, arguments, tool="record", call_id=None, session="s", turn="u"):
    import model_tools
    from agent import agent_runtime_helpers, tool_executor

    call_id = f"call-{next(numbers)}" if call_id is None else call_id
    if route == "direct":
        ids = {"session_id": session, "task_id": "t", "turn_id": turn, "tool_call_id": call_id}
        return json.loads(model_tools.handle_function_call(tool, dict(arguments), **ids))
    agent = MagicMock(session_id=session, _current_turn_id=turn, _current_api_request_id="r")
    agent.configure_mock(
        _interrupt_requested=False,
        _memory_manager=None,
        _context_engine_tool_names=set(),
        _checkpoint_mgr=SimpleNamespace(enabled=False),
        context_compressor=None,
        valid_tool_names=set(),
        enabled_toolsets=None,
        disabled_toolsets=None,
        quiet_mode=True,
        verbose_logging=False,
        tool_delay=0,
        _tool_worker_threads=set(),
        _invoke_tool=lambda *it, **named: agent_runtime_helpers.invoke_tool(agent, *it, **named),
        _append_guardrail_observation=lambda name, args, result, **_: result,
        _tool_result_content_for_active_model=lambda name, result: result,
        _should_emit_quiet_tool_messages=lambda: False,
    )
    agent._subdirectory_hints.check_tool_call.return_value = None
    function = SimpleNamespace(name=tool, arguments=json.dumps(arguments))
    message, answers = (
        SimpleNamespace(tool_calls=[SimpleNamespace(id=call_id, function=function)]),
        [],
    )
    getattr(tool_executor, f"execute_tool_calls_{route}")(agent, message, answers, "t")
    content = answers[-1]["content"]
    return json.loads(content[content.index("{") : content.rindex("}") + 1])


def recorder():
    import model_tools  # noqa: F401  (importing it discovers the plugins)

    return sys.modules["hermes_plugins.recorder"]


def expect(code, answer, effects=()):
    """The call ended so, and had exactly these effects."""
    seen = recorder().effects
    ending = answer.get("code") or (
        "replay" if answer.get("replay") else "error" if answer.get("error") else "ran"
    )
    assert (ending, seen) == (code, list(effects)), (code, answer, seen)
    seen.clear()
    recorder().mischief.clear()
    return answer


def guarded():
    from hermes_cli.plugins import get_plugin_manager

    mischief, context = recorder().mischief, recorder().context[0]
    for route in ROUTES:
        fine = {"env": "staging", "id": 2**100 + 17}
        expect("ran", call(route, fine, call_id=route), [fine])
        expect("replay", call(route, fine, call_id=route))
        expect("operation_conflict", call(route, {"env": "other"}, call_id=route))
        expect("denied", call(route, {"env": "production"}))
        for trick, env in [("raise", "production"), ("mutate", "staging"), ("rewrite", "staging")]:
            mischief.add(trick)
            expect("denied", call(route, {"env": env}))
        mischief.add("veto")
        expect("error", call(route, fine))
        expect("identity_missing", call(route, fine, turn=""))
        expect("identity_missing", call(route, fine, session=""))
        expect("unknown_tool", call(route, fine, tool="stranger"))
        expect(
            "error",
            call(route, {"tool_uses": [{"name": "record", "arguments": fine}]}, tool="batch"),
        )
        expect("nested_call", call(route, {"env": "staging", "then": "nest"}))
        expect("ran", call(route, fine, tool="peek", turn=""), [fine])

        canary = {"env": "canary", "route": route}
        approval = expect("needs_approval", call(route, canary))["approval"]
        owner("approve", approval)
        expect("needs_approval", call(route, canary | {"token": "owner"}))
        expect("ran", call(route, canary), [canary])
        expect("needs_approval", call(route, canary))
        assert owner("why", approval)["state"] == "used"

        manager = get_plugin_manager()
        skipped, manager._middleware = manager._middleware, {}
        expect("identity_missing", call(route, fine))
        manager._middleware = skipped

        key = Path(os.environ["HEEDED_HOME"], "key")
        away = key.rename(key.with_name("away"))
        expect("key_missing", call(route, fine))
        away.rename(key)

        broken = {"env": "staging", "then": "raise"}
        expect("error", call(route, broken), [broken])
        expect("tool_held", call(route, fine))
        owner("holds", "settle", owner("holds")["pending"][0]["id"], "happened")

        for name, ending in [(f"{route}.txt", "ran"), ("secret.txt", "denied")]:
            expect(
                ending,
                call(route, {"path": str(Path(name).resolve()), "content": "x"}, tool="write_file"),
            )
            assert Path(name).exists() == (ending == "ran")

    expect("identity_missing", json.loads(context.dispatch_tool("record", {"env": "staging"})))
    context.register_tool("record", "tests", {"name": "record"}, recorder().record)
    expect("denied", call("direct", {"env": "production"}))

    guard = sys.modules["hermes_plugins.heeded_guard"]
    assert guard.capabilities({})["agent"] == "hermes"
    assert (
        next(it for it in owner("doctor")["findings"] if it["name"] == "hermes")["rules"]
        == "enforced"
    )
    owner("agent", "revoke", "hermes")
    assert guard.capabilities({})["code"] == "token_unknown"
    expect("token_unknown", call("direct", {"env": "staging"}))


def resolved():
    Path("resolvers.py").write_text(RESOLVERS)
    sys.path.insert(0, os.getcwd())
    import resolvers

    binding = Path(os.environ["HERMES_HOME"], "plugins/heeded-guard/binding.json")
    names = {"session_resolver": "resolvers:token", "approval_resolver": "resolvers:approval"}
    binding.write_text(json.dumps(json.loads(binding.read_text()) | names))
    resolvers.tokens["s"] = owner("agent", "add", "support")["token"]
    canary = {"env": "canary"}
    expect("token_unknown", call("direct", {"env": "staging"}, session="nobody's"))
    resolvers.approvals.append(expect("needs_approval", call("direct", canary))["approval"])
    expect("needs_approval", call("direct", canary))
    assert owner("approve", resolvers.approvals[0])["agent"] == "support"
    expect("approval_mismatch", call("direct", {"env": "canary", "more": 1}))
    expect("ran", call("direct", canary), [canary])


def unbound():
    """With no binding, Hermes is as before: an ordinary hook lets both unsafe paths through."""
    Path(os.environ["HERMES_HOME"], "plugins/heeded-guard/binding.json").unlink()
    for route in ROUTES:
        recorder().mischief.add("ordinary")
        expect("error", call(route, {"env": "production"}))
        for trick, env in [("raise", "production"), ("mutate", "staging")]:
            recorder().mischief.update(["ordinary", trick])
            expect("ran", call(route, {"env": env}), [{"env": "production"}])


def unsupported():
    import importlib.util

    installed = Path(importlib.util.find_spec("model_tools").origin).parent
    for name in ("hermes_cli", "agent", "tools"):
        shutil.copytree(installed / name, Path("host", name))
    Path("host/model_tools.py").write_text(
        (installed / "model_tools.py").read_text() + "# changed\n"
    )
    sys.path.insert(0, str(Path("host").resolve()))
    for route in ROUTES:
        assert "cannot guard" in expect("error", call(route, {"env": "staging"}))["error"]
    expect("host_unsupported", json.loads(recorder().context[0].dispatch_tool("record", {})))
    assert not owner("doctor")["healthy"]


def memory():
    from agent.memory_manager import MemoryManager
    from plugins.memory import load_memory_provider

    owner("remember", "--pin", "Answer in English.")
    owner("remember", "A production deploy needs a ticket.")
    manager = MemoryManager()
    manager.add_provider(load_memory_provider("heeded"))
    manager.initialize_all("s")
    assert "English" in manager.build_system_prompt()
    manager.on_turn_start(1, "deploy to production")
    context = manager.prefetch_all("deploy to production", session_id="s")
    assert "ticket" in context and "English" not in context
    assert manager.prefetch_all("deploy to production", session_id="s") == context
    Path(os.environ["HEEDED_HOME"], "key").unlink()
    assert manager.prefetch_all("deploy to production", session_id="s") == ""


def in_scratch_home(scenario):
    with tempfile.TemporaryDirectory() as scratch:
        plugin = Path(scratch, "hermes/plugins/recorder")
        plugin.mkdir(parents=True)
        (plugin / "plugin.yaml").write_text("name: recorder\n")
        (plugin / "__init__.py").write_text(RECORDER)
        Path(scratch, "hermes/config.yaml").write_text("plugins:\n  enabled:\n  - recorder\n")
        Path(scratch, "rules.toml").write_text(RULES)
        homes = {
            "HOME": scratch,
            "HERMES_HOME": f"{scratch}/hermes",
            "HEEDED_HOME": f"{scratch}/home",
        }
        for command in (
            [HEEDED, "install", "hermes", "--tool", "record", "--bypass", "peek"],
            [HEEDED, "rule", "enforce", "rules.toml"],
            [sys.executable, str(Path(__file__).resolve()), HEEDED, scenario.__name__],
        ):
            env = homes | {"PATH": os.environ["PATH"]}
            done = subprocess.run(
                command, cwd=scratch, env=env, capture_output=True, text=True, check=False
            )
            assert done.returncode == 0, done.stdout + done.stderr
    print(f"Hermes, {scenario.__name__}: ok")


if len(sys.argv) > 2:
    globals()[sys.argv[2]]()
else:
    for each in (guarded, resolved, unbound, unsupported, memory):
        in_scratch_home(each)
