"""`kalman` as a tracker."""

from tracktune.core.sequence import Sequence
from tracktune.trackers.online.engine import Engine, looped
from tracktune.trackers.online.kalman.model import model_of
from tracktune.trackers.online.kalman.params import KalmanParams, LinkParams
from tracktune.trackers.online.kalman.step import Settings, step
from tracktune.trackers.online.tracker import StepTracker
from tracktune.trackers.stream import USUAL_RATE, Footage

SECONDS_BEFORE_COASTING = 0.2

_LOOP = looped(step)


class Kalman(StepTracker):
    """Matches by the likelihood of each detection under each track's filter, and follows the camera by the boxes."""

    Params = KalmanParams

    def remarks(self, sequences: list[Sequence]) -> list[str]:
        return unknown_rate_remarks(sequences)

    def needs_frames(self, params: KalmanParams) -> bool:
        return params.optical_flow

    def engine(self, params: KalmanParams, footage: Footage) -> Engine:
        rate = footage.rate or USUAL_RATE
        settings = link_settings(params, rate, footage.classes_apart)._replace(
            show_confidence=params.show_confidence,
            first_trust=params.first_trust,
            coast=params.coast * rate,
            smoothing=params.smoothing,
        )
        return kalman_engine(settings)


def link_settings(params: LinkParams, rate: float, classes_apart: bool) -> Settings:
    """Those with which every detection that is used is shown as it is, and nothing else."""
    return Settings(
        model=model_of(params, seconds_per_frame=1 / rate),
        classes_apart=classes_apart,
        min_confidence=params.min_confidence,
        camera_share=params.camera_share,
        camera_inertia=params.camera_inertia,
        birth_overlap=params.birth_overlap,
        memory=params.memory * rate,
        show_confidence=0.0,
        first_trust=1.0,
        coast=0.0,
        least_age=SECONDS_BEFORE_COASTING * rate,
        smoothing=0.0,
    )


def kalman_engine(settings: Settings) -> Engine:
    """The step with these settings, before the first frame."""
    return Engine(_LOOP, settings, marks=1)


def unknown_rate_remarks(sequences: list[Sequence]) -> list[str]:
    """What `init` says where a tracker that works in seconds has to assume the frame rate."""
    if all(sequence.frame_rate for sequence in sequences):
        return []
    return [
        f"Not every sequence has a frame rate, so {USUAL_RATE:g} a second is assumed. If that is far off, give "
        "--frames a video, or add a seqinfo.ini with frameRate."
    ]
