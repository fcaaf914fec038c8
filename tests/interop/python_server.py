"""The official Python SDK's server over HTTP: python_server.py PORT sse|json [CERTIFICATE KEY]"""

import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer

port, form, *tls = sys.argv[1:]
server = MCPServer("sums", instructions="Add small numbers.")


@server.tool()
async def add(a: int, b: int, context: Context) -> str:
    await context.report_progress(1, 2)
    return str(a + b)


app = server.streamable_http_app(json_response=form == "json", stateless_http=form == "json")
files = dict(zip(("ssl_certfile", "ssl_keyfile"), tls, strict=False))
uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="error", **files)
