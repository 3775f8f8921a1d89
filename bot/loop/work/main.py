"""Walks a leased run until it needs the forge or a person."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from threading import Event as Signal
from threading import Timer

from bot.agents.meter import LeaseMeter
from bot.engine.events import Event, StepStarted
from bot.engine.fold import apply, replay, unsafe_to_repeat
from bot.engine.ready import ready
from bot.engine.state import Run, Step
from bot.loop.parcel import Parcel, StepEvent
from bot.loop.work.context import Tools
from bot.loop.work.steps import Steps

# Takes a parcel. When others have written to the journal meanwhile, it gives the whole journal back.
HandOver = Callable[[Parcel], Sequence[Event] | None]


def work(
    tools: Tools, events: Sequence[Event], hand_over: HandOver, meter: LeaseMeter, stop: Signal, *, durable: bool
) -> None:
    """`events` is the run's journal, with a live lease. Work stops when `stop` is set, or before the lease ends.

    `durable` says whether a parcel is safe once it is handed over. In Actions it can still be lost with its job.
    """
    run = replay(events)
    assert run.lease
    deadline = Timer(tools.working_time(run.lease), stop.set)
    deadline.daemon = True
    deadline.start()
    try:
        with Steps(tools, run, list(events), meter, stop) as steps, ThreadPoolExecutor(MAX_THREADS) as pool:
            try:
                _Walk(steps, pool, hand_over, run.lease.nonce, durable).to_the_end()
            finally:
                stop.set()
    finally:
        deadline.cancel()


MAX_THREADS = 256  # threads are made on demand; the graph's `concurrency` is the real limit
SHARED_SYNC_SECONDS = 0.002  # seconds
QUESTION_TIMEOUT = 300  # seconds that work goes on beside an open question before it lets a tick look for the answer


class _Walk:
    def __init__(self, steps: Steps, pool: ThreadPoolExecutor, hand_over: HandOver, nonce: str, durable: bool) -> None:
        self.steps, self.pool, self.hand_over, self.nonce, self.durable = steps, pool, hand_over, nonce, durable
        self.on_record = set(steps.run.open)  # the steps that the journal knew of when the lease began
        self.began = steps.tools.clock()
        self.seen = steps.run.seq
        self.outbox: list[StepEvent] = []
        self.running: dict[Future[StepEvent | None], str] = {}

    @property
    def run(self) -> Run:
        return self.steps.run

    def to_the_end(self) -> None:
        while (starting := self._start()) or self.running:
            # One step's result and the next one's start travel together, so a step costs one sync.
            if not self._deliver():
                self.steps.stop.set()
                wait(self.running)  # so that the last parcel has their cost
                break
            self._perform([self.run.steps[step.id] for step in starting])
        self._deliver(last=True)

    def _start(self) -> list[Step]:
        starting = [] if self._tick_is_due() else list(filter(self._may_start, ready(self.run, "work")))
        for step in starting:
            self._note(StepStarted(step=step.id, seen=self.seen, at=time.time()))
        return starting

    def _tick_is_due(self) -> bool:
        """Ticks keep out of a leased run, so work winds down rather than leave a person or a gate waiting."""
        if self.run.taken["tick"] and self.steps.tools.clock() > self.began + QUESTION_TIMEOUT:
            return True
        return any(step.id not in self.on_record for step in self.run.queued["tick"])

    def _may_start(self, step: Step) -> bool:
        """If this lease dies, the engine asks before it repeats a request, but only one that it knows of."""
        return self.steps.may_start(step) and (self.durable or step.id in self.on_record or not unsafe_to_repeat(step))

    def _perform(self, starting: list[Step]) -> None:
        """Run until at least one step has ended."""
        jobs = [self.steps.prepare(step) for step in starting]
        if len(jobs) == 1 and not self.running:
            self._note(jobs[0]())
            return
        self.running.update((self.pool.submit(job), step.id) for job, step in zip(jobs, starting, strict=True))
        # Steps that end within a moment of each other share one sync.
        ended = (
            wait(self.running, timeout=SHARED_SYNC_SECONDS).done or wait(self.running, return_when=FIRST_COMPLETED).done
        )
        for future in [future for future in self.running if future in ended]:
            del self.running[future]
            self._note(future.result())
        for step_id in self.running.values():
            if self.run.steps[step_id].status == "cancelled":
                self.steps.cancel(step_id)

    def _note(self, event: StepEvent | None) -> None:
        if event:
            event = self.steps.with_checkpoint(event).model_copy(update={"seq": self.run.seq + 1})
            apply(self.run, event)
            self.steps.events.append(event)
            self.outbox.append(event)

    def _deliver(self, last: bool = False) -> bool:
        """False once the lease is void."""
        spent = self.steps.day.usage
        parcel = Parcel(run=self.run.id, nonce=self.nonce, events=tuple(self.outbox), last=last, spent=spent)
        self.outbox.clear()
        if journal := self.hand_over(parcel):
            self.steps.run, self.steps.events = replay(journal), list(journal)
            self.seen = self.run.seq
        return self.run.lease is not None and self.run.lease.nonce == self.nonce
