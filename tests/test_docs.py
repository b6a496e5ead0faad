"""The manual's examples run, print what it shows, and its links lead somewhere.

A page's `python` and `sh` blocks run in order, in an empty folder. A `text` block shows lines that
they printed, with `...` for what is left out. `console` is for commands that cannot run here.
"""

import math
import os
import re
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
LANGUAGES = {"python", "sh", "console", "text", "csv", "json", "toml", "yaml"}
CANNOT_RUN = re.compile(
    r"pip |pytest|benchmarks/|tools/|\.ci/|cuda|dask |tcp://|tail -f|shiftline watch(?!.*--once)"
)
DECIMAL = r"-?\d+(?:\.\d+)?e[-+]?\d+|-?\d+\.\d+"


def each_page(pages=PAGES):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, *languages):
    """The fenced and indented blocks, or only those in `languages`."""
    found = [token for token in tokens(page) if token.type in ("fence", "code_block")]
    return [block for block in found if block.info in languages or not languages]


def links(page):
    """The file and the anchor of each link or image that stays in the project."""
    inline = (child for token in tokens(page) for child in token.children or ())
    for target in (child.attrs.get("href") or child.attrs.get("src") for child in inline):
        if target and "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@cache
def anchors(page):
    """The anchors that GitHub gives to the headings."""
    pairs = zip(tokens(page), tokens(page)[1:], strict=False)
    titles = (text.content for start, text in pairs if start.type == "heading_open")
    counts = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{name}-{k}" if k else name for name, count in counts.items() for k in range(count)}


def run_in_shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return done.stdout


def is_shown(shown, printed):
    """Words and whole numbers must be equal. Decimals may differ a little between processors."""
    parts = re.split(rf"({DECIMAL}|\.\.\.)", " ".join(shown.split()))
    wildcards = (".*" if part == "..." else r"(-?[\d.]+(?:e[-+]?\d+)?)" for part in parts[1::2])
    pattern = "".join(re.escape(words) + next(wildcards, "") for words in parts[::2])
    match = re.fullmatch(pattern, " ".join(printed.split()))
    decimals = [float(part) for part in parts[1::2] if part != "..."]
    return bool(match) and all(
        math.isclose(a, float(b), rel_tol=0.05)
        for a, b in zip(decimals, match.groups(), strict=True)
    )


def assert_shows(block, printed):
    lines = iter(printed.splitlines())
    for shown in block.content.splitlines():
        if shown.strip() not in ("", "..."):
            found = any(is_shown(shown, line) for line in lines)
            assert found, f"the page shows\n{shown}\nbut its examples printed\n{printed}"


@each_page([page for page in PAGES if blocks(page, "python", "sh")])
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, printed, ran = {"__name__": "__main__"}, "", False
    for block in blocks(page):
        if block.info == "python":
            # The blank lines make a traceback name the page's own line.
            exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), names)
            printed += "".join(capsys.readouterr())
        elif block.info == "sh":
            assert "pip " not in block.content, "a command that installs belongs in `console`"
            printed += run_in_shell(block.content)
        elif block.info == "text" and ran:
            assert_shows(block, printed)
        ran = block.info in ("python", "sh") or (ran and block.info != "console")


def test_the_first_command_prints_what_the_readme_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command, output = (blocks(README, language)[0] for language in ("console", "text"))
    after_install = command.content[command.content.index(".venv/bin/shiftline") :]
    assert_shows(output, run_in_shell(after_install.replace(".venv/bin/", "")))


@each_page()
def test_no_example_escapes_being_run(page):
    for block in blocks(page):
        assert block.info in LANGUAGES, f"line {block.map[0] + 1}: use one of {sorted(LANGUAGES)}"
    for block in blocks(page, "console"):
        for command in re.findall(r"^[^#\s].*", block.content.replace("\\\n", ""), re.M):
            assert CANNOT_RUN.search(command), f"this can run, so put it in `sh`: {command}"


@each_page()
def test_links_images_and_scripts_exist(page):
    for path, anchor in links(page):
        assert path.exists(), path
        assert not anchor or anchor in anchors(path), f"{path.name} has no heading #{anchor}"
    for script in re.findall(r"\b(?:benchmarks|tools)/\w+\.py", page.read_text(encoding="utf-8")):
        assert (ROOT / script).exists(), script


def test_every_page_and_image_is_linked():
    linked = {path for page in PAGES for path, _ in links(page) if path != page}
    assert {*ROOT.glob("docs/**/*.md"), *ROOT.glob("docs/images/*")} - linked == set()


@pytest.mark.parametrize(
    ("shown", "printed", "same"),
    [
        ("index 400: rose to 1.98 (p = 2e-11)", "index 400:  rose to 2 (p = 2.01e-11)", True),
        ("index 400: rose to 1.98", "index 401: rose to 1.98", False),
        ("index 400: rose to 1.98", "index 400: fell to 1.98", False),
        ("index 400: rose to 1.98", "index 400: rose to 2.5", False),
        ("index 400: ... 1.98", "index 400: rose to 1.98", True),
        ("index 400", "index 400: rose", False),
    ],
)
def test_shown_output_is_compared_closely(shown, printed, same):
    assert is_shown(shown, printed) == same
