import pytest

from tests.rigs.desk import WIRES, open_desk


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        yield desk


@pytest.fixture
def model(desk):
    return desk.model


@pytest.fixture(params=WIRES)
def wire(request, desk):
    desk.use(request.param)
    return request.param


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setenv("TEST_MODEL_KEY", "made-up-key-0123456789abcdef")
    return "made-up-key-0123456789abcdef"
