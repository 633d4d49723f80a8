import pytest

from nca.runtime.models.gpu.nvml import gpus


@pytest.mark.parametrize("call", ["versioned", "deprecated"])
def test_the_temperature_is_read_by_whichever_call_the_driver_has(machine, call):
    machine.plug_in({"gib": 8, "celsius": 61, "only": call})
    assert gpus()[0].celsius == 61
