import pytest
from local_cluster import local_cluster


@pytest.fixture(scope="session", autouse=True)
def cluster():
    with local_cluster(cpus=3):
        yield
