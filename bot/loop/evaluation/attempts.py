"""Gives one task to the loop on one lane, in a repository of its own that ends at the task's parent commit."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from bot import disk
from bot.config.model import CONFIG_PATH
from bot.document.parse import parse
from bot.engine.result import Usage
from bot.engine.state import Run
from bot.errors import OUTAGES, AutodevError
from bot.git.repository import Repository
from bot.graph.model import Frozen
from bot.loop import run_commands
from bot.loop.default_branch import DEFAULT_GRAPH
from bot.loop.evaluation.tasks import EvalTask, judge
from bot.loop.facts import facts_of
from bot.loop.loop_state import read_control, write_control
from bot.loop.project import Project
from bot.loop.run_locally import run_locally
from bot.loop.work.context import Options, tools_for
from bot.text import clip

Verdict = Literal["solved", "proved but wrong", "blocked"]

HISTORY = 50  # commits that the agent can see, up to the task's parent
_BRANCH = "refs/heads/main"
_PROMPTS = ".github/autodev/prompts"


class Outcome(Frozen):
    verdict: Verdict
    detail: str = ""
    usage: Usage = Usage()


class CannotGoOn(AutodevError):
    """Something that is no fault of the lane's work has stopped an attempt. It can be taken up again."""


def settings(project: Project, lane: str) -> dict[str, bytes]:
    """Today's config, prompts and graph, with every role on this lane and no fallback."""
    branch, repo = project.default_branch, project.repo
    assert repo
    config: Any = parse(branch.read(CONFIG_PATH) or b"{}", CONFIG_PATH).value
    lanes = config.get("lanes") or {}
    if lane in lanes:
        only = {key: value for key, value in lanes[lane].items() if key != "fallbacks"}
        config["lanes"] = dict.fromkeys(["default", *lanes], only)
    config["mine_without_seeds"] = False
    graphs = [path for path in repo.files(branch.commit, "graphs") if Path(path).stem == DEFAULT_GRAPH]
    copied = {path: branch.read(path) or b"" for path in [*repo.files(branch.commit, _PROMPTS), *graphs]}
    return {**copied, CONFIG_PATH: json.dumps(config, indent=1).encode()}


class Attempt:
    def __init__(self, project: Project, folder: Path, task: EvalTask, lane: str) -> None:
        self._source = project
        self._task = task
        if not folder.exists():
            _create(project, folder, task)
        repo = Repository(folder)
        _configure(repo, settings(project, lane))
        self._project = Project(folder, repo, project.environ, project.clock)

    def work(self, options: Options, spent_today: Usage, charge: Callable[[Usage], None]) -> Outcome:
        """Runs the loop up to its pull request, or goes on from where it was. `charge` is told the run's total cost."""
        project, store = self._project, self._project.store
        control = read_control(store).model_copy(update={"day": ""})
        control.spend(spent_today, project.clock())
        store.transact(lambda: write_control(store, control))
        run_id = next((summary.id for summary in store.summaries()), None) or self._start()
        try:
            report = run_locally(project, options, run_id)
        finally:
            charge(store.load(run_id).run.usage)
        run = store.load(run_id).run
        if run.code in OUTAGES or run.status == "running":
            raise CannotGoOn(
                run.reason or " ".join([*report.notices, *report.transient_errors, *report.lasting_errors])
            )
        return self._judge(run, options)

    def _start(self) -> str:
        requirement = {"title": self._task.title, "body": self._task.body}
        graph = self._project.default_branch.graph(DEFAULT_GRAPH)
        return run_commands.start_graph(self._project, graph, {"requirement": requirement})

    def _judge(self, run: Run, options: Options) -> Outcome:
        if run.blocks or not (change := facts_of(run).published):
            return Outcome(verdict="blocked", detail=clip(run.reason, 300), usage=run.usage)
        # The change is brought to the real commit, so that the real commit never enters the agent's repository.
        source, own = self._source.repo, self._project.repo
        assert source and own
        bundle = self._project.local / "change.bundle"
        own.bundle(change, [self._task.parent], bundle)
        source.unbundle(bundle)
        tools = tools_for(self._source, self._source.default_branch, options)
        with tools.cleanup:
            fault = judge(tools, self._task, change)
        return Outcome(verdict="proved but wrong" if fault else "solved", detail=fault or "", usage=run.usage)


def _create(project: Project, folder: Path, task: EvalTask) -> None:
    """Objects are copied and not shared, so that nothing later than the parent is there to be found."""
    assert project.repo
    source, draft = project.repo, folder.with_suffix(".new")
    disk.delete(draft)
    draft.mkdir(parents=True)
    source.git.run("init", "-q", "-b", "main", "--template=", f"--object-format={source.object_format}", str(draft))
    repo = Repository(draft)
    source.fill_in(source.tree(task.parent))
    options = "--quiet", "--no-tags", "--update-shallow", f"--depth={HISTORY}"
    repo.git.run("-c", "protocol.file.allow=always", "fetch", *options, source.git_dir.as_uri(), task.parent)
    for name in ("modules", "lfs"):  # only the commits and files that the parent names are taken from these
        if (source.git_dir / name).exists():
            (repo.git_dir / name).symlink_to(source.git_dir / name)
    repo.set_ref(_BRANCH, task.parent)
    draft.rename(folder)


def _configure(repo: Repository, files: dict[str, bytes]) -> None:
    """Also when an attempt is taken up again, so that a budget that was raised meanwhile holds."""
    tip = repo.identify(_BRANCH)
    tree = repo.with_files(tip, dict.fromkeys(repo.files(tip, _PROMPTS)) | files)
    if tree != repo.tree(tip):
        repo.set_ref(_BRANCH, repo.commit(tree, [tip], "Configure autodev"))
