"""The tables of a report, laid out as the V-IOU paper's Tables 1 and 3: settings first, then metrics."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tracktune.core.rules import Rules
from tracktune.metrics.formulas import metric_names
from tracktune.reports.cells import MISSING, metric_text, setting_text
from tracktune.results.record import Winner
from tracktune.results.search_result import SearchResult
from tracktune.trackers.params import Value, Values

NAME_COLUMNS = ("Tracker", "Detector", "Objective")


@dataclass(frozen=True)
class Table:
    """Rows under three groups of columns. A column's group decides how its cells are written and aligned."""

    names: list[str]
    """The columns that say what a row is about."""
    settings: list[str]
    metrics: list[str]
    rows: list[Values]
    """By column. A row lacks the columns that do not apply to it."""
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        """All three groups, from left to right."""
        return [*self.names, *self.settings, *self.metrics]

    def texts(self) -> list[list[str]]:
        """The heading, then the rows, as people read them. Nothing is escaped yet."""
        body = [[self._text(row, column) for column in self.columns] for row in self.rows]
        return [self.columns, *body]

    def _text(self, row: Values, column: str) -> str:
        if column not in row:
            return MISSING
        value = row[column]
        if column in self.metrics and not isinstance(value, str):
            return metric_text(value)
        return setting_text(value)


def shown_metrics(rules: Rules) -> list[str]:
    """The metrics that it is usual to publish for a benchmark with these rules."""
    if rules.thresholds:
        return ["PR-MOTA", "PR-MOTP", "PR-MT", "PR-ML", "PR-IDSW", "PR-Frag", "PR-FP", "PR-FN"]
    if rules.masks:
        return ["sMOTSA", "MOTSA", "MOTSP", "HOTA", "IDF1", "IDSW", "FP", "FN"]
    identity = ["IDF1", "IDP", "IDR"] if rules.class_vote else ["HOTA", "IDF1"]
    return [*identity, "MT", "ML", "IDSW", "Frag", "FP", "FN", "MOTA", "MOTP"]


def report_tables(result: SearchResult, winners: list[Winner]) -> list[Table]:
    """What people read: the best settings, and then their classes, if any are scored apart."""
    tables = [best_settings(result, winners)]
    if any(winner.classes for winner in winners):
        tables.append(per_class(result, winners))
    return tables


def per_class(result: SearchResult, winners: list[Winner]) -> Table:
    """A row for each class of each winner."""
    rows: list[Values] = [
        {**_names(winner), "Class": name, **metrics} for winner in winners for name, metrics in winner.classes.items()
    ]
    return Table(names=[*NAME_COLUMNS, "Class"], settings=[], metrics=shown_metrics(result.rules), rows=rows)


def best_settings(result: SearchResult, winners: list[Winner], every_metric: bool = False) -> Table:
    """A row for each winner, and under it those of the published settings beside it.

    With `every_metric`, each class's metrics have columns too, such as "car: HOTA".
    """
    references = [reference for winner in winners for reference in winner.references]
    names = list(NAME_COLUMNS)
    metrics = ["Value", "Defaults", "Held out"]
    if any(winner.validation for winner in winners):
        metrics.append("Validation")
    notes = []
    if result.record.online:
        notes.append("Online: each tracker is scored on what a live system would see.")
    if any(winner.held_out_blocks for winner in winners):
        notes.append("Held out: Defaults plus the gain that held out on blocks of time of the only video, up to Value.")
    if references:
        names.append("Setting")
        metrics.append("Rank")
    if every_metric:
        metrics += metric_names(result.rules)
        metrics += dict.fromkeys(column for winner in winners for column in _class_columns(winner))
    else:
        metrics += shown_metrics(result.rules)
    sources = dict.fromkeys(reference.published.source for reference in references)
    notes += [f"As published: from {source}, which need not be this data." for source in sources if source]
    return Table(
        names=names,
        settings=_shown_parameters(result, winners),
        metrics=metrics,
        rows=[row for winner in winners for row in _rows(winner, result.study_of(winner).defaults)],
        notes=notes,
    )


def _shown_parameters(result: SearchResult, winners: list[Winner]) -> list[str]:
    """Those that were searched, or that differ from their default in some row."""
    shown: list[str] = []
    for winner in winners:
        study = result.study_of(winner)
        settings = [winner.config["params"], *(reference.params for reference in winner.references)]
        for name, default in study.defaults.items():
            is_changed = any(params.get(name) != default for params in settings)
            if name not in shown and (name in study.searched or is_changed):
                shown.append(name)
    return shown


def _names(winner: Winner) -> Values:
    return dict(zip(NAME_COLUMNS, (winner.label, winner.detector, winner.objective), strict=True))


def _class_columns(winner: Winner) -> Values:
    return {f"{name}: {metric}": value for name, metrics in winner.classes.items() for metric, value in metrics.items()}


def _rows(winner: Winner, defaults: Values) -> Iterator[Values]:
    all_off = dict.fromkeys(defaults)  # a config leaves out the options that are off

    def row(setting: str, params: Values, metrics: Mapping[str, Value]) -> Values:
        return {**all_off, **params, **metrics, **_names(winner), "Setting": setting}

    standing = {
        "Value": winner.value,
        "Defaults": winner.baseline.value,
        "Held out": winner.held_out,
        "Validation": winner.validation.value if winner.validation else None,
        "Rank": 1,
    }
    yield row("winner", winner.config["params"], {**winner.metrics, **_class_columns(winner), **standing})
    for reference in winner.references:
        published = reference.published
        measured = {**reference.metrics, "Value": reference.value, "Rank": reference.rank}
        yield row(published.name, reference.params, measured)
        if published.metrics:
            yield row(f"{published.name}, as published", reference.params, published.metrics)


def per_sequence(winner: Winner, rules: Rules, most_rows: int) -> Table:
    """A winner's metrics on each sequence. The last two columns compare it with the defaults on its own metric."""
    defaults_column = f"{winner.metric}, defaults"
    rows: list[Values] = []
    for title, metrics in list(winner.sequences.items())[:most_rows]:
        of_defaults = winner.baseline.sequences.get(title, {})
        rows.append({"Sequence": title, **metrics, defaults_column: of_defaults.get(winner.metric)})
    others = [name for name in shown_metrics(rules) if name != winner.metric]
    return Table(names=["Sequence"], settings=[], metrics=[*others, winner.metric, defaults_column], rows=rows)
