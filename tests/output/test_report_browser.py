"""The page in headless Chromium, from a local file."""

import os
import re
import shutil
from dataclasses import replace

import mpmath
import numpy as np
import pytest

from lemmacheck import assume, chain, check, erratum, example, forall, reals, uses
from lemmacheck.output.report.card import card
from lemmacheck.output.report.page import write
from lemmacheck.project.runner import ClaimRun, RunOptions
from lemmacheck.search.scheduler import METHODS

webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
Wait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
DRIVER = shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="Chromium and chromedriver are not on PATH")

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
).split()
LONG_NAME = "a_sound_step_with_a_name_that_is_far_too_long_for_the_screen_of_a_phone"
MARKUP = "</script><b id='markup'>{{ 1 + 1 }}</b>"


def paper():
    @erratum(MARKUP)
    @example(alpha="-1/2", x="-2/3")
    @forall(alpha=reals(lt=0), x=lambda alpha: reals(ge=np.exp(1 / alpha) - 1))
    def power_fact(alpha, x):
        r"""$(1+x)^\alpha \le 1 + \alpha x + \frac{\alpha(\alpha-1)}{1}x^2$"""
        return (1 + x) ** alpha <= 1 + alpha * x + alpha * (alpha - 1) * x**2

    @forall(x=reals(ge=0, le=1))
    def sound_step(x):
        r"""</script><b id='markup'>Bold</b> $\text{<b id='markup'>b</b>}$ and $\broken{$.

        $$x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x+x \le 40$$
        """
        assume(x < len("<b id='markup'>"))
        return chain(x**3 + x**4 + x**5 + x**6 + x**7 + x**8 + x**9 + x**10 + x**11, "<=", 9 * x**2, "<=", 9 * x)

    @uses(power_fact, sound_step)
    @forall(x=reals())
    def stability(x):
        """Convexity of the exponential."""
        return 1 + x <= np.exp(x)

    @uses(sound_step)
    @forall(x=reals(ge=0))
    def untouched(x):
        return np.log1p(x) <= x

    return {LONG_NAME: sound_step, "stability": stability, "untouched": untouched, "power_fact": power_fact}


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "page.html"
    runs = []
    for name, claim in paper().items():
        run = ClaimRun.of(claim, check(claim, budget=0.1, methods=METHODS))
        runs.append(replace(run, name=name, card=card(claim, run)))
    write(path, runs, MARKUP, RunOptions(budget=0.1))
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    for flag in FLAGS + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as browser:
        yield browser, path


@pytest.fixture
def browser(opened):
    browser, path = opened
    browser.get("about:blank")
    emulate(browser, 1280, "light")
    browser.get(path.as_uri())
    yield browser
    assert browser.get_log("browser") == []


def emulate(browser, width, scheme):
    screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def visible(browser):
    return [heading.text for heading in find(browser, "h3") if heading.is_displayed()]


def test_it_loads_nothing_and_text_stays_text(browser):
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert find(browser, "#markup") == []
    assert MARKUP in browser.title
    assert MARKUP in find(browser, ".erratum")[0].text
    assert find(browser, ".typed")[0].text == r"$\broken{$"


def test_a_fraction_is_set_as_one(browser):
    top, bottom = find(browser, "mfrac > *")
    assert top.rect["y"] + top.rect["height"] <= bottom.rect["y"]


def test_the_filters(browser):
    assert visible(browser) == ["power_fact", LONG_NAME, "stability", "untouched"]
    find(browser, "#filters [value=survived]")[0].click()
    assert visible(browser) == ["power_fact"]
    find(browser, "#filters [value=survived]")[0].click()
    find(browser, "[type=search]")[0].send_keys("EXPONENTIAL convexity")
    assert visible(browser) == ["stability"]
    assert find(browser, "output")[0].text == "1 of 4 shown"


def test_the_graph_shows_how_far_a_false_step_reaches_and_leads_to_the_cards(browser):
    nodes = {node.get_dom_attribute("data-for").split("-")[0]: node for node in find(browser, ".node")}
    assert [name for name, node in nodes.items() if "spoiled" in node.get_dom_attribute("class")] == ["stability"]
    assert len(find(browser, ".arrow.spoiled")) == 1
    fills = {name: find(node, "rect")[0].value_of_css_property("fill") for name, node in nodes.items()}
    assert fills["power_fact"] != fills["stability"] == fills["untouched"]
    find(browser, "#filters [value=refuted]")[0].click()
    nodes["power_fact"].click()
    assert find(browser, "article:target h3")[0].text == "power_fact"


def test_the_script_that_the_page_saves_runs(browser, tmp_path, capsys):
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    find(browser, ".script summary")[0].click()
    find(browser, ".save")[0].click()
    saved = tmp_path / "power_fact_counterexample.py"
    code = Wait(browser, 120, 0.1).until(lambda _: saved.exists() and saved.read_text(encoding="utf-8"))
    with mpmath.workprec(53):
        exec(code, {})
    assert capsys.readouterr().out == find(browser, ".output")[0].get_property("textContent")


def luminance(colour):
    channels = np.array(re.findall(r"[\d.]+", colour)[:3], dtype=float) / 255
    return ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_in_both_schemes(browser, scheme):
    emulate(browser, 1280, scheme)
    ground = luminance(find(browser, "article")[0].value_of_css_property("background-color"))
    assert (ground > 0.5) == (scheme == "light")
    inks = [(".statement", "color"), (".status", "color"), (".evidence", "color"), (".pictures text", "fill")]
    for selector, name in inks:
        for colour in {element.value_of_css_property(name) for element in find(browser, selector)}:
            assert max(luminance(colour) / ground, ground / luminance(colour)) >= 4.5, selector


def test_it_fits_a_phone(browser):
    emulate(browser, 390, "light")
    for summary in find(browser, "summary"):
        summary.click()
    assert browser.execute_script("const root = document.documentElement; return root.scrollWidth <= root.clientWidth")
