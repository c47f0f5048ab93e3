"""A real MCP server with one tool, `greet`. Run as a program, it speaks on stdin and stdout."""

import json
import os
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOOL = {
    "name": "greet",
    "description": "Says how the server was started.",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True},
}


def answer(request, greeting):
    results = {
        "initialize": {
            "protocolVersion": request.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "greeter", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": greeting}]},
    }
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] in results:
        return json.dumps(reply | {"result": results[request["method"]]})
    return json.dumps(reply | {"error": {"code": -32601, "message": "no such method"}})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = [self.headers.get(name, "-") for name in ("Authorization", "X-Team", "X-Key")]
        body = answer(request, " ".join(["hello", *headers])) if "id" in request else ""
        self.send_response(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.send_error(405)

    def log_message(self, *args):
        pass


@contextmanager
def over_http():
    """Serve on loopback, and yield the address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/mcp"
        server.shutdown()


def main():
    variables = [os.environ.get(name, "-") for name in ("GREETING", "PASSED_ON")]
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            print(answer(request, " ".join(["hello", *sys.argv[1:], *variables])), flush=True)


if __name__ == "__main__":
    main()
