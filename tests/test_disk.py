from concurrent.futures import ThreadPoolExecutor

from bot import disk


def test_writers_side_by_side_leave_one_whole_file(tmp_path):
    path, contents = tmp_path / "new" / "shared", [bytes([number]) * 50_000 for number in range(64)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda data: disk.replace(path, data), contents))
    assert path.read_bytes() in contents
    assert list(path.parent.iterdir()) == [path]
