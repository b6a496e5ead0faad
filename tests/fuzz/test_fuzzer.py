"""The fuzzer does notice what it is there to notice."""

import fuzz_inputs
import pytest


def test_a_crash_and_a_huge_allocation_are_faults(fuzzer):
    cases = [(name, b"", name) for name in ("raises", "allocates")]
    with pytest.raises(pytest.fail.Exception, match=r"(?s)1 x KeyError.*1 x MemoryError"):
        fuzzer.run(fuzz_inputs.misbehave, (b"", None), cases)


def test_running_out_of_time_is_a_fault(fuzzer):
    with pytest.raises(pytest.fail.Exception, match="ended by signal"):
        fuzzer.run(fuzz_inputs.misbehave, (b"", None), [("spins", b"", "spins")])
