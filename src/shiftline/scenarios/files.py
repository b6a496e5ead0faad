"""Scenarios written as YAML, or as plain dicts and lists."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

from shiftline.core.checks import one_of, whole
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath, naming
from shiftline.scenarios.distributions import DistributionSpec
from shiftline.scenarios.effects import Effect
from shiftline.scenarios.loading import load_yaml
from shiftline.scenarios.specs import ScenarioSpec, SegmentPlan, SegmentSpec

_VERSION = 1


def scenario_from_mapping(mapping: Mapping[str, Any]) -> ScenarioSpec:
    """A scenario from a `mapping` of dicts and lists whose keys are the specs' field names."""
    scenario: ScenarioSpec = _build(ScenarioSpec, mapping, "scenario")
    return scenario


def scenarios_from_yaml(path: FilePath) -> dict[str, ScenarioSpec]:
    """The scenarios at `path`, by name: one alone, or a list or mapping under `scenarios`."""
    with naming(path):
        content = dict(_expect(load_yaml(path), Mapping, "the file"))
        if whole("version", content.pop("version", _VERSION)) > _VERSION:
            raise InputError(f"its format is newer than version {_VERSION}; upgrade shiftline")
        entries = content.get("scenarios", [{"name": Path(path).stem, **content}])
        if isinstance(entries, Mapping):
            entries = [{"name": k, **_expect(v, Mapping, str(k))} for k, v in entries.items()]
        scenarios = [scenario_from_mapping(e) for e in _expect(entries, list, "scenarios")]
        named = {str(scenario.name): scenario for scenario in scenarios}
        if not named or len(named) < len(scenarios):
            raise InputError("give one scenario or more, each with a name of its own")
    return named


def scenario_from_yaml(path: FilePath) -> ScenarioSpec:
    """The only scenario of the file at `path`."""
    first, *others = (scenarios := scenarios_from_yaml(path)).values()
    if others:
        raise InputError(f"{path} holds {', '.join(scenarios)}; use scenarios_from_yaml")
    return first


def _expect(value: Any, kind: Any, where: str) -> Any:
    if not isinstance(value, list | tuple if kind is list else kind):
        shape = "a list" if kind is list else "a mapping of `key: value` lines"
        raise InputError(f"{where} must be {shape}, not {value!r:.60}")
    return value


def _build(spec: Any, given: Any, where: str) -> Any:
    """The dataclass `spec` from a mapping, with errors that say where in the file."""
    settings = dict(_expect(given, Mapping, where))
    known = {field.name: field for field in fields(spec)}
    for key, value in settings.items():
        one_of(f"each key of {where}", key, known)
        if key in _PARTS:
            settings[key] = _PARTS[key](value, f"{where}.{key}")
    for key, field in known.items():
        if key not in settings and field.default is MISSING and field.default_factory is MISSING:
            raise InputError(f"{where} lacks `{key}`; add it")
    try:
        return spec(**settings)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _by_kind(kinds: Mapping[str, type], given: Any, where: str) -> Any:
    settings = dict(_expect(given, Mapping, where))
    kind = one_of(f"{where}.kind", settings.pop("kind", None), kinds)
    return _build(kinds[kind], settings, where)


_Reader = Callable[[Any, str], Any]


def _listed(read: _Reader) -> _Reader:
    return lambda given, where: [
        read(item, f"{where}[{i}]") for i, item in enumerate(_expect(given, list, where))
    ]


def _named(read: _Reader) -> _Reader:
    return lambda given, where: {
        str(key): read(item, f"{where}.{key}")
        for key, item in _expect(given, Mapping, where).items()
    }


def _distribution(given: Any, where: str) -> Any:
    return _by_kind(DistributionSpec.kinds, given, where)


_PARTS: dict[str, _Reader] = {
    "segments": _listed(lambda given, where: _build(SegmentSpec, given, where)),
    "plans": _named(lambda given, where: _build(SegmentPlan, given, where)),
    "effects": _listed(lambda given, where: _by_kind(Effect.kinds, given, where)),
    "distribution": _distribution,
    "columns": _named(_distribution),
    "metadata": _named(lambda given, where: given),
    "plan_name": lambda given, where: str(given),
    "name": lambda given, where: given if given is None else str(given),
}
