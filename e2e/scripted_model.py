"""A model on loopback that makes the tool calls it is given, then says "done", and keeps every request.

It speaks just enough of the Anthropic Messages, Gemini, OpenAI Responses and Chat Completions protocols.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedModel:
    """`script` holds (tool, arguments) pairs, and functions to run before the call that follows them."""

    def __init__(self, script):
        self.script = list(script)
        self.requests = []
        self._turn = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, body):
        """The next call and its id. A request that offers no tools is a side errand, such as a title."""
        with self._turn:
            self.requests.append(body)
            if not json.loads(body).get("tools"):
                return None, ""
            while self.script and callable(self.script[0]):
                self.script.pop(0)()
            return (self.script.pop(0) if self.script else None), f"call_{len(self.requests)}"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        path = self.path.partition("?")[0]
        stream = next((stream for ending, stream in _PROTOCOLS.items() if path.endswith(ending)), None)
        if stream is None:
            self.send_error(404)
            return
        events = stream(*self.server.model.answer(body))
        reply = "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events
        ).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


def _anthropic(call, call_id):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "content": [], "usage": usage}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{call_id}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    return [
        {"type": "message_start", "message": message | {"model": "mock"}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def _gemini(call, _):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "done"}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def _responses(call, call_id):
    if call:
        item = {
            "type": "function_call",
            "call_id": call_id,
            "name": call[0],
            "arguments": json.dumps(call[1]),
        }
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id}},
    ]


def _chat(call, call_id):
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        delta = {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]}
    else:
        delta = {"content": "done"}
    choices = [
        {"delta": {"role": "assistant", **delta}, "finish_reason": None},
        {"delta": {}, "finish_reason": "tool_calls" if call else "stop"},
    ]
    chunk = {"id": f"chat_{call_id}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    return [chunk | {"choices": [{"index": 0, **choice}]} for choice in choices]


_PROTOCOLS = {
    "/v1/messages": _anthropic,
    ":streamGenerateContent": _gemini,
    "/responses": _responses,
    "/chat/completions": _chat,
}
