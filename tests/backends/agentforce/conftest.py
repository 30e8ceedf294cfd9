import pytest

from tests.backends.agentforce.org import Org
from tests.backends.agentforce.specs import allow


@pytest.fixture
def org(serve, monkeypatch):
    """A stand-in org that the environment signs in to, with its agent Shop on the allowlist."""
    org = Org()
    org.server = serve(org)
    monkeypatch.setenv("SF_INSTANCE_URL", org.server.url)
    monkeypatch.setenv("SF_ACCESS_TOKEN", org.token)
    allow("talk", "deploy")
    return org
