"""A repository whose pull requests are open already. Getting there is the dear part, so it is done once and copied."""

import copy
import shutil
import threading

import yaml

from tests.rigs.github.site import GitHub
from tests.rigs.runner import Runner
from tests.rigs.sample import CONFIG, TEST


class Scene:
    """The test GitHub with the bot in Actions. A run is named by its requirement's id."""

    def __init__(self, folder, files=None, answers=None, **settings):
        self.folder, self.answers = folder, answers
        self.github = GitHub(folder / "github", files, **settings)
        self._runner = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.github.stop()

    @property
    def runner(self):
        self._runner = self._runner or Runner(self.github, self.folder / "jobs", self.answers)
        return self._runner

    def copy(self, folder):
        """Another GitHub, on its own ports, that has seen all that this one has."""
        twin = Scene(folder, answers=dict(self.answers))
        ours, theirs = self.github.world, twin.github.world
        theirs.git.close()
        shutil.rmtree(theirs.git.path)
        shutil.copytree(ours.git.path, theirs.git.path)
        theirs.git.refs = dict(ours.git.refs)
        apart = {id(ours): theirs, id(ours.git): theirs.git, id(ours.lock): threading.RLock()}
        state = {name: value for name, value in vars(ours).items() if name not in ("url", "storage_url", "_ids")}
        vars(theirs).update(copy.deepcopy(state, apart), _ids=iter(range(ours.new_id(), 2**40)))
        twin.github.settings = theirs.settings
        return twin

    def pull(self, run="two"):
        (found,) = [pull for pull in self.github.pulls() if pull.branch == f"autodev/{run}" and not pull.fork]
        return found

    def says(self, run="two"):
        """The status comment on the run's pull request."""
        return self.github.comments(self.pull(run))[0].body

    def then(self, *results, run="two"):
        """What the implementer answers from its second step on."""
        self.answers[f"{run}/implement"] = [self.answers[f"{run}/implement"][0], *results]

    def configure(self, **config):
        """Changes the config on the default branch, which moves the base."""
        self.github.commit({CONFIG: yaml.safe_dump({"test": TEST, **config})})

    def tick(self):
        return self.runner.tick()

    def settle(self):
        return self.runner.settle()

    def status(self, run="two"):
        return self.runner.laptop.status(run)

    def results(self, node, run="two"):
        return self.runner.laptop.results(run, node)
