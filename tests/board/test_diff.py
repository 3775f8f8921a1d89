"""A diff is cut into files and numbered lines."""

from bot.board.diff import files_of
from tests.rigs.repo import Repo

LINES = "".join(f"line {number}\n" for number in range(1, 21))


def test_every_file_has_its_name_and_every_line_its_number(tmp_path):
    repo = Repo.create(tmp_path, {"old name": LINES, "gone": "-- x\n", "a b/c": "1\n2"})
    base = repo.head()
    new = {"new name": LINES.replace("line 12\n", "twelve\n"), "a b/c": "1\n3\n", 'é"': "x\rdiff --git a/y b/y\n"}
    head = repo.commit(new | {"old name": None, "gone": None, "picture": b"\0"})
    files = {file["path"]: file for file in files_of(repo.repository.diff(base, head))}
    assert set(files) == {*new, "gone", "picture"}
    assert files["gone"]["lines"][1:] == [["--- x", 1, None]]
    assert "Binary" in files["picture"]["about"][-1]
    for path, content in new.items():
        for text, _, number in files[path]["lines"]:
            assert number is None or text[1:] == content.split("\n")[number - 1]
