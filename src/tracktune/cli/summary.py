"""What is printed about a finished search."""

from tracktune.cli.printing import note, say
from tracktune.reports.cells import settings_text, trust_lines
from tracktune.reports.formats import as_text
from tracktune.reports.table import report_tables
from tracktune.results.record import StudyRecord, Winner
from tracktune.results.search_result import SearchResult

SHOWN_FAILURES = 3


def note_failures(result: SearchResult) -> None:
    """Warn of each study in which points failed, with the first few causes."""
    for study in result.record.studies:
        if study.failed:
            note(f"Warning: {study.failed:,} points of {study.title} failed. The same command tries them again.")
            for failure in study.failures[:SHOWN_FAILURES]:
                note(f"  {settings_text(failure.params)}: {failure.cause}")


def say_summary(result: SearchResult) -> None:
    """Print the table of best settings, how far each winner can be trusted, and where the files are."""
    record = result.record
    scored = "scored online" if record.online else "scored"
    say(f"{record.name}: {result.points:,} points, {scored} by the {record.rules} rules\n")
    for table in report_tables(result, result.best):
        say(as_text(table))
    for winner in result.best:
        _say_winner(winner, result.study_of(winner))
    for study in record.studies:
        if study.pareto:
            say(f"{study.title}: {len(study.pareto)} on the Pareto front, which the report shows.")
    for missing in record.skipped:
        say(f"Skipped, since the data has no {missing}.")
    say(f"\nTable:  {result.table}")
    say(f"Report: {result.report}")


def _say_winner(winner: Winner, study: StudyRecord) -> None:
    say(f"{study.title}, by {winner.objective}: {settings_text(winner.config['params'], study.searched)}")
    for line in trust_lines(winner):
        say(f"  {line}")
    for warning in winner.warnings:
        say(f"  Warning: {warning}")
