import gc
import os
import sys
import time
import uuid

import pytest

from support.gateway import served
from support.lives import Life
from support.model import RecordingModel

# These go first, so that no worker is left with a long one at the end.
SLOWEST_GROUPS = ("test_two_nodes", "shared", "browser", "test_lifecycle", "test_docs", "test_ab")


def pytest_configure():
    """The settings of whoever runs the tests must not point them at a real model or memory."""
    for name in [name for name in os.environ if name.startswith("NCA_")]:
        del os.environ[name]
    os.environ["TZ"] = "UTC"
    time.tzset()
    # Container images often forbid bytecode. Each command and actor would then compile NCA anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # The workers fill the cores already. A thread that shares a sum spins until its partner runs.
    os.environ.update(OPENBLAS_NUM_THREADS="1", ORT_INTRA_OP_NUM_THREADS="1")


def group_of(item):
    """A group runs on one worker. Only two need a shared runtime, so that only two are started."""
    if "shared_mind" not in item.fixturenames:
        return item.path.stem
    return "browser" if "browser" in item.fixturenames else "shared"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    places = {group: place for place, group in enumerate(SLOWEST_GROUPS)}
    items.sort(key=lambda item: places.get(group_of(item), len(places)))


def pytest_collection_finish():
    """What is loaded by now lives for good, so the collector need not search it again."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skipped test: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def model_server():
    with RecordingModel() as server:
        yield server


@pytest.fixture(scope="session")
def quiet_model_server():
    with RecordingModel() as server:
        yield server


@pytest.fixture
def model(request, model_server, quiet_model_server):
    """A test that does not use the shared runtime never hears that runtime's background calls."""
    server = model_server if "runtime_variables" in request.fixturenames else quiet_model_server
    server.reset()
    yield server
    server.reset()


@pytest.fixture(scope="session")
def runtime_variables(model_server, tmp_path_factory):
    """A command run with these attaches to the runtime that this worker's tests share."""
    return {
        "NCA_DATA_DIR": str(tmp_path_factory.mktemp("data")),
        "NCA_MODEL_URL": model_server.url,
        "NCA_BACKGROUND__IDLE_SECONDS": "1",
        # A busy test machine must not cost a test its cues.
        "NCA_BUS__TIMEOUT_SECONDS": "3",
    }


@pytest.fixture(scope="session")
def shared_mind(runtime_variables):
    from nca.runtime import Mind

    with pytest.MonkeyPatch.context() as patch:
        for name, value in runtime_variables.items():
            patch.setenv(name, value)
        mind = Mind.start()
    with mind:
        yield mind


@pytest.fixture
def mind(shared_mind, model):
    return shared_mind


@pytest.fixture(scope="session")
def gateway(shared_mind, runtime_variables, tmp_path_factory):
    """An HTTP client for an `nca serve` that is attached to the shared runtime."""
    with served(tmp_path_factory.mktemp("gateway") / "serve.log", **runtime_variables) as http:
        yield http


@pytest.fixture
def user():
    """Somebody whom no other test has met."""
    return f"user-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def life(tmp_path):
    with Life(tmp_path / "ana") as life:
        yield life


@pytest.fixture
def other_life(tmp_path):
    with Life(tmp_path / "other") as other:
        yield other


@pytest.fixture
def rigs(tmp_path, model):
    from support.rigs import Rigs

    with Rigs(tmp_path, model) as rigs:
        yield rigs
