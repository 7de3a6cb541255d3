"""Keeps the counts of two versions of a plug-in's code out of one table."""

from collections.abc import Iterable
from pathlib import Path

from tracktune.core.errors import TracktuneError
from tracktune.trackers.plugins.files import Files
from tracktune.trackers.plugins.sources import Source, Sources, file_version, in_order, read_code
from tracktune.trackers.registry import TrackerRef


class Ledger:
    """The code behind the counts that a study has taken so far, from workers and from the store."""

    def __init__(self, tracker: TrackerRef, recorded: Iterable[Source] = ()) -> None:
        """`recorded` is the code behind the counts of a finished search that is being added to."""
        self._tracker = tracker
        self._versions: dict[tuple[bool, str], Source] = {}
        self._texts = dict(tracker.files)
        self._verdicts: dict[Sources, bool] = {}
        self.add(frozenset(recorded))
        if tracker.is_plugin:
            # Only files, since the workers' packages may differ from those of a machine that runs no trial.
            self.add(frozenset(source for source in tracker.plugin.first_sources if source.kind == "file"))

    @property
    def sources(self) -> tuple[Source, ...]:
        """All of that code."""
        return in_order(self._versions.values())

    @property
    def files(self) -> Files:
        """The plug-in's files, with any helper below its folder that only a trial has shown it to have."""
        return tuple(self._texts.items())

    def add(self, sources: Sources) -> None:
        """Take in the code behind new counts. Raises a TracktuneError if earlier ones came from another version."""
        for source in sources:
            if source.key not in self._versions:
                self._versions[source.key] = source
                self._keep_text(source)
                self._verdicts.clear()
            elif self._versions[source.key].version != source.version:
                raise _mixed(source.title)

    def add_if_current(self, sources: Sources) -> bool:
        """Take in the code behind stored counts, if a trial would run the same now. Returns whether it would."""
        if sources not in self._verdicts:
            is_current = all(self._is_current(source) for source in sources)
            if is_current:
                self.add(sources)
            self._verdicts[sources] = is_current
        return self._verdicts[sources]

    def _is_current(self, source: Source) -> bool:
        if source.key in self._versions:
            return self._versions[source.key].version == source.version
        return self._tracker.plugin.has(source)

    def _keep_text(self, source: Source) -> None:
        is_below_folder = source.path.endswith(".py") and not Path(source.path).is_absolute()
        if self._tracker.file and is_below_folder and source.path not in self._texts:
            path = self._tracker.file.parent / source.path
            if file_version(path) == source.version:
                self._texts[source.path] = read_code(path)


def refuse_mixed_code(studies: Iterable[tuple[TrackerRef, Iterable[Source]]]) -> None:
    """Raise a TracktuneError if two studies, each given by its tracker and its code, ran two versions of one file."""
    versions: dict[Path, str] = {}
    for tracker, sources in studies:
        folder = tracker.file.parent if tracker.file else Path()
        for source in sources:
            path = folder / source.path
            if source.kind == "file" and versions.setdefault(path, source.version) != source.version:
                raise _mixed(path)


def _mixed(code: object) -> TracktuneError:
    return TracktuneError(
        f"{code} was not the same for all trials: it has changed during the search, or differs between nodes. "
        "Make it the same everywhere and start the search again, which reuses the trials that still hold."
    )
