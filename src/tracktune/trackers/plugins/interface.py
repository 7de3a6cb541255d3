"""The interface for a user's own tracker."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from numpy.typing import ArrayLike

from tracktune.core.arrays import FloatArray, Image, IntArray
from tracktune.trackers import params


@dataclass(frozen=True)
class VideoInfo:
    """What a plug-in is told about its sequence before the first frame.

    Attributes:
        name: The sequence's name, without that of its detector: MOT17-02. In an `OnlineTracker`, "live".
        length: The number of frames, which is how often `update` will be called. None under `online: true` and in an
            `OnlineTracker`, since a live system does not know it.
        size: Width and height in pixels, or None if the data does not say.
        rate: Frames a second, as the data states them or else from the video. None if there is neither.

    Example:
        >>> video = VideoInfo(name="street-1", length=90, size=(1920, 1080), rate=None)
        >>> frames_in_two_seconds = round(2 * (video.rate or 30))
    """

    name: str
    length: int | None
    size: tuple[int, int] | None
    rate: float | None


@dataclass(frozen=True)
class Frame:
    """One frame's detections, in the order of their file. There may be none.

    Attributes:
        index: The frame's number, counted from 0 whatever the file counts from.
        boxes: (n, 4) left, top, width and height, in pixels.
        scores: (n,) on the detector's own scale, which need not be 0 to 1.
        classes: (n,) the class numbers, or -1 where the file has none.
        image: (height, width, 3) BGR, if the plug-in sets `needs_images`. Otherwise None.

    Example:
        >>> import numpy as np
        >>> boxes = np.array([[10.0, 20.0, 40.0, 60.0]])
        >>> frame = Frame(index=0, boxes=boxes, scores=np.array([0.9]), classes=np.array([-1]), image=None)
        >>> centres = frame.boxes[:, :2] + frame.boxes[:, 2:] / 2
        >>> centres.tolist()
        [[30.0, 50.0]]
    """

    index: int
    boxes: FloatArray
    scores: FloatArray
    classes: IntArray
    image: Image | None


class OwnBoxes(NamedTuple):
    """What `update` returns if the tracker's boxes are not the detections themselves, as with a Kalman filter.

    There may be more or fewer boxes than detections. Each frame's boxes are matched to its detections by overlap, and
    only matched detections count towards a track's class, `sigma_h` and `t_min`.

    Attributes:
        ids: (n,) the track of each box. A box with a negative id is left out.
        boxes: (n, 4) left, top, width and height, all finite. A box without area is left out.

    Example:
        >>> answer = OwnBoxes(ids=[7, 8], boxes=[[10, 20, 40, 60], [200, 25, 38, 61]])
    """

    ids: ArrayLike
    boxes: ArrayLike


class Plugin(ABC):
    """The base class of a user's own tracker. One instance tracks one sequence with one setting.

    A spec or a config names a subclass as `file.py:Name` or `package.module:Name`. If it raises, hangs or crashes in a
    search, that trial is recorded as failed and the search goes on.

    Args:
        params: The setting: an instance of the class's `Params`. It is kept as `self.params`.
        video: The sequence. It is kept as `self.video`.

    Attributes:
        Params: The class that declares the tracker's parameters. By default there are none.
        needs_images: Whether each `Frame` must come with its image.

    Example:
        A tracker for videos of one object, which takes the best detection of each frame:

        >>> import numpy as np
        >>> from tracktune import Params, param, quantiles
        >>> class BestParams(Params):
        ...     min_score: float = param(0.5, search=quantiles(5), doc="Score needed. Raise it to drop false boxes.")
        >>> class Best(Plugin):
        ...     Params = BestParams
        ...
        ...     def update(self, frame):
        ...         ids = np.full(len(frame.boxes), -1)
        ...         if len(ids) and frame.scores.max() >= self.params.min_score:
        ...             ids[frame.scores.argmax()] = 1
        ...         return ids
        >>> tracker = Best(BestParams(), VideoInfo(name="street-1", length=1, size=None, rate=None))
        >>> scores = np.array([0.6, 0.9])
        >>> tracker.update(Frame(index=0, boxes=np.ones((2, 4)), scores=scores, classes=np.ones(2), image=None))
        array([-1,  1])
    """

    Params: ClassVar[type[params.Params]] = params.Params
    needs_images: ClassVar[bool] = False

    def __init__(self, params: Any, video: VideoInfo) -> None:
        self.params = params
        self.video = video

    @abstractmethod
    def update(self, frame: Frame) -> ArrayLike | OwnBoxes:
        """Track one frame. It is called for every frame in order, empty ones too.

        Args:
            frame: The frame's detections.

        Returns:
            (n,) an id for each detection, or -1 for one that is in no track. Or `OwnBoxes`. Ids are any whole numbers
            from 0 up, and none may come twice in a frame. The output renumbers them from 1; online, it adds 1.
        """
