"""Checks on the token, the repository's settings and its branch rules."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.config.model import CONFIG_PATH, Config
from bot.forge.github.checks import PROOF_STATUS
from bot.forge.github.inspection import WORK_BRANCH, Inspection
from bot.journal.state_branch.layout import BRANCH as STATE_BRANCH
from bot.onboarding.doctor.finding import Finding, Level
from bot.onboarding.doctor.workflows import Workflows
from bot.onboarding.files import key_names
from bot.onboarding.paths import TICK, WORK

# The types of rule that turn a direct push away.
_NO_PUSH = {"pull_request", "required_status_checks", "merge_queue", "required_deployments", "creation", "update"}


@dataclass(frozen=True)
class GitHubChecks:
    url: str
    seen: Inspection
    config: Config
    workflows: Workflows

    def token(self) -> Iterator[Finding]:
        seen, needed = self.seen, {"repo"} if self.seen.private else {"repo", "public_repo"}
        level: Level = "warning" if TICK in self.workflows else "fault"  # jobs have tokens of their own
        if seen.can_push is None:
            yield Finding("unknown", f"GitHub does not list the rights of {seen.account}.", "Use a person's token.")
        elif not seen.can_push:
            yield Finding(
                level, f"{seen.account} may not push, which `autodev run` needs.", "Use a maintainer's token."
            )
        elif seen.scopes is not None and needed.isdisjoint(seen.scopes):
            yield Finding(level, "The token lacks the scope `repo`.", "Make one that has it.")
        else:
            yield Finding("ok", f"The token acts as {seen.account}, who may push.")

    def settings(self) -> Iterator[Finding]:
        seen, label = self.seen, self.config.issues.label
        if WORK in self.workflows:
            yield self._may_open_pulls()
            yield from self._secrets()
        if not seen.has_issues:
            fix = f"Turn them on at {self.url}/settings, or set `issues.dashboard` to false."
            yield Finding("fault" if self.config.issues.dashboard else "warning", "Issues are turned off.", fix)
        elif seen.labels is not None and label.lower() not in seen.labels:
            yield Finding(
                "warning", f'There is no label "{label}" to put on issues.', f"Create it at {self.url}/labels."
            )
        audience = "whoever can read the repository" if seen.private else "everybody"
        yield Finding("ok", f"The journal on {STATE_BRANCH} and the jobs' transcripts can be read by {audience}.")

    def rules(self) -> Iterator[Finding]:
        found = [*self._own_branches(), *self._merging(), *self._checks()]
        yield from found
        if not any(finding.level == "fault" for finding in found):
            method = self.config.pull_requests.merge_method or self.seen.merge_methods[0]
            yield Finding("ok", f"Approved pull requests can land on {self.seen.default_branch}, by {method}.")

    def _may_open_pulls(self) -> Finding:
        fix = f'Turn on "Allow GitHub Actions to create and approve pull requests" at {self.url}/settings/actions.'
        if self.seen.actions_may_open_pulls is None:
            return Finding("unknown", "Only an admin's token can see whether Actions may open pull requests.", fix)
        if self.seen.actions_may_open_pulls:
            return Finding("ok", "Actions may open pull requests.")
        if "autodev_app_private_key" in (self.seen.secrets or ()):
            return Finding("ok", "The GitHub App opens the pull requests.")
        return Finding("fault", "Actions may not open pull requests.", fix)

    def _secrets(self) -> Iterator[Finding]:
        work = self.workflows[WORK]
        in_environment = any("environment" in job for job in work.jobs.values())
        for name in (name for name in key_names(self.config) if name in work.secrets):
            fix = f"Add it at {self.url}/settings/secrets/actions/new."
            if name.lower() in (self.seen.secrets or ()):
                yield Finding("ok", f"The secret {name} is set.")
            elif self.seen.secrets is None or in_environment:
                yield Finding("unknown", f"Whether the secret {name} is set could not be seen.", fix)
            else:
                yield Finding("fault", f"There is no secret {name}.", fix)

    def _own_branches(self) -> Iterator[Finding]:
        for branch, shown in ((STATE_BRANCH, STATE_BRANCH), (WORK_BRANCH, "autodev/**")):
            rules = self.seen.rules[branch]
            if rules is None:
                yield Finding("unknown", f"The rules on {shown} could not be read.", "See that none stops a push.")
                continue
            signs = branch == WORK_BRANCH and self.config.pull_requests.signed
            if stopping := sorted(rules & (_NO_PUSH if signs else {*_NO_PUSH, "required_signatures"})):
                fix = f"Exclude {shown} from that ruleset at {self.url}/settings/rules, unless your App may bypass it."
                yield Finding("fault", f"autodev pushes to {shown}, which has the rules {', '.join(stopping)}.", fix)
            elif "protected" in rules:
                fix = f"See that a push is allowed, at {self.url}/settings/branches."
                yield Finding("warning", f"autodev pushes to {shown}, which is protected.", fix)

    def _merging(self) -> Iterator[Finding]:
        seen, wanted = self.seen, self.config.pull_requests
        base, rules = seen.default_branch, seen.rules[seen.default_branch] or frozenset()
        if not seen.merge_methods:
            yield Finding("fault", f"No way of merging is allowed on {base}.", f"Allow one at {self.url}/settings.")
        elif wanted.merge_method and wanted.merge_method not in seen.merge_methods:
            fix = f"Set `pull_requests.merge_method` to {' or '.join(seen.merge_methods)} in {CONFIG_PATH}."
            yield Finding("fault", f"{base} does not allow merging by {wanted.merge_method}.", fix)
        if "required_signatures" in rules and not wanted.signed:
            fix = f"Set `pull_requests.signed` to true in {CONFIG_PATH}."
            yield Finding("fault", f"{base} takes signed commits only.", fix)
        if "update" in rules:
            fix = f"Let your App bypass that rule at {self.url}/settings/rules, or merge by hand."
            yield Finding("warning", f"Only some accounts may update {base}.", fix)

    def _checks(self) -> Iterator[Finding]:
        base, required = self.seen.default_branch, self.seen.required_checks
        if PROOF_STATUS in required:
            fix = "Take it off the list: the merge gate demands the proof anyway."
            yield Finding("warning", f"{base} requires {PROOF_STATUS}, which people's pull requests never get.", fix)
        queued = "merge_queue" in (self.seen.rules[base] or ())
        if queued and not any("merge_group" in workflow.triggers for workflow in self.workflows.values()):
            fix = "Add `merge_group` under `on` in your CI."
            yield Finding("warning", f"{base} has a merge queue, and no workflow tests what it would merge.", fix)
