"""How values are put into words, in every kind of report."""

from collections.abc import Iterable, Iterator

from tracktune.results.record import Winner
from tracktune.trackers.params import Value, Values

HELD_OUT_KINDS = {
    "exact": "chosen without each sequence, then scored on it",
    "nested": "nested searches",
    "optimistic": "optimistic: the sampler saw every sequence; `folds:` gives a true value",
}


def setting_text(value: Value) -> str:
    return "off" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def settings_text(params: Values, names: Iterable[str]) -> str:
    return " ".join(f"{name}={setting_text(params.get(name))}" for name in names)


def figure_text(value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.2f}"


def trust_lines(winner: Winner) -> Iterator[str]:
    """A winner's value beside the defaults', in-sample and on sequences that played no part."""

    def gain(value: float | None, interval: tuple[float, float] | None) -> str:
        within = f" (95% interval {interval[0]:+.2f} to {interval[1]:+.2f})" if interval else ""
        return "" if value is None else f", gain {value:+.2f}{within}"

    yield f"Defaults: {figure_text(winner.baseline.value)}" + (", which no point beats" if winner.is_default else "")
    yield f"In-sample: {winner.value:.2f}{gain(winner.gain, winner.gain_interval)}"
    if winner.held_out_kind:
        held_out = figure_text(winner.held_out) + gain(winner.held_out_gain, winner.held_out_interval)
        yield f"Held out: {held_out}; {HELD_OUT_KINDS[winner.held_out_kind]}"
    if validation := winner.validation:
        yield f"Validation: {figure_text(validation.value)}, defaults {figure_text(validation.baseline)}"
