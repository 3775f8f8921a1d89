"""The `prove` command: the whole proof of any change, with no model, key or config."""

import json
from functools import partial

import click
from pydantic import JsonValue

from bot.cache import cache_folder, group_name
from bot.cli.proof_report import print_proof, report_to_actions
from bot.cli.terminal import escape_controls, here
from bot.config.load import load_config
from bot.config.model import CONFIG_PATH, Config
from bot.errors import AutodevError
from bot.git.repository import Repository
from bot.loop.project import Project
from bot.proof.anyones_change import changed_test, declared_in_commits, find_change, no_failing_test
from bot.proof.model import Proof
from bot.proof.prover import Prover
from bot.proof.results import Observation
from bot.sandbox.box import Sandbox
from bot.sandbox.environment import Environment
from bot.sandbox.redact import Redactor

NOT_PROVED = 2


@click.command()
@click.argument("revision", metavar="[REV]", required=False)
@click.option("--base", "base_name", metavar="REV", help="What the change will merge into. [default branch]")
@click.option("--json", "as_json", is_flag=True, help="Print the proof as one JSON object.")
@click.option("--no-failing-test", "untestable", metavar="REASON", help="Declare that no test can tell the difference.")
@click.option(
    "--changed-test", "changed", metavar="TEST REASON", nargs=2, multiple=True, help="Declare a changed or lost test."
)
@click.option("--test", metavar="LINE", help="The line that runs the tests, in place of the project's.")
@click.option("--setup", metavar="LINE", help="The line that installs what they need, or '' for none.")
@click.option("--no-sandbox", is_flag=True, help="Run the tests with your own rights.")
def prove(
    revision: str | None,
    base_name: str | None,
    as_json: bool,
    untestable: str | None,
    changed: tuple[tuple[str, str], ...],
    test: str | None,
    setup: str | None,
    no_sandbox: bool,
) -> int:
    """Prove a change, and list its lines that no test would miss.

    REV is by default the working tree, with its uncommitted and untracked files. Nothing in the checkout is changed.
    Exits with 0 if the change is proved, and with 2 if not.
    """
    project = here()
    if not (repo := project.repo):
        raise AutodevError(f"{project.root} is not in a git repository, so there is no change to prove.")
    base, commit = find_change(repo, revision, base_name)
    declares = [*declared_in_commits(repo, base, commit), *(changed_test(*pair) for pair in changed)]
    declares += [] if untestable is None else [no_failing_test(untestable)]
    given = {"test": test} if test else {}
    given |= {} if setup is None else {"setup": setup}
    is_empty = repo.tree(base) == repo.tree(commit)
    config, on_base = (Config(), None) if is_empty else _config(project, repo, base, commit, given, not no_sandbox)
    proof = _prove(project, repo, config, base, commit, declares, not no_sandbox, on_base)
    if as_json:
        click.echo(json.dumps(proof.model_dump(mode="json", exclude={"mended", "may_be_outage"}), indent=2))
    else:
        print_proof(proof, partial(repo.read, commit))
    if is_empty:
        _progress("To prove the last commit, run: autodev prove HEAD --base HEAD~")
    report_to_actions(proof, project.environ)
    return 0 if proof.passed else NOT_PROVED


def _config(
    project: Project, repo: Repository, base: str, commit: str, given: dict[str, str], sandbox: bool
) -> tuple[Config, Observation | None]:
    """The base's, so that a change has no say in how it is proved. Finding it may have run the base's tests."""
    own = load_config(repo.read(base, CONFIG_PATH))
    config = own.model_copy(update=given)
    if own.test or (config.test and "setup" in config.model_fields_set):
        return config, None
    from bot.onboarding.discover import find_config

    found, on_base = find_config(project, base, sandbox, _progress, config.test)
    if not found.test:  # the change may bring the first tests
        (found, _), on_base = find_config(project, commit, sandbox, _progress), None
    if not found.test:
        raise AutodevError(f"Found no way to run the tests. Give one with --test, or set `test` in {CONFIG_PATH}.")
    chosen = {key: getattr(config, key) for key in config.model_fields_set if getattr(config, key) is not None}
    return found.model_copy(update=chosen), None if chosen.keys() - {"test"} else on_base


def _prove(
    project: Project,
    repo: Repository,
    config: Config,
    base: str,
    commit: str,
    declares: JsonValue,
    sandboxed: bool,
    on_base: Observation | None,
) -> Proof:
    if why := repo.too_large(base, commit):
        raise AutodevError(f"The change is too large to prove: {why}. Ignore such files, or prove it in parts.")
    paths = [path for one in repo.changes(base, commit) for path in (one.path, one.old_path) if path]
    with Sandbox(config, enabled=sandboxed) as sandbox:
        environment = Environment(repo, config, sandbox, remote=project.remote if project.is_remote else None)
        prover = Prover(repo, config, environment, cache_folder() / group_name("proofs", repo.git_dir), say=_progress)
        if on_base:
            prover.adopt_base(base, on_base)
        proof = prover.prove(base, commit, declares, by_people=paths, by_anyone=True)
    return proof.model_copy(update={"feedback": Redactor.from_environment(config).text(proof.feedback)})


def _progress(text: str) -> None:
    click.secho(escape_controls(text), fg="bright_black", err=True)
