"""What Prometheus reads. No label holds a user, a conversation or anything said."""

import structlog
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from structlog.typing import EventDict

from nca.runtime.gateway.state.admission import Admission
from nca.runtime.loop.records import Turn

SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)


class Metrics:
    def __init__(self, admission: Admission) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._requests = self._counter("requests", "Requests.", "method", "route", "status")
        self._turns = self._counter("turns", "Turns answered.", "mode")
        self._tokens = self._counter("tokens", "The reasoner's tokens in those turns.", "kind")
        self._fallbacks = self._counter("fallbacks", "Warnings that this process logged.", "event")
        self._seconds = self._histogram("request_seconds", "Until a reply's last byte.", "route")
        self._steps = self._histogram("turn_seconds", "Until the end of a turn's step.", "step")
        self._gauge("open_requests", "Requests being answered.").set_function(
            lambda: admission.requests
        )
        self._gauge("running_turns", "Turns running.").set_function(lambda: admission.running_turns)
        self._gauge("waiting_turns", "Turns queued.").set_function(lambda: admission.waiting_turns)
        self.pending = self._gauge("pending_messages", "Stored messages not yet encoded.")
        self.alive = self._gauge("actor_alive", "Whether an actor answers.", "name")

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def count_turn(self, turn: Turn) -> None:
        self._turns.labels(turn.mode).inc()
        for kind, tokens in turn.usage:
            self._tokens.labels(kind.removesuffix("_tokens")).inc(tokens)
        for step, milliseconds in turn.timings.items():
            self._steps.labels(step).observe(milliseconds / 1000)

    def count_warnings(self) -> None:
        """Every fallback is logged as a warning, so the log is the one place to count them."""

        def count(_: object, level: str, line: EventDict) -> EventDict:
            if level == "warning":
                self._fallbacks.labels(line["event"]).inc()
            return line

        structlog.configure(processors=[count, *structlog.get_config()["processors"]])

    def _counter(self, name: str, help: str, *labels: str) -> Counter:
        return Counter(name, help, labels, "nca", registry=self.registry)

    def _gauge(self, name: str, help: str, *labels: str) -> Gauge:
        return Gauge(name, help, labels, "nca", registry=self.registry)

    def _histogram(self, name: str, help: str, *labels: str) -> Histogram:
        return Histogram(name, help, labels, "nca", registry=self.registry, buckets=SECONDS)
