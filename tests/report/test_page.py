import csv
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from tests.report.names import CLIP, GROUPS, STUDY
from vitgaze.report.page import PANELS
from vitgaze.results.tables import read_table

# In a process of its own, to see that it needs no torch.
WITHOUT_TORCH = """
import sys
from vitgaze.commands.cli import main
code = main(sys.argv[1:])
assert "torch" not in sys.modules
sys.exit(code)
"""


@pytest.fixture(scope="module")
def report(paper):
    arguments = [
        "report",
        f"runs=[{paper.first},{paper.second},{paper.grid}]",
        f"out={paper.root / 'report'}",
    ]
    subprocess.run([sys.executable, "-W", "error", "-c", WITHOUT_TORCH, *arguments], check=True)
    return paper.root / "report"


@pytest.fixture(scope="module")
def browser(report):
    """The open page, with its console messages and the addresses that it asked for."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, chromium_sandbox=os.geteuid() != 0, args=["--disable-quic"]
        )
        page, messages, requests = browser.new_page(offline=True), [], []
        page.on("console", lambda message: messages.append(message.text))
        page.on("pageerror", lambda error: messages.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((report / "report.html").as_uri())
        yield page, messages, requests
        browser.close()


def test_every_panel_of_the_paper_is_there_with_its_files(report):
    html = (report / "report.html").read_text(encoding="utf-8")
    assert len(PANELS) == 20
    for panel in PANELS:
        name = html.partition(f'">{panel}</a>')[0].rpartition('href="#')[2]
        for suffix in ("png", "svg", "csv"):
            assert (report / "report-figures" / f"{name}.{suffix}").stat().st_size > 100, panel
    for ours in ("held-out", "emergence", "layers-and-heads"):
        assert list(report.glob(f"report-figures/*{ours}*.png"))


def test_the_page_opens_offline_with_no_error(browser, report):
    page, messages, requests = browser
    assert messages == []
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    decoded = "images => Promise.all(images.map(image => image.decode())).then(all => all.length)"
    assert page.locator("image").evaluate_all(decoded) == len(list(report.glob("report-figures/*.png")))
    for link in page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))"):
        assert page.locator(f'[id="{link[1:]}"]').count() if link[0] == "#" else (report / link).exists()


def test_the_spot_that_names_a_head_lies_on_its_cell(browser, report):
    page = browser[0]
    figure = page.locator('figure[id*="layers-and-heads"]').first
    stem = report / "report-figures" / figure.get_attribute("id")
    heads, picture = read_table(stem.with_suffix(".csv")), Image.open(stem.with_suffix(".png")).convert("RGB")
    for row, colour in [
        (heads.mds_distance.idxmin(), (253, 231, 37)),
        (heads.mds_distance.idxmax(), (68, 1, 84)),
    ]:
        name = "{name} L{layer}H{head}".format(**heads.loc[row])
        spot = figure.locator("circle", has_text=name)
        spot.hover()
        assert page.locator("circle:hover").text_content().startswith(name)
        centre = [int(spot.get_attribute(axis)) for axis in ("cx", "cy")]
        assert picture.getpixel(centre) == pytest.approx(colour, abs=2)


def test_names_stay_text_in_the_page(browser):
    page = browser[0]
    assert page.locator("script, img, h2 b").count() == 0
    text = page.locator("body").text_content()
    assert all(name in text for name in [STUDY, *GROUPS])


def test_names_stay_text_in_figures_and_tables(report):
    drawn = {text for file in report.glob("*/*.svg") for text in ElementTree.parse(file).getroot().itertext()}
    assert set(GROUPS) <= drawn
    cells = set()
    for file in report.glob("*/*.csv"):
        with file.open(encoding="utf-8", newline="") as rows:
            cells |= {cell for row in csv.reader(rows) for cell in row}
    assert {"'=1+1", CLIP} <= cells
    assert not [cell for cell in cells if cell.startswith("=")]
