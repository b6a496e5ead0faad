"""Write the API reference in docs/api/ from the docstrings: `python tools/api.py`.

The source is parsed and never imported, so the pages do not depend on what is installed.
A package is public if it has an `__all__`. A parameter is described if its docstring lists it
under `Args:` or `Attributes:`, or names it in backticks. A member whose docstring begins with
"Internal" is left out.
"""

import argparse
import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "docs" / "api"
# `core` and `data` export nothing, so that importing a part of them stays quick.
FROM_MODULES = {
    "core": [
        "protocols.Detector",
        "protocols.Scorer",
        "protocols.OnlineAlgorithm",
        "protocols.NullModel",
    ],
    "data": [
        "reading.read_recording",
        "reading.read_table",
        "groups.read_groups",
        "recording.Recording",
        "series.TimeSeries",
        "table.Hints",
    ],
}
_Kind = griffe.DocstringSectionKind
_LISTS = (_Kind.parameters, _Kind.other_parameters, _Kind.attributes)
_NOTICE = "<!-- Written by `python tools/api.py` from the docstrings. Edit those instead. -->"


class Reference:
    """The text of each of the `pages`, the importable `paths` in them, and the `gaps`."""

    def __init__(self, source: Path = ROOT / "src") -> None:
        self._root: Any = griffe.load(
            "shiftline", search_paths=[source], docstring_parser="google", allow_inspection=False
        )
        self._exports = dict(self._public())
        self.paths = {path for names in self._exports.values() for path in names}
        self.gaps: set[str] = set()
        # Each object stands once: in the package that defines it, if that one exports it.
        self._homes: dict[str, str] = {}
        for package, names in self._exports.items():
            for item in names.values():
                if item.path not in self._homes or item.path.startswith(f"{package}."):
                    self._homes[item.path] = package
        self._first_heirs: dict[str, Any] = {}
        self.pages = {_file(package): self._page(package) for package in self._exports}
        self.pages["README.md"] = self._index()

    def _public(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each public package, with its objects by the path that users import."""
        lazy = ast.literal_eval(str(self._root["_HOMES"].value))
        yield "shiftline", {f"shiftline.{n}": self._find(f"{home}.{n}") for n, home in lazy.items()}
        for package in _packages(self._root):
            names = [*(package.exports or ()), *FROM_MODULES.get(package.name, ())]
            if not set(names) <= set(package.parent.exports or ()):
                paths = [f"{package.path}.{name}" for name in names]
                yield package.path, {path: self._find(path) for path in paths}

    def _find(self, path: str) -> Any:
        return _target(self._root.modules_collection[path])

    def _link(self, item: Any, package: str) -> str:
        home, anchor = self._homes[item.path], item.name.lower()
        # A function's heading is the second of its name if a class differs from it only in case.
        twins = (o.name for o in self._exports[home].values() if o.name.lower() == anchor)
        suffix = "-1" if min(twins) != item.name else ""
        return f"[`{item.name}`]({'' if home == package else _file(home)}#{anchor}{suffix})"

    def _index(self) -> str:
        rows = [f"| [`{p}`]({_file(p)}) | {self._summary(p)} |" for p in self._exports]
        table = "\n".join(["| Package | Holds |", "|---|---|", *rows])
        types = "`Floats`, `Ints` and `Bools` are NumPy arrays, and a `Figure` is matplotlib's."
        return _joined(_NOTICE, "# API reference", table, types)

    def _summary(self, package: str) -> str:
        return _line(self._find(package).docstring.value.split("\n\n")[0])

    def _page(self, package: str) -> str:
        names = sorted(
            self._exports[package].items(), key=lambda pair: (pair[1].name.lower(), pair[1].name)
        )
        contents = ", ".join(self._link(item, package) for _, item in names)
        entries = [
            self._entry(item, package, path.rpartition(".")[0])
            for path, item in names
            if self._homes[item.path] == package
        ]
        return _joined(_NOTICE, f"# `{package}`", self._summary(package), contents, *entries)

    def _entry(self, item: Any, package: str, module: str) -> str:
        title = f"## `{item.name}`"
        if item.is_attribute and isinstance(item.value, griffe.ExprName):
            same = self._link(self._find(item.value.canonical_path), package)
            return _joined(title, f"Another name for {same}.")
        callable_ = item.is_function or _parameters(item) or "dataclass" in item.labels
        return _joined(
            title,
            f"`{_signature(item)}`" if callable_ else "",
            "" if module == package else f"In `{module}`.",
            self._prose(item),
            *(self._contents(item, package) if item.is_class else ["\n".join(_bullets(item))]),
        )

    def _contents(self, item: Any, package: str) -> Iterator[str]:
        """The parameters and members of a class, with links for those that stand elsewhere."""
        taken = [p.name for p in _parameters(item)]
        parameters, members, seen = [], [], set()
        elsewhere: dict[str, list[str]] = {}
        for owner in _lineage(item):
            lines = {name: f"- `{name}`: {text}" for name, text in _fields(owner).items()}
            if owner is not item:
                lines = {n: t for n, t in lines.items() if n in taken or n in owner.members}
            lines |= {member.name: self._member(member) for member in _members(owner)}
            for name in (name for name in lines if name not in seen):
                seen.add(name)
                # What an unexported base offers is listed under the first class to inherit it.
                exported = owner.path in self._homes
                key = f"{owner.path}.{name}"
                place = owner if exported else self._first_heirs.setdefault(key, item)
                if place is not item:
                    elsewhere.setdefault(self._link(place, package), []).append(f"`{name}`")
                else:
                    (parameters if name.split(",")[0] in taken else members).append(lines[name])
        yield "\n".join(parameters)
        if any(str(base).endswith("Enum") for base in item.bases):
            yield f"Values: {', '.join(f'`{v.value}`' for v in item.attributes.values())}."
        if members:
            yield _joined("Members:", "\n".join(members))
        yield "\n".join(f"As in {link}: {', '.join(names)}." for link, names in elsewhere.items())

    def _member(self, member: Any) -> str:
        first = f"- `{_signature(member)}`: {_line(self._prose(member))}"
        return "\n  ".join([first, *_bullets(member)])

    def _prose(self, item: Any) -> str:
        """The docstring without its lists. Notes in `gaps` what it leaves unexplained."""
        if item.docstring is None:
            self.gaps.add(f"{item.path} has no docstring")
            return ""
        lineage = [o for o in _lineage(item) if o.docstring]
        named = [text for o in lineage for text in re.findall(r"`[^`]*`", o.docstring.value)]
        named += [name for o in lineage for name in _fields(o)]
        for name in {p.name for p in _parameters(item)} - set(re.findall(r"\w+", " ".join(named))):
            self.gaps.add(f"{item.path} does not describe `{name}`")
        return _joined(*map(_section, item.docstring.parse(warnings=False)))


def _packages(parent: Any) -> Iterator[Any]:
    for _, module in sorted(parent.modules.items()):
        if not module.is_alias and module.is_init_module:
            yield module
            yield from _packages(module)


def _target(item: Any) -> Any:
    return item.final_target if item.is_alias else item


def _lineage(item: Any) -> list[Any]:
    """`item`, and then what it derives from or overrides."""
    if item.is_class:
        return [item, *item.mro()]
    bases = item.parent.mro() if item.parent.is_class else ()
    return [item, *(base.members[item.name] for base in bases if item.name in base.members)]


def _members(owner: Any) -> Iterator[Any]:
    """The public methods and properties, less overrides that have nothing new to say."""
    listed = re.findall(r"\w+", " ".join(name for o in _lineage(owner) for name in _fields(o)))
    for name, member in owner.members.items():
        if name.startswith("_") or member.is_alias or name in _fields(owner):
            continue
        texts = [o.docstring.value for o in _lineage(member) if o.docstring]
        internal = any(text.startswith("Internal") for text in texts)
        said = not member.docstring and (texts or name in listed)
        if (member.is_function or "property" in member.labels) and not (internal or said):
            yield member


def _fields(item: Any) -> dict[str, str]:
    """What a docstring lists under `Args:` and `Attributes:`. One entry may name several."""
    fields = {}
    for section in item.docstring.parse(warnings=False) if item.docstring else ():
        for entry in section.value if section.kind in _LISTS else ():
            # The parser takes the rest of "a, b: ..." for a type.
            names = f"{entry.name} {entry.annotation}" if entry.name[-1] == "," else entry.name
            fields[", ".join(re.findall(r"\w+", names))] = _line(entry.description)
    return fields


def _bullets(item: Any) -> list[str]:
    return [f"- `{name}`: {text}" for name, text in _fields(item).items()]


def _section(section: Any) -> str:
    if section.kind in _LISTS:
        return ""
    if section.kind is _Kind.text:
        return str(section.value)
    if section.kind is _Kind.admonition:
        return f"{section.title}: {section.value.description}"
    if section.kind is _Kind.examples:
        return _joined(*(f"```pycon\n{text}\n```" for _, text in section.value))
    verb = section.kind.value.capitalize()
    return " ".join(f"{verb}: {_line(entry.description)}" for entry in section.value)


def _parameters(item: Any) -> list[Any]:
    if item.is_attribute:
        return []
    if item.is_class and "NamedTuple" in map(str, item.bases):
        fields = (a for a in item.attributes.values() if "property" not in a.labels)
        return [griffe.Parameter(field.name, default=field.value) for field in fields]
    return [p for p in item.parameters if p.name not in ("self", "cls") and p.name[0] != "_"]


def _signature(item: Any) -> str:
    if item.is_attribute:
        return str(item.name)
    kinds = griffe.ParameterKind
    parts: list[str] = []
    for p in _parameters(item):
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(p.kind, "")
        if p.kind is kinds.keyword_only and not any(part[0] == "*" for part in parts):
            parts.append("*")
        default = "" if stars or p.default is None else f"={_default(p.default, item)}"
        parts.append(f"{stars}{p.name}{default}")
    owner = f"{item.parent.name}." if item.labels & {"classmethod", "staticmethod"} else ""
    result = str(item.returns) if item.is_function else "None"
    arrow = "" if result in ("None", "Any") else f" -> {result}"
    return f"{owner}{item.name}({', '.join(parts)}){arrow}"


def _default(value: Any, item: Any) -> str:
    """A default as written, with a named constant replaced by its value."""
    if isinstance(value, griffe.ExprName) and value.canonical_path.startswith("shiftline."):
        constant = _target(item.modules_collection[value.canonical_path])
        return str(constant.value if constant.is_attribute else value)
    return str(value)


def _file(package: str) -> str:
    return f"{package.removeprefix('shiftline.')}.md"


def _line(text: str) -> str:
    return " ".join(text.split())


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def main() -> int:
    parser = argparse.ArgumentParser(
        description="Write docs/api/, and list what lacks a description."
    )
    parser.add_argument("--check", action="store_true", help="only list; write nothing")
    check = parser.parse_args().check
    reference = Reference()
    if not check:
        FOLDER.mkdir(exist_ok=True)
        for page in FOLDER.glob("*.md"):
            page.unlink()
        for name, text in reference.pages.items():
            (FOLDER / name).write_text(text + "\n", encoding="utf-8")
    for gap in sorted(reference.gaps):
        print(gap)
    return bool(reference.gaps)


if __name__ == "__main__":
    sys.exit(main())
