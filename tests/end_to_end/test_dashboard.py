"""`demo`, and then a browser from the link that `dashboard` prints to the runs and the report."""

import os
import re
import signal
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import CHROMIUM, QUIET
from tests.support.needs import require
from tests.support.processes import BACKSTOP_SECONDS, PROGRAM, Started


def listening_addresses(processes):
    pids = {process.pid for process in processes}
    ours = [connection for connection in psutil.net_connections() if connection.pid in pids]
    return {connection.laddr.ip for connection in ours if connection.status == psutil.CONN_LISTEN}


def test_the_demo_says_that_it_is_generated(cli):
    output = cli("demo", "--store", "store").out
    assert "generated scene" in output
    assert "dashboard --store store" in output
    assert cli("eval", "store/demo/data", "--config", "store/demo/best.yaml", "--json").json["metrics"]["MOTA"] > 50


@pytest.mark.slow
def test_a_browser_gets_from_the_link_to_the_runs_and_the_report(cli):
    """The screenshots go to TRACKTUNE_TEST_SCREENSHOTS, if that is set."""
    require(CHROMIUM, "Chromium")
    shots = Path(os.environ.get("TRACKTUNE_TEST_SCREENSHOTS", "."))
    cli("demo")
    with Started(PROGRAM, "dashboard", "--port", 0) as dashboard, sync_playwright() as playwright:
        dashboard.wait_for(lambda: "Ctrl-C" in dashboard.output)
        runs, report = re.findall(r"http://\S+", dashboard.output)
        assert listening_addresses(dashboard.family()) == {"127.0.0.1"}

        backstop_ms = 1000 * BACKSTOP_SECONDS
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET, timeout=backstop_ms)
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.set_default_timeout(backstop_ms)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        expect.set_options(timeout=backstop_ms)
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
        dashboard.assert_nothing_is_left()


def test_a_dashboard_needs_a_search(refused):
    assert "has no search yet" in refused("dashboard")
