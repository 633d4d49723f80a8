import pytest
from openai import OpenAI

from support.gateway import served


@pytest.fixture
def client(gateway, model):
    """OpenAI's own SDK, which insists on a key."""
    with OpenAI(base_url=f"{gateway.url}/v1", api_key="unused", max_retries=0) as sdk:
        yield sdk


@pytest.fixture
def stored(gateway, user):
    """The texts in the user's memory, oldest first."""

    def texts(role=None, of=user):
        page = gateway.get("/v1/memories", params={"user": of, "limit": 1000}).json()
        return [m["text"] for m in page["memories"][::-1] if role in (None, m["role"])]

    return texts


@pytest.fixture(scope="session")
def strict_gateway(shared_mind, runtime_variables, tmp_path_factory):
    """One that needs a key and has small limits. The client holds the operator's key."""
    limits = {
        "MAX_TURNS": "1",
        "MAX_WAITING_TURNS": "1",
        "MAX_BATCH": "3",
        "MAX_BODY_BYTES": "20000",
        "MAX_IMPORT_BYTES": "40000",
        "REQUESTS_PER_SECOND": "0.1",
        "BURST": "60",
        "ALLOWED_ORIGINS": "http://localhost:3000",
        "MODELS": "org/large",
        "OPEN_WEBUI_SECRET": "what-open-webui-signs-its-tokens-with",
    }
    variables = runtime_variables | {f"NCA_GATEWAY__{name}": v for name, v in limits.items()}
    log = tmp_path_factory.mktemp("gateway") / "serve.log"
    with served(log, NCA_API_KEY="operator-secret", **variables) as http:
        http.headers["Authorization"] = "Bearer operator-secret"
        yield http
