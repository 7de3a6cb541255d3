"""The report's page as a whole."""

from pathlib import Path

from tests.support.awkward import OBJECTIVE_NAME, SEARCH_NAME


def test_the_page_is_self_contained_and_names_stay_text(awkward_store, cli):
    cli("report", SEARCH_NAME, "--html", "report.html")
    page = Path("report.html").read_text()
    assert page.startswith("<!DOCTYPE html>")
    assert "&lt;script&gt;alert(1)" in page
    for markup in (OBJECTIVE_NAME, "<img src=x", "<script src", "<link "):
        assert markup not in page
    titles = ["Importance", "Effect of t_min", "Pareto front", "Fragments against sigma_l", "Detection scores"]
    for text in (*titles, "heatmap"):
        assert text in page
