"""A project with a submodule and a build step, from the queue to a merge."""

from tests.rigs.repo import Repo
from tests.rigs.sample import BACKLOG, CONFIG, answers, backlog, check, settings

LIBRARY = {"numbers.py": "ONE = 1\n"}
BUILD = "for file in src/*.py; do cat vendor/numbers.py $file > ${file#src/}; done"
PROJECT = {
    ".gitignore": "/one.py\n/two.py\n",
    "src/one.py": "def one():\n    return ONE\n",
    "test_one.py": check("one", 1),
    CONFIG: settings(setup=BUILD),
    BACKLOG: backlog("two"),
}
BREAKS_IT = {
    "summary": "Tidied.",
    "files": {"src/one.py": "def one():\n    return -ONE\n"},
    "output": {"declares": [{"kind": "no-failing-test", "reason": "Only a refactoring."}]},
}
TWO = {"src/two.py": "def two():\n    return ONE + ONE\n", "test_two.py": check("two", 2)}
ADDS_IT = {"summary": "Added two().", "files": {"src/one.py": PROJECT["src/one.py"], **TWO}}


def test_a_broken_build_is_stopped_and_a_sound_one_merges(local, tmp_path):
    library = Repo.create(tmp_path / "library", LIBRARY)
    repo, bot = local(PROJECT, answers(implement=[BREAKS_IT, ADDS_IT]))
    repo.add_submodule("vendor", "../library", library.head())

    assert bot.run().code == 0
    broken, sound = bot.results("two", "verify")
    assert "test_one" in broken.summary
    assert sound.outcome == "complete"

    bot("decide", "two", "approve")
    assert bot.run().code == 0
    assert repo.git("diff", "--name-only", "HEAD~1^", "HEAD~1").split() == sorted(TWO)


def test_a_job_with_a_shallow_clone_gets_the_submodule_and_the_tags(hosted, tmp_path):
    source = Repo.create(tmp_path / "source", LIBRARY)
    library = source.head()  # the test GitHub holds one repository, so the library is an early commit of it
    source.commit(PROJECT | {CONFIG: settings(setup=f"git describe --tags && {BUILD}")})
    source.add_submodule("vendor", "../widgets.git", library)
    github, runner = hosted(None, answers(implement=[ADDS_IT]), source=source.path)
    github.world.git.set_ref("refs/tags/v1", library)

    runner.settle()
    (pull,) = github.pulls()
    github.approve(pull)
    runner.settle()
    assert pull.merged
