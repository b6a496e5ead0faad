"""The API reference is whole and current."""

import re
import runpy
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
Reference = runpy.run_path(str(ROOT / "tools/api.py"))["Reference"]


@pytest.fixture(scope="module")
def reference():
    return Reference()


def test_the_pages_are_current(reference):
    pages = {p.name: p.read_text(encoding="utf-8") for p in ROOT.glob("docs/api/*.md")}
    fresh = {name: text + "\n" for name, text in reference.pages.items()}
    stale = sorted(name for name in pages | fresh if pages.get(name) != fresh.get(name))
    assert not stale, "renew them with `python tools/api.py`"


def test_every_public_name_and_parameter_is_described(reference):
    assert not reference.gaps, "\n".join(sorted(reference.gaps))


def test_it_holds_every_name_that_the_manual_imports(reference):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    imports = re.findall(r"^from (shiftline\S*) import (\([^)]*\)|.*)", text, re.M)
    paths = {
        f"{module}.{name}"
        for module, names in imports
        for name in re.findall(r"\w+", re.sub(r"#.*| as \w+", "", names))
    }
    missing = paths - reference.paths - {path.rpartition(".")[0] for path in reference.paths}
    assert not missing, "add them to an `__all__`, or to FROM_MODULES in tools/api.py"


def test_a_new_package_is_found_and_its_gaps_are_named(tmp_path):
    package = tmp_path / "shiftline" / "fresh"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").write_text('"""The root."""\n_HOMES = {}')
    source = '''
        """Something new."""
        import not_installed

        __all__ = ["Meter", "measure"]
        _LEVEL = 0.05

        def measure(data, *, level=_LEVEL, seed=0):
            """Measure `data`.

            Args:
                level: How sure to be.
            """

        class _Base:
            def read(self):
                """The reading."""

            def plumb(self, pipe):
                """Internal: not for users."""

        class Meter(_Base):
            """A meter."""

            def read(self): ...
            def reset(self): ...
    '''
    (package / "__init__.py").write_text(textwrap.dedent(source))
    found = Reference(tmp_path)
    assert found.gaps == {
        "shiftline.fresh.measure does not describe `seed`",
        "shiftline.fresh.Meter.reset has no docstring",
    }
    page = found.pages["fresh.md"]
    assert "`measure(data, *, level=0.05, seed=0)`" in page
    assert "- `level`: How sure to be." in page
    assert "- `read()`: The reading." in page
    assert "plumb" not in page
    assert "(fresh.md)" in found.pages["README.md"]
