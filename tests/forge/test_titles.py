"""A title is worded as the repository's commits are."""

import pytest

from bot.forge.titles import CONVENTIONAL, habit_of, styled

CONVENTIONAL_LOG = ["fix: round down (#4)", "feat(cli)!: drop --old", "chore: tidy", "v1.2.0", "Merge branch 'a'"]
MERGED_LOG = [f"Merge pull request #{n} from a/b\n\nfix: mend {n}" for n in range(3)]


@pytest.mark.parametrize(
    ("log", "title", "expected"),
    [
        ([], "Crash on an empty list", "Crash on an empty list"),
        (["Add a", "Fix b", "docs: c", "Drop d"], "crash on an empty list", "crash on an empty list"),
        (["add a", "fix b", "drop d"], "Crash on an empty list", "crash on an empty list"),
        (["Added a.", "Fixed b.", "Dropped d."], "Crash on an empty list", "Crash on an empty list."),
        (CONVENTIONAL_LOG, "Crash on an empty list", "fix: crash on an empty list"),
        (CONVENTIONAL_LOG, "[Bug]: It prints twice.", "fix: it prints twice"),
        (CONVENTIONAL_LOG, "HTTPError gets a body", "feat: HTTPError gets a body"),
        (CONVENTIONAL_LOG, "Add a fallback for broken links", "feat: add a fallback for broken links"),
        (CONVENTIONAL_LOG, "perf(io): read once", "perf(io): read once"),
        (MERGED_LOG, "Rename the reader", "refactor: rename the reader"),
        (["BUG: Mend a", "ENH: Add b", "DOC: Say c"], "Add slices", "ENH: Add slices"),
        (["[Dev Deps] bump a", "[Tests] add b", "[Fix] mend c"], "Wrong sum", "[Fix] wrong sum"),
        (["👷 Move CI", "📝 Say b", "🔧 Tune c"], "Wrong sum", "🐛 Wrong sum"),
        (["io: read a", "net/http: send b", "sync: lock c"], "Retry once", "net/http: retry once"),
        (["io: read a", "os: send b", "sync: lock c"], "Retry once", "http: retry once"),
        (["ABC-1: Read a", "ABC-2: Send b", "ABC-3: Lock c"], "Retry once", "Retry once"),
    ],
)
def test_a_title_follows_the_log(log, title, expected):
    assert styled(title, habit_of(log), ["docs/http.md", "src/net/http/client.go"]) == expected


@pytest.mark.parametrize(("paths", "kind"), [(["README.md"], "docs"), (["tests/test_a.py"], "test"), (["a.py"], "fix")])
def test_the_changed_files_and_the_tags_say_what_kind_of_change_it_is(paths, kind):
    assert styled("Cover the empty list", CONVENTIONAL, paths, ["bug"]) == f"{kind}: cover the empty list"
