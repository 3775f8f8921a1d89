"""Keeps an evaluation's tasks and outcomes on this machine, so that it can be stopped and taken up again."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files

from pydantic import BaseModel, ValidationError

from bot import disk
from bot.config.model import CONFIG_PATH
from bot.engine.budget import as_usage, beyond
from bot.engine.result import Usage
from bot.errors import AutodevError
from bot.journal.store import Store
from bot.loop.default_branch import DEFAULT_GRAPH
from bot.loop.evaluation.attempts import Attempt, Outcome, Verdict, settings
from bot.loop.evaluation.tasks import MAX_COMMITS, MAX_LINES, EvalTask, Unfair, candidates, examine
from bot.loop.loop_state import charge_day, digest, read_control
from bot.loop.project import Project
from bot.loop.work.context import Options, tools_for

_TRIES_FOR_EACH_TASK = 4  # commits that are tested for each fair one that is wanted
_TEST_SETTINGS = {"test", "setup", "test_paths", "test_reports", "checks", "env"}


class _Saved(BaseModel):
    tasks: dict[str, EvalTask] = {}  # by a digest of the commit and of how it was tested
    outcomes: dict[str, Outcome] = {}  # by attempt
    charged: dict[str, Usage] = {}  # what each attempt has added to the day's spend


@dataclass(frozen=True)
class LaneScore:
    lane: str
    outcomes: list[tuple[EvalTask, Outcome]]

    @property
    def verdicts(self) -> Counter[Verdict]:
        return Counter(outcome.verdict for _, outcome in self.outcomes)

    @property
    def usage(self) -> Usage:
        return sum((outcome.usage for _, outcome in self.outcomes), Usage())


class Evaluation:
    def __init__(self, project: Project, options: Options, lanes: Sequence[str]) -> None:
        """With no `lanes`, all that the config has."""
        if not project.repo:
            raise AutodevError("`eval` takes its tasks from git's history. Run it inside a repository.")
        self.config = project.default_branch.config
        self.lanes = list(dict.fromkeys(lanes or self.config.lanes or ["script"] * bool(options.script)))
        unknown = [lane for lane in lanes if lane not in self.config.lanes]
        if unknown or not self.lanes:
            known = f"It has: {', '.join(self.config.lanes)}." if self.config.lanes else "Add one under `lanes`."
            raise AutodevError(f'{CONFIG_PATH} has no lane "{next(iter(unknown), "default")}". {known}')
        self.folder = project.local / "eval"
        self._project, self._options = project, options
        self._setups = {lane: self._setup_of(lane) for lane in self.lanes}
        self._saved = _Saved()
        with suppress(FileNotFoundError, ValidationError):
            self._saved = _Saved.model_validate_json((self.folder / "results.json").read_bytes())

    def find_tasks(self, wanted: int, on_examined: Callable[[str, EvalTask | Unfair], None]) -> list[EvalTask]:
        """The newest fair commits. This runs tests, and calls no model."""
        project, tasks = self._project, []
        tools = tools_for(project, project.default_branch, self._options)
        with tools.cleanup:
            commits = candidates(tools.repo, project.default_branch.commit, self.config)
            for _, commit in zip(range(wanted * _TRIES_FOR_EACH_TASK), commits, strict=False):
                key = digest(commit, self.config.model_dump_json(include=_TEST_SETTINGS))
                found = self._saved.tasks.get(key) or examine(tools, commit)
                on_examined(commit, found)
                if isinstance(found, EvalTask):
                    tasks.append(found)
                    self._saved.tasks[key] = found
                    self._save()
                if len(tasks) == wanted:
                    break
        if not tasks:
            raise AutodevError(
                f"No fair task was found in the last {MAX_COMMITS} commits of {project.default_branch.name}. A task "
                f"changes tests and at most {MAX_LINES} lines of code, and has a test that fails without that code."
            )
        return tasks

    def pending(self, tasks: Sequence[EvalTask]) -> list[tuple[EvalTask, str]]:
        """Task by task, so that lanes can be compared on what is done if the budget ends."""
        pairs = [(task, lane) for task in tasks for lane in self.lanes]
        return [pair for pair in pairs if self._key(*pair) not in self._saved.outcomes]

    def attempt(self, task: EvalTask, lane: str) -> Outcome:
        key = self._key(task, lane)
        attempt = Attempt(self._project, self.folder / key, task, lane)
        outcome = attempt.work(self._options, self._spent_today(), lambda total: self._charge(key, total))
        self._saved.outcomes[key] = outcome
        self._save()
        return outcome

    def forget(self, tasks: Sequence[EvalTask]) -> None:
        for key in (self._key(task, lane) for task in tasks for lane in self.lanes):
            self._saved.outcomes.pop(key, None)
            self._saved.charged.pop(key, None)
            disk.delete(self.folder / key)
        self._save()

    def scores(self, tasks: Sequence[EvalTask]) -> list[LaneScore]:
        known = self._saved.outcomes
        return [
            LaneScore(lane, [(task, known[key]) for task in tasks if (key := self._key(task, lane)) in known])
            for lane in self.lanes
        ]

    def _key(self, task: EvalTask, lane: str) -> str:
        return f"{task.commit[:10]}-{self._setups[lane]}"

    def _setup_of(self, lane: str) -> str:
        """A digest of all that an outcome depends on, so that a changed model or prompt is measured afresh."""
        prompts = sorted(file.read_text(encoding="utf-8") for file in (files("bot.agents") / "prompts").iterdir())
        own = {path: data for path, data in settings(self._project, lane).items() if path != CONFIG_PATH}
        config = self.config.model_dump_json(include={*_TEST_SETTINGS, "grants"})
        graph = self._project.default_branch.graph(DEFAULT_GRAPH).model_dump_json()
        return digest(lane, self.config.lanes.get(lane), config, own, prompts, graph, self._options.script)[:10]

    @property
    def _books(self) -> Store:
        """Where its spend is counted. On GitHub the loop counts on a branch, which an evaluation must not write to."""
        return Store(self.folder / "spend") if self._project.is_remote else self._project.store

    def _spent_today(self) -> Usage:
        """With what the loop has reserved for the runs that it is working on."""
        project, store, now = self._project, self._project.store, self._project.clock()
        store.sync()
        leases = (store.load(run_id).run.lease for run_id in store.open_ids())
        spent = sum((as_usage(lease.reserved) for lease in leases if lease), read_control(store).spent_today(now))
        return spent + read_control(self._books).spent_today(now) if project.is_remote else spent

    def _charge(self, key: str, total: Usage) -> None:
        before = self._saved.charged.get(key, Usage())
        charge_day(self._books, beyond(total, before), self._project.clock())
        self._saved.charged[key] = total
        self._save()

    def _save(self) -> None:
        disk.replace(self.folder / "results.json", self._saved.model_dump_json().encode())
