import pytest

from nca.runtime.gpu.nvml import gpus


def test_a_machine_with_no_driver_has_no_gpus(machine):
    machine.plug_in()
    assert gpus() == ()


def test_a_lost_card_or_a_missing_sensor_does_not_hide_the_rest(machine):
    machine.plug_in({"gib": 8, "celsius": 61}, {"gib": 8, "lost": True}, 16)
    assert [(gpu.index, gpu.celsius) for gpu in gpus()] == [(0, 61), (2, None)]


@pytest.mark.parametrize(
    ("visible", "indices"),
    [
        ("2, 0", [2, 0]),
        ("GPU-bb,GPU-aaaaaaaa", [1, 0]),
        ("1,1", [1]),
        ("0,-1,2", [0]),
        ("GPU-", []),
        ("7", []),
        ("", []),
    ],
)
def test_only_the_cards_that_the_user_allows_are_seen(machine, monkeypatch, visible, indices):
    machine.plug_in(8, 16, 24)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [gpu.index for gpu in gpus()] == indices
