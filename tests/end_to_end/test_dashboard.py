"""`demo`, and then a browser from the link that `dashboard` prints to the runs and the report."""

import os
import re
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import PROGRAM, Started

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def test_the_demo_says_that_it_is_generated(cli):
    output = cli("demo", "--store", "store").out
    assert "generated scene" in output
    assert "dashboard --store store" in output
    assert cli("eval", "store/demo/data", "--config", "store/demo/best.yaml", "--json").json["metrics"]["MOTA"] > 50


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
def test_a_browser_gets_from_the_link_to_the_runs_and_the_report(cli):
    """The screenshots go to TRACKTUNE_TEST_SCREENSHOTS, if that is set."""
    shots = Path(os.environ.get("TRACKTUNE_TEST_SCREENSHOTS", "."))
    cli("demo")
    with Started(PROGRAM, "dashboard", "--port", 0) as dashboard, sync_playwright() as playwright:
        dashboard.wait_for(lambda: "Ctrl-C" in dashboard.output)
        runs, report = re.findall(r"http://\S+", dashboard.output)
        listening = [each for process in dashboard.family() for each in process.net_connections()]
        assert {each.laddr.ip for each in listening if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}

        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(
            viewport={"width": 1500, "height": 900}
        )
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        expect.set_options(timeout=60_000)
        page.goto(runs)
        expect(page.get_by_text("#1 V-IOU on blinking").first).to_be_visible()
        page.get_by_role("button", name="Close").last.click()  # MLflow's assistant opens on a first visit
        expect(page.get_by_text("sigma_iou", exact=True)).to_be_visible()
        page.screenshot(path=shots / "runs.png")
        page.goto(report)
        inside = page.frame_locator("iframe").first
        expect(inside.get_by_role("heading", name="Best settings")).to_be_visible()
        page.screenshot(path=shots / "report.png")
        inside.locator(".chart").first.scroll_into_view_if_needed()
        expect(inside.get_by_text("Importance").first).to_be_visible()
        page.screenshot(path=shots / "charts.png")
        assert all(url.startswith(("http://127.0.0.1:", "blob:", "data:")) for url in requests)

        dashboard.process.send_signal(signal.SIGINT)
        dashboard.finish()
        assert not dashboard.family()


def test_a_dashboard_needs_a_search(refused):
    assert "has no search yet" in refused("dashboard")
