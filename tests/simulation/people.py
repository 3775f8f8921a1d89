"""What people do in a schedule. Each act is given a pull request of the bot's, and may have no use for it."""

import json
from collections import defaultdict
from contextlib import suppress

from tests.rigs.github import refs
from tests.rigs.github.model import Refusal
from tests.rigs.sample import BACKLOG, SEEDS
from tests.simulation import sample


class People:
    def __init__(self, github, chance):
        self.github, self.chance = github, chance
        self.commits = []  # (commit, the pull request that it was pushed to, or None for the base)
        self.requirements = []  # the ids of the runs that they expect
        self._pushed = defaultdict(set)  # paths, by pull request
        self._mistakes = []  # paths that are to be taken out of the base's history
        self.told_to_merge = set()  # pull requests that may land with no proof of their own
        self._backlog = None  # the file as it was before a slip
        self._made = 0

    def queue(self):
        name, way = f"r{len(self.requirements)}", self.chance.choices(["entry", "issue", "seed"], [6, 3, 1])[0]
        if way == "issue":
            name = f"issue-{self.github.open_issue(f'Add {name}', labels=['autodev']).number}"
        else:
            path = BACKLOG if way == "entry" else SEEDS
            entries = [*json.loads(self.github.read(path) or "[]"), {"id": name, "title": f"Add {name}"}]
            self._commit({path: json.dumps(entries, indent=2)})
        self.requirements.append(name)
        return f"queues {name} as {way}"

    def meanwhile(self):
        """One act on the base, which needs no pull request. Gives what it was."""
        (name,) = self.chance.choices(list(ON_THE_BASE), list(ON_THE_BASE.values()))
        getattr(self, name)(None)
        return name

    def act(self, pull=None, among=None):
        """One act, by chance. Gives what it was, or None."""
        pulls = [each for each in self.github.pulls("open") if each.branch != "autodev/+records"]
        if not (pull := pull or (pulls and self.chance.choice(pulls))) or pull.state != "open":
            return None
        (name,) = self.chance.choices(list(among or ACTS), list((among or ACTS).values()))
        with suppress(Refusal):
            getattr(self, name)(pull)
            return f"{name} #{pull.number}"
        return None

    def approve(self, pull):
        self.github.approve(pull, by=self._writer())

    def approve_without_rights(self, pull):
        self.github.approve(pull, by="outsider")

    def request_changes(self, pull):
        self.github.request_changes(pull, by=self._writer())

    def dismiss(self, pull):
        for review in pull.reviews[-1:]:
            self.github.dismiss(review)

    def push(self, pull):
        if "+" not in pull.branch:  # a question holds no code
            self.commits.append((self.github.push(pull, files := self._new_file()), pull))
            self._pushed[pull.number] |= files.keys()

    def update_branch(self, pull):
        self.github.update_branch(pull)

    def close(self, pull):
        self.github.close(pull)

    def merge_by_hand(self, pull):
        self.github.merge(pull)

    def move_the_base(self, pull):
        self._commit(self._new_file())

    def edit_a_workflow(self, pull):
        self._made += 1
        self._commit({".github/workflows/lint.yml": f"name: Lint {self._made}\non: push\n"})

    def commit_by_mistake(self, pull):
        self._commit(files := self._new_file())
        self._mistakes += files

    def rewrite_the_base(self, pull):
        """Takes a file out of the base's whole history, as `git filter-repo` does, and pushes with force."""
        if not self._mistakes:
            return
        world, path, new = self.github.world, self._mistakes.pop(), {}
        for old in map(world.git.commit, world.git.history(self.github.tip())):
            tree, parents = world.git.edit(old.tree, {path: None}), tuple(new[parent] for parent in old.parents)
            same = (tree, parents) == (old.tree, old.parents)
            new[old.sha] = (
                old.sha if same else world.git.write_commit(tree, parents, old.message, old.author, old.committer)
            )
        refs.move(world, self.github._as("maintainer"), "refs/heads/main", new[self.github.tip()])
        self.commits = [(commit if on else new[commit], on) for commit, on in self.commits]

    def paths_shown(self, pull):
        """What a pull request is meant to change: its run's own files, and those that people pushed to it."""
        return {*sample.version(_run_of(pull), 1), *self._pushed[pull.number]}

    def clash(self, pull):
        if not self.github.read(f"src/{_run_of(pull)}"):
            self._commit(sample.clash(_run_of(pull)))

    def conflict(self, pull):
        self._commit(sample.version(_run_of(pull), 90))

    def command(self, pull):
        verb = self.chance.choice(["pause", "resume", "resume", "cancel", "merge", "note Mind the gap."])
        self.github.comment(pull, f"/autodev {verb}", by=self._writer())
        if verb == "merge":
            self.told_to_merge.add(pull.number)

    def approve_all(self, pull):
        for each in self.github.pulls("open"):
            if each.branch != "autodev/+records":
                self.github.approve(each, by=self._writer())

    def write_docs(self, pull):
        self._made += 1
        self._commit({"docs/notes.md": f"Note {self._made}.\n"})

    def break_the_base(self, pull):
        self._commit({"tests/broken": "false\n"})

    def mend_the_base(self, pull=None):
        if broken := self._failing_tests():
            self._commit(dict.fromkeys(broken))

    def base_is_red(self):
        return bool(self._failing_tests())

    def slip_in_the_backlog(self, pull):
        """Empties or breaks the file, or sets every entry aside."""
        if self._backlog is None:
            self._backlog = self.github.read(BACKLOG)
            aside = (
                self._backlog.replace('"title"', '"status": "blocked", "title"')
                if "status" not in self._backlog
                else ""
            )
            self._commit({BACKLOG: self.chance.choice([None, "[", aside])})

    def restore_the_backlog(self, pull=None):
        if self._backlog is not None:
            self._commit({BACKLOG: self._backlog})
            self._backlog = None

    def tidy_up(self, runs):
        """Between schedules: they mend a red base, and see to the runs that have stopped."""
        self.mend_the_base()
        for board in (issue for issue in self.github.issues("open") if issue.author.is_bot):
            for run in runs:
                if run["node"] and (run["paused"] or (run["status"] == "blocked" and run["code"] != "red_base")):
                    self.github.comment(
                        board, f"/autodev {self.chance.choice(['resume', 'resume', 'cancel'])} {run['id']}"
                    )
                elif run["status"] == "cancelled" and self.chance.random() < 0.25:
                    self.github.comment(board, f"/autodev resume {run['id']}")

    def _failing_tests(self):
        files = self.github.files()
        clashing = [path for path in files if path.startswith("tests/not-") and files.get(f"src/{path[10:]}") == b"1\n"]
        return [*clashing, *(files.keys() & {"tests/broken"})]

    def _writer(self):
        return self.chance.choices(["maintainer", "colleague"], [5, 1])[0]

    def _new_file(self):
        self._made += 1
        return {f"src/person{self._made}": "1\n"}

    def _commit(self, files):
        self.commits.append((self.github.commit(files), None))


def _run_of(pull):
    return pull.branch.removeprefix("autodev/").partition("+")[0]


ACTS = {"approve": 9, "approve_without_rights": 2, "request_changes": 2, "dismiss": 2, "push": 3, "update_branch": 2}
ACTS |= {"close": 1, "merge_by_hand": 1, "move_the_base": 2, "clash": 1, "conflict": 1, "command": 2}
ACTS |= {"approve_all": 6}
ON_THE_BASE = {"edit_a_workflow": 3, "commit_by_mistake": 2, "rewrite_the_base": 3, "write_docs": 2}
ON_THE_BASE |= {"break_the_base": 1, "mend_the_base": 2, "slip_in_the_backlog": 1, "restore_the_backlog": 2}
AT_A_MERGE = {"push": 3, "move_the_base": 3, "clash": 2, "close": 1, "merge_by_hand": 1, "request_changes": 1}
AT_A_PUSH = {"push": 3, "approve": 2, "close": 1, "merge_by_hand": 1}
