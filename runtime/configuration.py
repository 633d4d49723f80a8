"""Settings from a profile or a file, then the environment, then the command line."""

import codecs
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from nca import configs
from nca.memory_store.errors import InvalidInputError, explain
from nca.runtime.settings import ModelSettings, Settings

PREFIX = "NCA_"
SHORT_NAMES = {
    "NCA_MODEL": "NCA_REASONER__NAME",
    "NCA_MODEL_URL": "NCA_REASONER__URL",
    "NCA_MODEL_API_KEY": "NCA_REASONER__API_KEY",
    "NCA_MODEL_WINDOW": "NCA_REASONER__WINDOW",
    "NCA_MODEL_TIMEOUT": "NCA_REASONER__TIMEOUT_SECONDS",
}
_READ_ELSEWHERE = ("NCA_CONFIG", "NCA_JUDGE_API_KEY", "NCA_JUDGE_WINDOW")

Table = dict[str, Any]


class _Layered(Settings, BaseSettings):
    """`_Layered(layers=[...])` merges tables over the defaults, the last of them on top."""

    model_config = SettingsConfigDict(
        case_sensitive=True,
        env_prefix=PREFIX.lower(),
        env_nested_delimiter="__",
        # Each setting that takes a list or a table reads its own text.
        enable_decoding=False,
        nested_model_default_partial_update=True,
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        *_: PydanticBaseSettingsSource,
        **__: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return tuple(InitSettingsSource(cls, layer) for layer in init_settings()["layers"][::-1])


def load_settings(
    config: str | os.PathLike[str] | None = None,
    *,
    data_dir: str | os.PathLike[str] | None = None,
    address: str | None = None,
) -> Settings:
    _refuse_near_misses()
    config = os.fspath(config or os.environ.get("NCA_CONFIG") or "cpu")
    flags = {name: v for name, v in {"data_dir": data_dir, "address": address}.items() if v}
    layers = _without_replaced_models([*_from_config(config), _from_environment(), flags])
    try:
        # As plain `Settings`, so that the actors which unpickle it need not load this module.
        return Settings(**dict(_Layered(layers=layers)))  # type: ignore[call-arg]
    except ValidationError as error:
        raise InvalidInputError(f"Bad setting: {_with_variables(explain(error))}.") from None


def unread_variables() -> list[str]:
    """They are not refused, since Kubernetes sets such as `NCA_PORT` for a service named `nca`."""
    return [
        variable
        for variable in sorted(os.environ)
        if variable.startswith(PREFIX)
        and variable not in _READ_ELSEWHERE
        and _path(variable)[0] not in Settings.model_fields
    ]


def _refuse_near_misses() -> None:
    """`NCA_GATEWAY_MAX_TURNS`, an underscore short, must not leave the default in force."""
    if not (unread := unread_variables()):
        return
    defaults = Settings(light=ModelSettings()).model_dump()
    meant = {variable.replace("__", "_"): variable for variable in _variables(defaults, PREFIX)}
    for variable in unread:
        if name := meant.get(variable.replace("__", "_")):
            raise InvalidInputError(f"Bad setting: {variable} is written {name}.")


def _variables(table: Table, prefix: str) -> Iterator[str]:
    for name, value in table.items():
        variable = prefix + name.upper()
        yield from _variables(value, f"{variable}__") if isinstance(value, dict) else [variable]


def _path(variable: str) -> list[str]:
    return SHORT_NAMES.get(variable, variable).removeprefix(PREFIX).lower().split("__")


def _from_config(config: str) -> tuple[Table, ...]:
    profiles = configs.profile_names()
    if config in profiles:
        return (configs.profile(config),)
    try:
        raw = Path(config).expanduser().read_bytes()
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        values = tomllib.loads(raw.decode("utf-16" if wide else "utf-8-sig"))
    except OSError as error:
        raise InvalidInputError(
            f"{config!r} is neither a profile ({', '.join(profiles)}) nor a readable file "
            f"({error.strerror})."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InvalidInputError(f"{config} is not valid TOML: {error}.") from None
    if (base := values.pop("profile", "cpu")) not in profiles:
        raise InvalidInputError(f"{config}: `profile` must be one of {', '.join(profiles)}.")
    return configs.profile(base), values


def _from_environment() -> Table:
    """`NCA_FOCUS__EVIDENCE` sets `focus.evidence`. A blank variable sets nothing."""
    source = EnvSettingsSource(_Layered)
    source.env_vars = {
        SHORT_NAMES.get(variable, variable).lower(): value.strip()
        for variable, value in os.environ.items()
        if variable.startswith(PREFIX) and value.strip()
    }
    return source()


def _without_replaced_models(layers: list[Table]) -> list[Table]:
    """A URL replaces a lower layer's vLLM model whole. The reasoner's stands for both roles."""

    def has(table: Table, role: str, setting: str) -> bool:
        return isinstance(model := table.get(role), dict) and model.get(setting) is not None

    kept: list[Table] = []
    for layer in layers:
        served = {role for role in ("reasoner", "light") if has(layer, role, "url")}
        if "reasoner" in served and "light" not in layer:
            served.add("light")
        replaced = {role for role in served if any(has(lower, role, "vllm") for lower in kept)}
        kept = [{k: v for k, v in lower.items() if k not in replaced} for lower in kept] + [layer]
    return kept


def _with_variables(problems: str) -> str:
    """Name the environment variable too, where that is how the setting was given."""
    for variable in os.environ:
        if variable.startswith(PREFIX):
            path = ".".join(_path(variable))
            problems = problems.replace(f"{path}: ", f"{path} ({variable}): ", 1)
    return problems
