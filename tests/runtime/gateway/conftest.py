import pytest

from support.gateway import served


@pytest.fixture(scope="session")
def gateway(shared_mind, runtime_variables, tmp_path_factory):
    """An HTTP client for an `nca serve` that is attached to the shared runtime."""
    with served(tmp_path_factory.mktemp("gateway") / "serve.log", **runtime_variables) as http:
        yield http
