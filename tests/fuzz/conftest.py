import pytest
from fuzzing import Fuzzer


@pytest.fixture(scope="session")
def fuzzer(tmp_path_factory):
    fuzzer = Fuzzer(tmp_path_factory.mktemp("fuzz"))
    yield fuzzer
    fuzzer.close()
