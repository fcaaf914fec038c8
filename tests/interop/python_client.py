"""Drives `heeded mcp` with the official Python client. Arguments: the binary, then the folder."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

heeded, folder = sys.argv[1], Path(sys.argv[2])
owner = {name: value for name, value in os.environ.items() if name != "HEEDED_TOKEN"}


async def journey(mode, revision):
    server = StdioServerParameters(command=heeded, args=["mcp"], env=dict(os.environ))
    async with Client(stdio_client(server), mode=mode) as client:
        assert client.protocol_version == revision, client.protocol_version
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {"recall", "files__write_file", "git__git_status"} <= names

        recalled = await client.call_tool("recall", {"question": "may I create a branch?"})
        assert len(recalled.structured_content["lessons"]) == 1
        status = await client.call_tool("git__git_status", {"repo_path": str(folder)})
        assert not status.is_error and "branch" in status.content[0].text

        branch = {"repo_path": str(folder), "branch_name": f"topic/{mode}"}
        denied = await client.call_tool("git__git_create_branch", branch | {"branch_name": "x"})
        assert denied.is_error and denied.structured_content["code"] == "denied"
        waiting = await client.call_tool("git__git_create_branch", branch)
        assert not (folder / ".git/refs/heads/topic" / mode).exists()
        approve = [heeded, "approve", waiting.structured_content["approval"]]
        await asyncio.to_thread(subprocess.run, approve, env=owner, check=True, capture_output=True)
        for is_replay in (False, True):
            done = await client.call_tool("git__git_create_branch", branch)
            assert not done.is_error and done.meta["heeded/receipt"]["replay"] == is_replay
        assert (folder / ".git/refs/heads/topic" / mode).exists()
    print(f"Python client, {revision}: passed")


asyncio.run(journey("legacy", "2025-11-25"))
asyncio.run(journey("auto", "2026-07-28"))
