"""Whether the workflow files agree with the config, and with the repository's other workflows."""

from collections.abc import Iterator, Mapping

from bot.config.model import CONFIG_PATH, Config
from bot.onboarding.doctor.finding import Finding
from bot.onboarding.files import key_names, labels, single_quoted
from bot.onboarding.paths import RELAY, TICK, WORK, WORKFLOWS
from bot.onboarding.workflows import Workflow, ci_names

Workflows = Mapping[str, Workflow]

_TICK_NEEDS = dict.fromkeys(("actions", "contents", "issues", "pull-requests", "statuses"), "write") | {
    "checks": "read"
}


def check_workflows(workflows: Workflows, config: Config) -> Iterator[Finding]:
    if not any(path in workflows for path in (TICK, WORK, RELAY)):
        yield Finding("warning", "There are no workflows, so only `autodev run` moves the loop.", "Run `autodev init`.")
    elif broken := [path for path in (TICK, WORK, RELAY) if path not in workflows or not workflows[path].jobs]:
        fix = "Repair it, or have `autodev init` write it where there is none."
        yield from (Finding("fault", f"{path} is missing, or is not a workflow.", fix) for path in broken)
    else:
        found = [*_rights(workflows), *_keys(workflows[WORK], config), *_wakeups(workflows, config)]
        yield from found or [Finding("ok", "The workflows have the rights, keys and wake-ups that the config needs.")]
    yield from _after_merge(workflows, config)
    yield from _exposed(workflows)


def _rights(workflows: Workflows) -> Iterator[Finding]:
    for workflow in (workflows[TICK], workflows[WORK]):
        for job, keys in workflow.jobs.items():
            rights, place = workflow.permissions(job), f'The job "{job}" in {workflow.path}'
            lacking = [f"`{name}: {level}`" for name, level in _TICK_NEEDS.items() if not _has(rights, name, level)]
            if "autodev tick" in str(keys) and lacking:
                yield Finding("fault", f"{place} lacks {', '.join(lacking)}.", "Add that to its `permissions`.")
            if "autodev work" in str(keys) and ("write" in str(rights) or not rights):
                fix = "Give it `permissions: {actions: read, contents: read}` and no more."
                yield Finding("fault", f"{place} runs agents, and its token is not limited to reading.", fix)


def _has(rights: Mapping[str, str] | str, name: str, level: str) -> bool:
    return (rights.removesuffix("-all") if isinstance(rights, str) else rights.get(name)) in (level, "write")


def _keys(work: Workflow, config: Config) -> Iterator[Finding]:
    for name in key_names(config):
        if name not in work.text:
            fix = f"Add `{name}: ${{{{ secrets.{name} }}}}` to the `env` of its Work step."
            yield Finding("fault", f"{WORK} does not pass {name} to the models.", fix)


def _wakeups(workflows: Workflows, config: Config) -> Iterator[Finding]:
    tick, late = workflows[TICK], "so the loop notices it only on its schedule"
    for name in (workflows[RELAY].name, *ci_names(workflows.values())):
        if name not in tick.watched:
            fix = f"Add the name to `on.workflow_run.workflows` in {TICK}."
            yield Finding("warning", f'The end of the workflow "{name}" wakes no tick, {late}.', fix)
    conditions = [str(job.get("if", "")) for job in tick.jobs.values()]
    for label in labels(config):
        if all("labels" in condition and single_quoted(label) not in condition for condition in conditions):
            fix = f"Add it beside the other labels, wherever they stand in the `if` of {TICK}."
            yield Finding("warning", f'The label "{label}" wakes no tick, {late}.', fix)


def _after_merge(workflows: Workflows, config: Config) -> Iterator[Finding]:
    for name in config.after_merge:
        path = f"{WORKFLOWS}/{name.removeprefix(f'{WORKFLOWS}/')}"
        if path not in workflows:
            yield Finding(
                "fault", f"`after_merge` names {path}, which does not exist.", f"Correct it in {CONFIG_PATH}."
            )
        elif "workflow_dispatch" not in workflows[path].triggers:
            fix = "Add `workflow_dispatch` under its `on`."
            yield Finding("fault", f"`after_merge` names {path}, which cannot be dispatched.", fix)


def _exposed(workflows: Workflows) -> Iterator[Finding]:
    for workflow in (each for each in workflows.values() if each.checks_our_pulls):
        if exposed := [*workflow.secrets, *filter(None, [_strong_token(workflow)])]:
            text = f"{workflow.path} runs on autodev's branches with {', '.join(exposed)}."
            fix = (
                "With a GitHub App it starts before anybody has read the agent's code. Move that to an environment "
                "with required reviewers, or skip those jobs on branches under autodev/."
            )
            yield Finding("warning", text, fix)


def _strong_token(workflow: Workflow) -> str | None:
    rights = [workflow.permissions(job) for job in workflow.jobs]
    if any(_has(each, "contents", "write") for each in rights):
        return "a token that can push"
    return "an identity token" if any(_has(each, "id-token", "write") for each in rights) else None
