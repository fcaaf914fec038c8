"""Drives Heeded with the official Python client. Arguments: the binary, the folder, and a URL."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

heeded, folder, url = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
owner = {name: value for name, value in os.environ.items() if name != "HEEDED_TOKEN"}


def stdio():
    return stdio_client(StdioServerParameters(command=heeded, args=["mcp"], env=dict(os.environ)))


def http():
    bearer = {"authorization": f"Bearer {os.environ['HEEDED_TOKEN']}"}
    return streamable_http_client(url, http_client=create_mcp_http_client(bearer))


async def journey(transport, mode, revision):
    label = f"{transport.__name__}-{revision}"
    async with Client(transport(), mode=mode) as client:
        assert client.protocol_version == revision, client.protocol_version
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {"recall", "files__write_file", "git__git_status"} <= names

        recalled = await client.call_tool("recall", {"question": "may I create a branch?"})
        assert len(recalled.structured_content["lessons"]) == 1
        status = await client.call_tool("git__git_status", {"repo_path": str(folder)})
        assert not status.is_error and "branch" in status.content[0].text

        branch = {"repo_path": str(folder), "branch_name": f"topic/{label}"}
        denied = await client.call_tool("git__git_create_branch", branch | {"branch_name": "x"})
        assert denied.is_error and denied.structured_content["code"] == "denied"
        waiting = await client.call_tool("git__git_create_branch", branch)
        assert not (folder / ".git/refs/heads/topic" / label).exists()
        approve = [heeded, "approve", waiting.structured_content["approval"]]
        await asyncio.to_thread(subprocess.run, approve, env=owner, check=True, capture_output=True)
        for is_replay in (False, True):
            done = await client.call_tool("git__git_create_branch", branch)
            assert not done.is_error and done.meta["heeded/receipt"]["replay"] == is_replay
        assert (folder / ".git/refs/heads/topic" / label).exists()
    print(f"Python client, {label}: passed")


for transport in (stdio, http):
    asyncio.run(journey(transport, "legacy", "2025-11-25"))
    asyncio.run(journey(transport, "auto", "2026-07-28"))
