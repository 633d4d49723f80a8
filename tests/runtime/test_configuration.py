import pytest

from nca.memory_store.errors import InvalidInputError
from nca.runtime.configuration import load_settings
from nca.runtime.settings import Settings

FILE = 'profile = "hosted"\r\n[focus]\r\nevidence = 3\r\nspotlight_charge = 0.9\r\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_beat_variables_which_beat_the_file_and_its_profile(tmp_path, monkeypatch, encoding):
    (file := tmp_path / "nca.toml").write_bytes(FILE.encode(encoding))
    monkeypatch.setenv("NCA_FOCUS__EVIDENCE", "5")
    monkeypatch.setenv("NCA_DATA_DIR", "/elsewhere")
    settings = load_settings(file, data_dir=tmp_path)
    assert (settings.focus.evidence, settings.focus.spotlight_charge) == (5, 0.9)
    assert not settings.background.idle_only
    assert settings.data_dir == tmp_path.resolve()


@pytest.mark.parametrize(
    ("content", "named"),
    [("[focus\n", "line 1"), ("colour = 1", "colour"), ('[memory]\ntimezone = "Mars"', "IANA")],
)
def test_a_bad_file_is_refused_by_its_cause(tmp_path, content, named):
    (file := tmp_path / "nca.toml").write_text(content)
    with pytest.raises(InvalidInputError, match=named):
        load_settings(file)


def test_keys_and_passwords_are_not_shown(monkeypatch):
    monkeypatch.setenv("NCA_MODEL_API_KEY", "hunter2")
    assert "hunter2" not in repr(load_settings())
    monkeypatch.setenv("NCA_MODEL_URL", "http://me:hunter2@host/v1")
    assert "hunter2" not in load_settings().reasoner.label


def test_one_value_of_a_section_leaves_the_others_at_their_defaults(monkeypatch):
    monkeypatch.setenv("NCA_CONTEXT__EMBEDDED__REPLY", " 16 ")
    monkeypatch.setenv("NCA_GATEWAY__MODELS", "one, two")
    monkeypatch.setenv("NCA_REASONER__EXTRA_BODY", '{"topK": 1}')
    monkeypatch.setenv("NCA_MODEL_URL", " ")
    settings = load_settings()
    assert type(settings) is Settings
    assert settings.context.embedded == Settings().context.embedded.model_copy(update={"reply": 16})
    assert settings.gateway.models == ("one", "two")
    assert (settings.reasoner.extra_body, settings.reasoner.url) == ({"topK": 1}, None)


@pytest.mark.parametrize(
    ("variable", "named"),
    [
        ("NCA_FOCUS__EVIDENSE", r"focus.evidense \(NCA_FOCUS__EVIDENSE\)"),
        ("NCA_MODEL_WINDOW", r"reasoner.window \(NCA_MODEL_WINDOW\)"),
        ("NCA_LIGHT", r"light \(NCA_LIGHT\)"),
        ("NCA_LIGHT_WINDOW", "is written NCA_LIGHT__WINDOW"),
    ],
)
def test_a_bad_variable_is_refused_by_its_name(monkeypatch, variable, named):
    monkeypatch.setenv(variable, "5")
    with pytest.raises(InvalidInputError, match=named):
        load_settings()


def test_every_setting_is_described_for_the_reference():
    schema = Settings.model_json_schema()
    assert not [
        f"{section['title']}.{name}"
        for section in (schema, *schema["$defs"].values())
        for name, field in section["properties"].items()
        if "description" not in field and "$ref" not in str(field)
    ]
