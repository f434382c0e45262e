import os

import pytest
from programs import EN_DE, PLAIN, serving

# Nothing here may leave this machine, not even through a proxy.
os.environ |= {"no_proxy": "127.0.0.1,localhost", "SE_OFFLINE": "true", "SE_AVOID_STATS": "true"}


@pytest.fixture(scope="session")
def server():
    with serving(*PLAIN, *EN_DE) as running:
        yield running
