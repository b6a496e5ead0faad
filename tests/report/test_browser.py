"""Reports in headless Chromium, opened from disk with the network off."""

import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from shiftline import Detection
from shiftline.cli.main import main
from shiftline.report import write_report

NAMES = ["<script>", "=1+1", '</script><b id="bold">x</b> &lt;']
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PLOT = "document.querySelector('.timeline .plot')"
SIGNAL = f"{PLOT}.data.find(trace => trace.name === 'signal')"


@pytest.fixture(scope="module")
def visit():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)

        @contextmanager
        def opened(path, **device):
            page = browser.new_page(offline=True, timezone_id="America/Denver", **device)
            page.set_default_timeout(120_000)
            trouble = []
            page.on("pageerror", trouble.append)
            page.on("console", lambda said: said.type == "error" and trouble.append(said.text))
            page.on("request", lambda sent: sent.url != path.as_uri() and trouble.append(sent.url))
            page.goto(path.as_uri())
            page.locator(".timeline .plot").first.scroll_into_view_if_needed()
            page.wait_for_selector(".timeline .scatterlayer .trace", state="attached")
            yield page
            page.close()
            assert not trouble

        yield opened
        browser.close()


@pytest.fixture(scope="module")
def pump(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("pump"), np.random.default_rng(0)
    values = rng.normal(size=(1200, 3)) + np.repeat([0, 8, 0], 400)[:, None]
    clock = pd.date_range("2024-03-01", periods=1200, freq="h", name="time")
    pd.DataFrame(values, clock, NAMES).to_csv(folder / "pump.csv")
    assert main(["detect", str(folder / "pump.csv"), "--report", str(folder / "pump.html")]) == 0
    return folder / "pump.html"


def showing(page, text):
    page.locator(".controls output", has_text=text).wait_for()


def test_names_stay_text_and_the_table_is_linked_to_the_chart(visit, pump):
    with visit(pump, viewport={"width": 1200, "height": 900}) as page:
        assert page.inner_text("h1") == "The signals changed twice."
        assert page.locator(".timeline .annotation-text").all_text_contents() == NAMES
        assert "<script>, mean" in page.inner_text(".sides")
        assert "=1+1, mean" in page.inner_text(".sides")
        assert not page.locator("#bold").count()
        assert not page.locator(".modebar-btn").count()  # One of its buttons uploads the chart.
        assert page.locator(".timeline .textpoint").all_text_contents()[:3] == ["A", "B", "A"]
        # Times are the file's own, whatever the reader's zone.
        assert page.evaluate(f"{PLOT}.layout.xaxis.range[0]").startswith("2024-03-01T00:00")

        rows = page.locator("tr[data-mark]")
        assert "2024-04-03 08:00:00" in rows.nth(1).inner_text()
        rows.nth(1).click()
        showing(page, "Showing 2024-03-28 02:")
        page.get_by_text("Show all").click()
        showing(page, "Showing 2024-03-01 00:00:00 to 2024-04-19 23:00:00")

        pins = [pin.bounding_box() for pin in page.locator(".timeline .point").all()]
        pin = min(pins, key=lambda box: box["x"])
        page.mouse.move(pin["x"] + 5, pin["y"] + 4)
        page.wait_for_selector(".timeline .hovertext")
        page.mouse.click(pin["x"] + 5, pin["y"] + 4)
        page.locator("tr[aria-current]", has_text="2024-03-17 16:00:00").wait_for()

        page.locator(".timeline").scroll_into_view_if_needed()
        area = page.locator(".timeline .nsewdrag[data-subplot=xy2]").bounding_box()
        page.mouse.move(area["x"] + 0.51 * area["width"], area["y"] + 20)
        page.mouse.down()
        page.mouse.move(area["x"] + 0.75 * area["width"], area["y"] + 20, steps=3)
        page.mouse.up()
        showing(page, "Showing 2024-03-26")

        page.locator(".sides").first.scroll_into_view_if_needed()
        page.wait_for_selector(".sides .scatterlayer .trace", state="attached")


def test_a_million_rows_on_a_phone_show_every_spike(visit, tmp_path):
    values = np.random.default_rng(0).normal(size=1_000_000)
    values[[123_457, 500_001]] = -30, 40
    values[800_000:820_000] = np.nan
    values[810_003] = 25
    table = pd.DataFrame({"a_long_name_without_spaces" * 4: values})
    write_report(Detection((500_000,), 1.0), tmp_path / "long.html", table)
    phone = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
    with visit(tmp_path / "long.html", **phone) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        drawn = [y for y in page.evaluate(f"{SIGNAL}.y") if y is not None]
        assert (min(drawn), max(drawn)) == (-30, 40)
        assert len(drawn) < 1000  # The work of a redraw follows the pixels, not the rows.
        assert page.evaluate(f"{PLOT}.data.find(trace => trace.name === 'isolated').y") == [25]
        page.locator("tr[data-mark] button").tap()
        showing(page, "Showing 499850 to 500150")
        page.get_by_label("Zoom in").tap()
        showing(page, "Showing 499925 to 500075")
        x, y = (np.array(page.evaluate(f"{SIGNAL}.{axis}")) for axis in "xy")
        assert set(range(499_925, 500_076)) <= set(x)
        assert (y == values[x]).all()


def test_an_overload_code_flattens_nothing_and_no_line_crosses_a_hole(visit, tmp_path):
    values = np.random.default_rng(0).normal(1200, 1, 1000)
    values[480] = -9999
    clock = pd.date_range("2024-03-01", periods=1100, freq="h").delete(slice(700, 800))
    write_report(Detection((500,), 1.0), tmp_path / "wild.html", pd.Series(values, clock))
    with visit(tmp_path / "wild.html", viewport={"width": 1200, "height": 1500}) as page:
        page.wait_for_selector(".sides .scatterlayer .trace", state="attached")
        close_up = "document.querySelector('.sides .plot').layout.yaxis"
        for axis in (f"{PLOT}.layout.yaxis2", close_up):
            assert page.evaluate(f"{axis}.range") == pytest.approx([1200, 1200], abs=5)
        assert "-9999, off the scale" in page.locator(".timeline .textpoint").all_text_contents()
        x, y = page.evaluate(f"[{SIGNAL}.x, {SIGNAL}.y]")
        assert [at[:10] for at, value in zip(x, y, strict=True) if value is None] == ["2024-04-01"]


def test_choosing_a_detector_picks_out_its_curves(visit, tmp_path):
    options = ["--series", "3", "--algorithm", "page", "--algorithm", "shewhart"]
    assert main(["evaluate", "mean_shifts", *options, "--report", str(tmp_path / "e.html")]) == 0
    with visit(tmp_path / "e.html") as page:
        page.locator("tr[data-trace=page]").click()
        page.wait_for_selector(".curves .scatterlayer .trace[style*='opacity: 0.15']")
        curves = page.evaluate("document.querySelector('.curves .plot').data")
        assert {c["name"]: c["opacity"] for c in curves} == {"page": 1, "shewhart": 0.15}
        # They differ in more than colour.
        assert len({c["marker"]["symbol"] for c in curves}) == 2
        assert len({c["line"]["dash"] for c in curves}) == 2
