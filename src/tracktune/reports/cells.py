"""How values are put into words, in every kind of report."""

from collections.abc import Iterable, Iterator

from tracktune.results.record import Winner
from tracktune.trackers.params import Value, Values

MISSING = "-"
HELD_OUT_KINDS = {
    "exact": "chosen without each sequence, then scored on it",
    "nested": "nested searches",
    "optimistic": "optimistic: the sampler saw every sequence; `folds:` gives a true value",
}
HELD_OUT_KINDS_ON_BLOCKS = {
    "exact": "chosen without each block of time, then scored on it",
    "nested": "nested searches over blocks of time",
    "optimistic": "optimistic: the sampler saw every block of time; `folds:` gives a true value",
}


def setting_text(value: Value) -> str:
    """A parameter's value, to six significant digits. None is `off`."""
    if value is None:
        return "off"
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value)


def settings_text(params: Values, names: Iterable[str] | None = None) -> str:
    """As `name=value name=value`, for the named parameters or else for all. One that `params` lacks is off."""
    if names is None:
        names = params
    return " ".join(f"{name}={setting_text(params.get(name))}" for name in names)


def metric_text(value: float | None) -> str:
    """A count as it is, any other metric to two decimals, and a dash for one that is not known."""
    if value is None:
        return MISSING
    if isinstance(value, int):
        return str(value)
    return f"{value:.2f}"


def trust_lines(winner: Winner) -> Iterator[str]:
    """A winner's value beside that of the defaults: in-sample, and on data that played no part in choosing it."""
    remark = ", which no point beats" if winner.is_default else ""
    yield f"Defaults: {metric_text(winner.baseline.value)}{remark}"
    yield f"In-sample: {winner.value:.2f}{_gain_text(winner.gain, winner.gain_interval)}"
    if winner.held_out_kind:
        gain = _gain_text(winner.held_out_gain, winner.held_out_interval)
        kinds = HELD_OUT_KINDS_ON_BLOCKS if winner.held_out_blocks else HELD_OUT_KINDS
        yield f"Held out: {metric_text(winner.held_out)}{gain}; {kinds[winner.held_out_kind]}"
    if winner.held_out_blocks:
        yield (
            f"With only one video, the held-out score and both intervals come from {len(winner.held_out_blocks)} "
            "blocks of time. The score is the defaults' plus the gain that held out on them, up to the in-sample score."
        )
    if validation := winner.validation:
        yield f"Validation: {metric_text(validation.value)}, defaults {metric_text(validation.baseline)}"


def _gain_text(gain: float | None, interval: tuple[float, float] | None) -> str:
    if gain is None:
        return ""
    if interval is None:
        return f", gain {gain:+.2f}"
    low, high = interval
    return f", gain {gain:+.2f} (95% interval {low:+.2f} to {high:+.2f})"
