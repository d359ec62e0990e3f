"""The page in Chromium. Every test also fails on an error in the console, and on any request."""

import math
import shutil
from contextlib import contextmanager

import pytest
import sympy
from mpmath import mp, mpf
from typer.testing import CliRunner

import fusionerr as fe
from fusionerr.cli import app

playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright")

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the browser tests need chromium on the path")
# WebGL without a graphics card, and no traffic of the browser's own.
FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-gpu-compositing",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@contextmanager
def opened(browser, path):
    faults = []
    with browser.new_page(viewport={"width": 1300, "height": 800}) as page:
        page.set_default_timeout(120_000)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.goto(path.as_uri())
        yield page
    assert faults == []


def ranking(page):
    rows = page.locator("#ranking tr").all_inner_texts()
    return {name.strip(): mpf(value) for name, value in (row.rsplit(None, 1) for row in rows)}


def sliders(page):
    return [float(text) for text in page.locator("output").all_inner_texts()]


def assert_the_table_is_right(page, family):
    p, scale, L = sliders(page)
    logs = {rule: fe.log_error(rule, family(p, scale, int(L))) for rule in ranking(page)}
    shown = {rule: float(mp.log(value)) for rule, value in ranking(page).items()}
    assert shown == pytest.approx(logs, abs=1e-4, rel=0)
    assert [*shown.values()] == sorted(shown.values())


def eye(page):
    return page.evaluate("camera().eye")


def test_the_default_page_follows_the_keyboard_and_the_mouse(browser, tmp_path):
    path = tmp_path / "page.html"
    assert CliRunner().invoke(app, ["explore", "--out", str(path)]).exit_code == 0
    assert path.stat().st_size < 12e6
    with opened(browser, path) as page:
        page.wait_for_selector("#surface canvas")
        assert_the_table_is_right(page, fe.Normal)
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth > 40).length") == 6

        page.locator("#surface").hover(position={"x": 400, "y": 220})
        page.wait_for_selector(".hovertext .line")
        heading, where = page.locator(".hovertext .line").all_text_contents()
        rule, value = heading.split(": ")
        p, sigma, L = (float(part.split(" = ")[1]) for part in where.split(", "))
        assert float(value) == pytest.approx(fe.error(rule, fe.Normal(p, sigma, int(L))), rel=1e-4)

        home = eye(page)
        page.mouse.down()
        page.mouse.move(600, 330)
        page.wait_for_function("x => Math.abs(camera().eye.x - x) > 0.05", arg=home["x"])
        page.mouse.up()
        dragged = eye(page)
        page.locator("#surface").press("ArrowLeft")
        turned = eye(page)
        angles = [math.atan2(each["y"], each["x"]) for each in (dragged, turned)]
        assert (angles[1] - angles[0]) % math.tau == pytest.approx(0.15, abs=0.02)

        for place, key in enumerate(["End", "Home", "End"]):
            page.get_by_role("slider").nth(place).press(key)
        assert (sliders(page), ranking(page)["oracle"] < 1e-160) == ([1, 0.1, 25], True)
        assert_the_table_is_right(page, fe.Normal)

        page.get_by_label("Uniform").press("Space")
        page.get_by_label("true posterior p").fill("4")
        page.get_by_label("oracle", exact=True).press("Space")
        page.get_by_label("logarithmic").press("Space")
        assert_the_table_is_right(page, fe.Uniform)
        page.wait_for_function("() => byId('surface').layout.scene.zaxis.range[0] < -1")
        drawn = page.evaluate("byId('surface').data.filter(t => t.name).map(t => t.name)")
        assert {*drawn} == {"single", "minimum", "average", "median", "vote"}
        assert eye(page) == pytest.approx(turned, abs=1e-3)

        page.set_viewport_size({"width": 360, "height": 700})
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")


def test_a_notebook_shows_curves_alone_tiny_values_and_a_users_name_as_text(browser, tmp_path):
    name = '</script><b>"&lt;{$x'
    model = fe.Voters(p=0.9, L=sympy.Symbol(name))
    shown = fe.plot.explore(model, "oracle", log=True, **{name: (1, 10_001)})._repr_html_()
    (tmp_path / "a.html").write_text(f'<meta charset="utf-8">{shown}', "utf-8")
    with opened(browser, tmp_path / "a.html") as page:
        _, frame = page.frames
        frame.get_by_role("slider").press("End")
        assert frame.inner_text("#ranking td") == "1.0000e-10001"
        frame.wait_for_function("() => byId('curves').data?.[1].x[0] === 10001")
        sizes, powers = frame.evaluate("['x', 'y'].map(c => byId('curves').data[0][c])")
        assert powers == pytest.approx([-size for size in sizes])
        assert not frame.is_visible("#surface")
        assert frame.text_content(".xtitle") == name
        assert frame.inner_text("#sliders label").startswith(name)
        assert frame.locator("b").count() == 0
        frame.evaluate("Plotly.Fx.hover('curves', [{curveNumber: 0, pointNumber: 0}])")
        frame.wait_for_selector(".hovertext .line")
        tip = frame.locator(".hovertext .line").all_text_contents()
        assert tip == ["oracle: 0.10000", f"{name} = 1"]
