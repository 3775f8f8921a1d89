"""Gives a task to the first of its lanes that answers."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar

import httpx

from bot.agents import review
from bot.agents.builtin import Conversation, tool_round_trip
from bot.agents.cli import run as cli
from bot.agents.cli.adapters import ADAPTERS
from bot.agents.client import Client, ServerFacts, Timeouts
from bot.agents.deadline import Deadline
from bot.agents.endpoint import Endpoint, Unconfigured, endpoints, named_lane
from bot.agents.meter import Meter
from bot.agents.prompt import Prompt, compose
from bot.agents.task import Session, Task, Trace
from bot.agents.wire.errors import ProviderError
from bot.agents.wire.protocol import Request, UserMessage, assistant_message
from bot.config.model import Config
from bot.engine.result import Result
from bot.errors import StepError
from bot.sandbox.redact import Redactor

T = TypeVar("T")
_CONVERSE_SECONDS = 1800
_PROBE_SECONDS = 240
_HANDOVER = "Another model began this step and dropped out. The workspace may hold some of its work."


class Lanes:
    def __init__(self, config: Config, redactor: Redactor, timeouts: Timeouts | None = None) -> None:
        self._config = config
        self._redactor = redactor
        self._timeouts = timeouts or Timeouts()
        self._servers: dict[tuple[str, str], ServerFacts] = defaultdict(ServerFacts)

    def answer(self, task: Task) -> Result:
        route = self._route(endpoints(self._config, task.node.role, task.node.routes))
        box, ledger = task.box(), task.ledger()  # before the clock starts: this may run the project's setup
        deadline = Deadline(task.meter, task.stop, task.node.timeout)
        start = Session(task, self._config, self._client(route[0], deadline), box, ledger)

        def ask(part: str, endpoint: Endpoint) -> Result:
            session = replace(start, client=self._client(endpoint, deadline, hurried=endpoint is not route[-1]))
            begun = task.trace.fallbacks and task.meter.usage.tool_calls and task.node.writes != ()
            return _work(session, compose(session, part, _HANDOVER if begun else ""))

        try:
            results = [self._first(route, task.trace, partial(ask, part)) for part in self._parts(task, route)]
            return review.whole(results, task.node.outcomes)
        except StepError as error:
            raise StepError(error.code, self._redactor.text(str(error))) from None
        finally:
            deadline.charge()

    def converse(self, system: str, messages: Sequence[str], meter: Meter | None = None, role: str = "drafter") -> str:
        """The model's next message, with no tools and no workspace. `messages` alternate, beginning with the user's."""
        deadline = Deadline(meter or Meter(self._config.budgets.step, "step"), threading.Event(), _CONVERSE_SECONDS)
        redact = self._redactor.text
        said = [redact(text) for text in messages]
        history = [assistant_message(text) if index % 2 else UserMessage(text) for index, text in enumerate(said)]
        request = Request(redact(system), history)
        route = self._route(endpoints(self._config, role))
        reply = self._first(route, Trace(), lambda endpoint: self._client(endpoint, deadline, True).send(request))
        if reply.ending != "whole":
            why = "was cut short. Raise the lane's max_tokens" if reply.ending == "cut" else "is a refusal"
            raise StepError("bad_result", f"The model's reply {why}.")
        return redact(reply.text)

    def probe(self, name: str) -> None:
        """Raises StepError unless the lane is set up, and its model calls a tool and then reads the tool's answer."""
        lane = named_lane(self._config, name)
        (endpoint,) = self._route([Endpoint(name, lane)])
        if lane.adapter == "command" or (lane.adapter in ADAPTERS and not lane.model):
            return  # only the CLI knows what to ask for
        deadline = Deadline(Meter(self._config.budgets.step, "step"), threading.Event(), _PROBE_SECONDS)
        client = replace(self._client(endpoint, deadline), timeouts=replace(self._timeouts, tries=1, stall=60))
        self._first([endpoint], Trace(), lambda _: tool_round_trip(client))

    @cached_property
    def _http(self) -> httpx.Client:
        return httpx.Client()

    def _client(self, endpoint: Endpoint, deadline: Deadline, hurried: bool = False) -> Client:
        timeouts = self._timeouts.shortened() if hurried else self._timeouts
        server = self._servers[endpoint.name, endpoint.lane.model]
        return Client(endpoint, self._http, deadline, self._redactor, timeouts, server)

    def _route(self, route: list[Endpoint]) -> list[Endpoint]:
        """Checks the first lane. One that is not set up is reported, since falling back would hide the mistake."""
        try:
            _require_setup(route[0])
        except Unconfigured as error:
            raise StepError("model-unavailable", f"Lane {route[0]} cannot be used: {error}.") from None
        return route

    def _parts(self, task: Task, route: list[Endpoint]) -> list[str]:
        if task.node.role != "reviewer":
            return [""]
        # A character for each token of the smallest window fills about a third of it.
        return review.parts(self._redactor.text(task.diff()), min(endpoint.context_tokens for endpoint in route))

    def _first(self, route: list[Endpoint], trace: Trace, ask: Callable[[Endpoint], T]) -> T:
        """A lane that fails is dropped from `route`, so the rest of the step does not wait for it again."""
        while route:
            trace.model = route[0].lane.model or route[0].lane.adapter
            try:
                _require_setup(route[0])
                return ask(route[0])
            except ProviderError as error:
                trace.fallbacks.append(self._redactor.text(f"{route.pop(0)}: {error}"))
        raise StepError("model-unavailable", f"No lane answered. {'; '.join(trace.fallbacks)}.")


def _require_setup(endpoint: Endpoint) -> None:
    if endpoint.lane.adapter in ADAPTERS:
        cli.find_program(endpoint)
    elif not endpoint.lane.model:
        raise endpoint.lacks("model")
    if endpoint.has_provider:
        endpoint.headers(endpoint.wire, {})


def _work(session: Session, prompt: Prompt) -> Result:
    session.record("prompt", f"{prompt.system}\n\n{prompt.task}")
    if session.client.endpoint.lane.adapter in ADAPTERS:
        return cli.answer(session, prompt)
    return Conversation(session, prompt).answer()
