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
from bot.agents.task import Commands, Session, Task, Trace
from bot.agents.wire.errors import ProviderError
from bot.agents.wire.protocol import Request, UserMessage, assistant_message
from bot.config.model import Config
from bot.engine.result import Result
from bot.errors import StepError
from bot.sandbox.redact import Redactor

T = TypeVar("T")
_CONVERSE_SECONDS = 1800
_PROBE_SECONDS = 240
_HANDING_ON = ("planner", "implementer")  # the roles whose conversation an implementer goes on with


class Lanes:
    def __init__(self, config: Config, redactor: Redactor, timeouts: Timeouts | None = None) -> None:
        self._config = config
        self._redactor = redactor
        self._timeouts = timeouts or Timeouts()
        self._servers: dict[tuple[str, str], ServerFacts] = defaultdict(ServerFacts)
        self._conversations: dict[tuple[str, str], Conversation] = {}  # the latest, by run and frame

    def answer(self, task: Task) -> Result:
        route = self._route(endpoints(self._config, task.node.role, task.node.routes))
        box, ledger = task.box(), task.ledger()  # before the clock starts: this may run the project's setup
        deadline = Deadline(task.meter, task.stop, task.node.timeout)
        commands = Commands(box, task.node.writes)
        start = Session(task, self._config, self._client(route[0], deadline), box, commands, ledger)

        def ask(part: str, endpoint: Endpoint) -> Result:
            return self._work(replace(start, client=self._client(endpoint, deadline, endpoint is not route[-1])), part)

        try:
            parts, generated = self._parts(task, route)
            results: list[Result] = []
            for part in parts:
                results.append(self._first(route, task.trace, partial(ask, part)))
                if results[-1].question:
                    break
                task.trace.log.clear()
            return review.noting_unread(review.whole(results, task.node.outcomes), generated)
        except StepError as error:
            raise StepError(error.code, self._redactor.text(str(error))) from None
        finally:
            commands.close()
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

    def _parts(self, task: Task, route: list[Endpoint]) -> tuple[list[str], list[str]]:
        """What to give each of the step's agents to review, and the generated files that none of them is given."""
        if task.node.role != "reviewer":
            return [""], []
        diff, generated = review.without_generated(self._redactor.text(task.diff()), task.read)
        # A character for each token of the smallest window fills about a third of it.
        return review.parts(diff, min(endpoint.context_tokens for endpoint in route), generated), generated

    def _work(self, session: Session, diff_to_review: str) -> Result:
        """An implementer goes on with the planner's conversation or its own last one, so it reads nothing twice."""
        if session.client.endpoint.lane.adapter in ADAPTERS:
            return cli.answer(session, diff_to_review)
        task = session.task
        key = task.run, task.step.frame.id
        conversation = self._conversations.pop(key, None) if task.node.role == "implementer" else None
        if conversation and conversation.can_go_on_to(session):
            conversation.go_on_to(session)
        else:
            conversation = Conversation(session, diff_to_review)
        result = conversation.answer()
        if task.node.role in _HANDING_ON and result.status == "ok" and not result.question:
            self._conversations[key] = conversation
        return result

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
