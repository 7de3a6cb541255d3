"""The table of best settings, laid out as the V-IOU paper's Tables 1 and 3: settings first, then metrics."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tracktune.core.rules import Rules
from tracktune.metrics.formulas import metric_names
from tracktune.reports.cells import figure_text, setting_text
from tracktune.results.record import Winner
from tracktune.results.search_result import SearchResult
from tracktune.trackers.params import Value, Values

NAMES = ("Tracker", "Detector", "Objective")


@dataclass(frozen=True)
class Table:
    names: list[str]
    settings: list[str]
    figures: list[str]
    rows: list[Values]
    """A row lacks the columns that do not apply to it."""
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [*self.names, *self.settings, *self.figures]

    def texts(self) -> list[list[str]]:
        """The heading, then the rows."""
        return [self.columns, *([self._text(row, column) for column in self.columns] for row in self.rows)]

    def _text(self, row: Values, column: str) -> str:
        value = row.get(column)
        if column in self.figures and not isinstance(value, str):
            return figure_text(value)
        return setting_text(value) if column in row else "-"


def shown_metrics(rules: Rules) -> list[str]:
    if rules.thresholds:
        return ["PR-MOTA", "PR-MOTP", "PR-MT", "PR-ML", "PR-IDSW", "PR-Frag", "PR-FP", "PR-FN"]
    if rules.masks:
        return ["sMOTSA", "MOTSA", "MOTSP", "HOTA", "IDF1", "IDSW", "FP", "FN"]
    identity = ["IDF1", "IDP", "IDR"] if rules.per_class else ["HOTA", "IDF1"]
    return [*identity, "MT", "ML", "IDSW", "Frag", "FP", "FN", "MOTA", "MOTP"]


def best_settings(result: SearchResult, winners: list[Winner], every_metric: bool = False) -> Table:
    settings: dict[str, None] = {}
    for winner in winners:
        study, chosen = result.study_of(winner), [winner.config["params"], *(each.params for each in winner.references)]
        for name, default in study.defaults.items():
            if name in study.searched or any(params.get(name) != default for params in chosen):
                settings[name] = None
    metrics = metric_names(result.rules) if every_metric else shown_metrics(result.rules)
    has_references = any(winner.references for winner in winners)
    trust = ["Value", "Defaults", "Held out"]
    trust += ["Validation"] * any(winner.validation for winner in winners) + ["Rank"] * has_references
    rows = [row for winner in winners for row in _rows(winner, result.study_of(winner).defaults)]
    sources = dict.fromkeys(each.published.source for winner in winners for each in winner.references)
    notes = [f"As published: from {source}, which need not be this data." for source in sources if source]
    return Table([*NAMES, *["Setting"] * has_references], list(settings), [*trust, *metrics], rows, notes)


def _rows(winner: Winner, defaults: Values) -> Iterator[Values]:
    def row(setting: str, params: Values, figures: Mapping[str, Value]) -> Values:
        names = dict(zip(NAMES, (winner.label, winner.detector, winner.objective), strict=True))
        return {**dict.fromkeys(defaults), **params, **figures, **names, "Setting": setting}

    trust = {"Value": winner.value, "Defaults": winner.baseline.value, "Held out": winner.held_out}
    trust["Validation"] = winner.validation.value if winner.validation else None
    yield row("winner", winner.config["params"], {**winner.metrics, **trust, "Rank": 1})
    for each in winner.references:
        yield row(each.published.name, each.params, {**each.metrics, "Value": each.value, "Rank": each.rank})
        if each.published.metrics:
            yield row(f"{each.published.name}, as published", each.params, each.published.metrics)
