import json
from pathlib import Path

import pytest

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.runtime.configuration import load_settings
from nca.runtime.doctor.diagnosis import diagnose
from nca.runtime.models.downloads import download_models
from nca.runtime.models.gpu.checkpoints import footprint
from nca.runtime.models.gpu.nvml import gpus
from nca.runtime.models.gpu.plan import CONTEXT, GIB, MARGIN
from nca.runtime.models.gpu.planner import shares_for


def planned(config=None):
    return shares_for(load_settings(config).gpu_models, gpus())


@pytest.mark.parametrize(
    ("config", "cards", "placed"),
    [
        ("dual-gpu", (8, 16), {"reasoner": 1, "light": 0}),
        ("dual-gpu", (16, 8), {"reasoner": 0, "light": 1}),
        ("dual-gpu", (24, 24, 80), {"reasoner": 1, "light": 0}),
        ("dual-gpu", (24,), {"reasoner": 0, "light": 0}),
        ("single-gpu", (16,), {"reasoner": 0}),
    ],
)
def test_the_profiles_fit_the_cards_that_they_are_for(machine, config, cards, placed):
    machine.plug_in(*cards)
    shares = planned(config)
    assert {role: share.gpu.index for role, share in shares.items()} == placed
    for gpu in gpus():
        here = [share for share in shares.values() if share.gpu == gpu]
        assert all(share.size >= share.demand.least for share in here)
        assert sum(share.size + CONTEXT for share in here) + MARGIN <= gpu.free_bytes


def test_a_large_card_is_not_filled_for_nothing(machine):
    machine.plug_in(8, 80)
    assert planned()["reasoner"].size / GIB == pytest.approx(9.4 + 4 * 2.5 + 1.2)


@pytest.mark.parametrize(
    ("cards", "said"),
    [
        ((), "needs an NVIDIA GPU.*--config cpu"),
        (
            (8, 12),
            "GPU 1 .* 11.6 GiB free of 12.0, and 14.5 is needed.* 9.4 GiB .* 2.5 .*NCA_MODEL",
        ),
        ((4, 16), "GPU 0 .* 3.6 GiB free of 4.0, and 6.3 is needed.*NCA_LIGHT__NAME"),
        ((16,), "19.8 is needed.*--config single-gpu"),
        ((8, {"gib": 16, "used": 3}), "12.6 GiB free of 16.0.*close what else"),
    ],
)
def test_too_little_memory_is_refused_before_any_download(machine, cards, said):
    machine.plug_in(*cards)
    with pytest.raises(UnavailableError, match=said) as refusal:
        download_models(load_settings())
    problems = [f.detail for f in diagnose(load_settings()) if f.level == "problem"]
    assert problems == [str(refusal.value)]


def test_a_missing_vllm_is_refused_with_the_command_that_installs_it(machine, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setenv("HOME", "/nowhere")
    with pytest.raises(UnavailableError, match="uv tool install vllm=="):
        download_models(load_settings())


def test_a_command_that_joins_a_cluster_needs_no_gpu_of_its_own(machine):
    machine.plug_in()
    joining = load_settings(address="auto")
    download_models(joining)
    assert [f for f in diagnose(joining) if f.level == "problem"] == []


def test_any_other_model_is_weighed_from_its_files(machine):
    name = machine.model("mine", 5)
    assert footprint(name).model_dump() == {"weights": 5 * GIB, "cache_per_token": 64 * 1024}
    shards = {"weight_map": {"a": "model.safetensors", "b": "model-2.safetensors"}}
    Path(name, "model.safetensors.index.json").write_text(json.dumps(shards))
    with pytest.raises(InvalidInputError, match=r"all its \.safetensors files"):
        footprint(name)


def test_a_model_on_the_hub_is_weighed_without_its_weights():
    size = footprint("HuggingFaceTB/SmolLM2-135M-Instruct")
    assert size.weights == pytest.approx(2 * 135e6, rel=0.01)
    assert size.cache_per_token == 30 * 3 * 64 * 2 * 2


@pytest.mark.parametrize("name", ["qwen3:14b", "./model", "owner/repository/file.gguf"])
def test_a_name_that_vllm_cannot_run_is_refused_without_a_download(name):
    with pytest.raises(InvalidInputError, match="OWNER/REPOSITORY"):
        footprint(name)


def test_a_share_that_the_user_sets_is_kept_if_it_holds_the_weights(machine, monkeypatch):
    monkeypatch.setenv("NCA_REASONER__VLLM__MEMORY_GIB", "12")
    assert planned()["reasoner"].fraction == 0.75
    monkeypatch.setenv("NCA_REASONER__VLLM__MEMORY_GIB", "9")
    with pytest.raises(InvalidInputError, match=r"alone take 9\.4"):
        planned()


def test_a_url_replaces_the_profiles_models(machine, monkeypatch):
    monkeypatch.setenv("NCA_MODEL_URL", "http://127.0.0.1:1/v1")
    hosted = load_settings()
    assert (hosted.reasoner.name, hosted.reasoner.window, hosted.light) == (None, None, None)
    assert not hosted.gpu_models
    monkeypatch.setenv("NCA_LIGHT__WINDOW", "4096")
    assert list(load_settings().gpu_models) == ["light"]
