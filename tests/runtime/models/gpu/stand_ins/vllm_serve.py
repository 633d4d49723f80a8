"""Stands in for `vllm serve`. It refuses any flag or field that was not found in vLLM 0.35.0.

Like the real one it has an engine process that outlives it, and it constrains output, caches
prefixes, calls tools and honours priority only if its flags say so.
"""

import argparse
import heapq
import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MACHINE = Path(os.environ["STAND_IN_MACHINE"])
FIELDS = {"model", "messages", "stream", "stream_options", "max_tokens", "temperature"}
FIELDS |= {"response_format", "tools", "priority", "ignore_eos"}

parser = argparse.ArgumentParser(prog="vllm", allow_abbrev=False)
parser.add_argument("command", choices=["serve"])
parser.add_argument("folder", type=Path)
for flag in ("host", "served-model-name", "tool-call-parser", "reasoning-parser"):
    parser.add_argument(f"--{flag}")
for flag in ("port", "max-model-len", "max-num-seqs", "max-num-batched-tokens"):
    parser.add_argument(f"--{flag}", type=int)
for flag in ("default-chat-template-kwargs", "structured-outputs-config"):
    parser.add_argument(f"--{flag}", type=json.loads, default={})
for flag in ("enable-prompt-tokens-details", "enable-auto-tool-choice", "disable-log-stats"):
    parser.add_argument(f"--{flag}", action="store_true")
parser.add_argument("--disable-uvicorn-access-log", action="store_true")
parser.add_argument("--enable-prefix-caching", action=argparse.BooleanOptionalAction)
parser.add_argument("--gpu-memory-utilization", type=float, required=True)
parser.add_argument("--scheduling-policy", choices=["fcfs", "priority"], default="fcfs")
flags = parser.parse_args()


class Queue:
    """Long calls keep their places until a short one waits too, so no test depends on speed."""

    def __init__(self):
        self.changed = threading.Condition()
        self.waiting, self.running, self.arrived, self.long_calls = [], 0, 0, 0
        self.freed_one = self.short_came = False

    def enter(self, body):
        with self.changed:
            self.arrived += 1
            self.long_calls += "ignore_eos" in body
            self.short_came |= self.long_calls > 0 and "ignore_eos" not in body
            ranked = flags.scheduling_policy == "priority"
            ticket = (body.get("priority", 0) if ranked else 0, self.arrived)
            heapq.heappush(self.waiting, ticket)
            self.changed.notify_all()
            self.changed.wait_for(
                lambda: self.waiting[0] == ticket and self.running < flags.max_num_seqs
            )
            heapq.heappop(self.waiting)
            self.running += 1
            self.changed.notify_all()

    def leave(self, body):
        if "ignore_eos" in body:
            with self.changed:
                self.changed.wait_for(lambda: self.long_calls == 5 * flags.max_num_seqs)
                self.changed.wait_for(lambda: self.short_came or not self.freed_one)
                self.freed_one = True
            time.sleep(0.2)
        with self.changed:
            self.running -= 1
            self.changed.notify_all()


queue, prompts = Queue(), [""]


def reply_to(body):
    if "tools" in body:
        return {"tool_calls": [{"function": {"name": body["tools"][0]["function"]["name"]}}]}
    if schema := body.get("response_format", {}).get("json_schema", {}).get("schema"):
        fields = schema["properties"].items()
        return {"content": json.dumps({name: f.get("enum", [""])[0] for name, f in fields})}
    thinks = flags.default_chat_template_kwargs.get("enable_thinking", True)
    return {"content": "<think>Hm.</think>Paris." if thinks else "Paris."}


def usage_of(body):
    prompt = " ".join(message["content"] for message in body["messages"])
    shared = max((os.path.commonprefix([prompt, earlier]) for earlier in prompts), key=len)  # noqa: RUF071
    prompts.append(prompt)
    reported = flags.enable_prefix_caching and flags.enable_prompt_tokens_details
    details = {"cached_tokens": len(shared.split())} if reported else None
    return {"prompt_tokens": len(prompt.split()), "prompt_tokens_details": details}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hung = (MACHINE / f"hang-{os.getpid()}").exists()
        status = {"/health": 200, "/health_generate": 503 if hung else 200}.get(self.path)
        if status:
            self.send(status, {})
        elif self.is_ours():
            self.send(200, {"data": [{"id": flags.served_model_name}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.is_ours():
            return
        if body.keys() - FIELDS or ("tools" in body and not flags.enable_auto_tool_choice):
            self.send(500, {"error": f"unexpected fields among {sorted(body)}"})
            return
        with (MACHINE / f"calls-{os.getpid()}.jsonl").open("a") as calls:
            calls.write(json.dumps(body) + "\n")
        queue.enter(body)
        self.send_response(200)
        self.end_headers()
        chunk = {"choices": [{"delta": reply_to(body)}], "usage": usage_of(body)}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        queue.leave(body)
        self.wfile.write(b"data: [DONE]\n\n")

    def is_ours(self):
        if not (ours := self.headers["Authorization"] == f"Bearer {os.environ['VLLM_API_KEY']}"):
            self.send(401, {"error": "Unauthorized"})
        return ours

    def send(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


if (MACHINE / "crash").exists():
    sys.exit("(EngineCore) torch.OutOfMemoryError: CUDA out of memory.\nRuntimeError: See above.")
started = {
    "pid": os.getpid(),
    "engine": subprocess.Popen(["sleep", "600"]).pid,
    "model": flags.served_model_name,
    "gpu": os.environ["CUDA_VISIBLE_DEVICES"],
    "share": flags.gpu_memory_utilization,
    "port": flags.port,
    "at": time.time(),
}
(partial := MACHINE / f"partial-{os.getpid()}").write_text(json.dumps(started))
partial.rename(MACHINE / f"server-{os.getpid()}.json")
while (MACHINE / "slow").exists():
    time.sleep(0.02)
ThreadingHTTPServer.request_queue_size = 1024
ThreadingHTTPServer((flags.host, flags.port), Handler).serve_forever()
