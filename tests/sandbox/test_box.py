import fcntl
import json
import os
import threading

import pytest

from bot.errors import StepError
from bot.sandbox import files
from tests.rigs.repo import write
from tests.rigs.web import web


def fetch(url, through_proxy=False):
    """A line that prints a page. Programs skip the proxy for loopback unless told otherwise."""
    code = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
    return f"{'no_proxy= NO_PROXY= ' * through_proxy}python -c '{code}' {url}"


def test_a_command_sees_its_workspace_and_none_of_the_users_files_or_variables(box, tmp_path, monkeypatch):
    (tmp_path / "diary.txt").write_text("private")
    monkeypatch.setenv("MODEL_API_KEY", "a-key-made-for-this-test")
    inside = box(env={"COLOUR": "green"})
    ran = inside.run(f"echo made > made.txt; pwd; env; cat {tmp_path}/diary.txt", timeout=30)
    assert ran.stdout.startswith("/sandbox/workspace\n")
    assert "COLOUR=green" in ran.stdout
    assert "a-key-made" not in ran.stdout
    assert "No such file" in ran.stderr
    assert (inside.root / "made.txt").read_text() == "made\n"


def test_the_home_lasts_between_commands(box):
    inside = box()
    inside.run("echo kept > ~/note", timeout=30)
    assert inside.run("cat ~/note", timeout=30).stdout == "kept\n"


@pytest.mark.parametrize(("writes", "made"), [([], []), (["docs"], ["docs/a"]), (None, ["a", "docs/a"])])
def test_writes_are_limited_by_mounts(box, writes, made):
    inside = box()
    (inside.root / "docs").mkdir()
    inside.run("touch a docs/a", timeout=30, writes=writes)
    assert sorted(str(path.relative_to(inside.root)) for path in inside.root.rglob("a")) == made


def test_a_mount_shows_one_more_folder_read_only(box, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "table.csv").write_text("1,2")
    ran = box(sandbox={"mounts": [str(data)]}).run(f"cat {data}/table.csv; touch {data}/new", timeout=30)
    assert ran.stdout == "1,2"
    assert "Read-only" in ran.stderr


@pytest.mark.parametrize("enabled", [True, False])
def test_a_timeout_keeps_the_output_and_leaves_no_child(box, enabled):
    inside = box(enabled=enabled)
    # The child holds a lock for as long as it lives.
    ran = inside.run("exec 9>lock; flock 9; sleep 600 & echo started; sleep 600", timeout=2)
    assert ran.timed_out is True
    assert ran.stdout == "started\n"
    with (inside.root / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)


def test_a_command_that_ends_leaves_no_child_either(box):
    inside = box()
    assert inside.run("exec 9>lock; flock 9; setsid sleep 600 &", timeout=30).code == 0
    with (inside.root / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_stopped_command_ends_at_once(box):
    (stop := threading.Event()).set()
    ran = box().run("sleep 600", timeout=600, stop=stop)
    assert ran.code != 0
    assert ran.timed_out is False


def test_output_is_bounded_and_keeps_both_ends(box):
    ran = box().run("seq 1000000", timeout=60, limit=2000)
    assert len(ran.stdout) < 2100
    assert ran.stdout.startswith("1\n2\n")
    assert ran.stdout.endswith("\n1000000\n")
    assert "bytes left out" in ran.stdout


def test_without_bubblewrap_nothing_runs_and_the_error_says_how_to_get_it(box, monkeypatch, tmp_path):
    inside = box()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(StepError, match=r"apt install bubblewrap.*--no-sandbox"):
        inside.run("touch ran", timeout=30)
    assert not (inside.root / "ran").exists()


def test_a_host_that_is_not_granted_is_out_of_reach_and_the_denial_names_the_config_line(box):
    with web() as server:
        inside = box()
        assert inside.run(fetch(server.url), timeout=30).code != 0
        ran = inside.run(fetch(server.url, through_proxy=True), timeout=30)
    assert f'Add "{server.host}" to grants.http.allow' in ran.denied[0]
    assert server.asked == []


@pytest.mark.parametrize("through_proxy", [True, False])
def test_a_granted_host_is_reached(box, through_proxy):
    with web() as server:
        ran = box(grants={"http": {"allow": [server.host]}}).run(fetch(server.url, through_proxy), timeout=30)
    assert ran.stdout == "hello\n"


def test_a_full_grant_does_not_open_this_machines_own_ports(box):
    with web() as server:
        ran = box(grants={"http": {"mode": "full"}}).run(fetch(server.url, through_proxy=True), timeout=30)
    assert "must be granted by name" in ran.denied[0]
    assert server.asked == []


def test_a_service_is_forwarded(box):
    with web() as server:
        assert box(services={"db": server.server_port}).run(fetch(server.url), timeout=30).stdout == "hello\n"


@pytest.mark.parametrize("path", ["../outside/a.txt", "folder/a.txt", "file", "{outside}/a.txt"])
def test_file_tools_follow_no_link_out_of_the_workspace(tmp_path, path):
    root, outside = tmp_path / "root", tmp_path / "outside"
    root.mkdir(), outside.mkdir()
    (outside / "a.txt").write_text("mine")
    (root / "folder").symlink_to(outside)
    (root / "file").symlink_to(outside / "a.txt")
    for use in (files.read, lambda *place: files.write(*place, "theirs")):
        with pytest.raises(StepError, match="outside the workspace"):
            use(root, path.format(outside=outside))
    assert (outside / "a.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("limit", "line", "why"),
    [
        ({"processes": 10}, "for n in $(seq 20); do sleep 600 & done; wait", "more than 10 processes"),
        ({"memory_mb": 40}, "python -Sc 'import time; x = b\"x\" * 60_000_000; time.sleep(600)'", "more than 40 MB"),
    ],
)
def test_a_command_that_takes_too_much_is_stopped_and_told_why(box, limit, line, why):
    ran = box(sandbox=limit).run(line, timeout=60)
    assert ran.code != 0
    assert why in ran.stderr


def test_a_copy_of_the_project_in_the_users_own_python_is_hidden(sandbox, tmp_path, monkeypatch):
    checkout, packages = tmp_path / "checkout", tmp_path / "venv/lib/python3.12/site-packages"
    origin = {"calc-1.dist-info/direct_url.json": json.dumps({"url": checkout.as_uri(), "dir_info": {}})}
    write(packages, {**origin, "calc-1.dist-info/RECORD": "calc/a.py,,\n", "calc/a.py": "old", "other.py": "other"})
    write(tmp_path, {"venv/pyvenv.cfg": "", "venv/bin/python3.12": "", "root/a": "", "checkout/a": ""})
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin:{os.environ['PATH']}")
    box = sandbox().box(tmp_path / "root", tmp_path / "home", hidden=[checkout])
    assert box.run(f"cd {packages}; cat calc/a.py other.py", timeout=30).stdout == "other"
