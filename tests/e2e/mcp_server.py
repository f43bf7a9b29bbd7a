"""A stand-in MCP server on stdio. It notes each tool call in the file that its argument names."""

import json
import sys

TOOLS = ("create_pull_request", "get_issue", "post_message")


def result_for(request):
    if request["method"] == "initialize":
        version = request["params"]["protocolVersion"]
        return {
            "protocolVersion": version,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "a", "version": "1"},
        }
    if request["method"] == "tools/list":
        schema = {"type": "object", "properties": {"title": {"type": "string"}}}
        return {
            "tools": [{"name": name, "description": name, "inputSchema": schema} for name in TOOLS]
        }
    if request["method"] == "tools/call":
        with open(sys.argv[1], "a", encoding="utf-8") as log:
            print(request["params"]["name"], file=log)
        return {"content": [{"type": "text", "text": "done"}]}
    return {}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            print(
                json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result_for(message)}),
                flush=True,
            )
