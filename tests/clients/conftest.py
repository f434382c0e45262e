import os

import pytest
from programs import EN_DE, PLAIN, serving

# Nothing here may leave this machine, not even through a proxy.
os.environ |= {"no_proxy": "127.0.0.1,localhost", "SE_OFFLINE": "true", "SE_AVOID_STATS": "true"}
os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """No test touches the user's models or glossaries."""
    for name in ("HF_HOME", "XDG_STATE_HOME"):
        os.environ[name] = str(tmp_path_factory.mktemp(name))
    os.environ.pop("HF_HUB_CACHE", None)


@pytest.fixture(scope="session")
def server():
    with serving(*PLAIN, *EN_DE) as running:
        yield running
