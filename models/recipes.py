"""What sets the training for faces apart from the training for plates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatch

from numpy.random import Generator

from anonymizer.core.boxes import Floats, Pixels
from models.invented import add_boards, add_lettering
from models.shards import Mark


class Ground(IntEnum):
    """How sure it is that an unlabelled place holds no target."""

    UNKNOWN = 0
    LIKELY = 1
    SURE = 2


@dataclass(frozen=True)
class Use:
    """How a collection serves. `mark` is the most that its labels say; `share` of it is loaded."""

    ground: Ground
    mark: Mark = Mark.ABSENT
    weight: float = 1
    share: float = 1


@dataclass(frozen=True)
class Poses:
    """How often a view is turned by quarters, turned by any angle, and seen from the side."""

    quartered: float
    spun: float
    oblique: float
    roundness: float  # The norm by which a turned box grows: 2 for an ellipse, 1 for a rectangle.


@dataclass(frozen=True)
class Recipe:
    """`scanners` gives the largest target of each, and `uses` is matched in order."""

    networks: Sequence[str]
    scanners: Mapping[str, float]
    scanned_px: tuple[float, float]
    close_look: str | None
    wide_look: str
    poses: Poses
    retouch: Callable[[Pixels, Floats, Generator], None]
    retouched_share: float
    uses: Mapping[str, Use]

    def use_of(self, collection: str) -> Use:
        return next(use for pattern, use in self.uses.items() if fnmatch(collection, pattern))


FACES = Recipe(
    networks=("fine", "coarse", "second-look", "wide-look", "close-up"),
    scanners={"fine": 72, "coarse": 100},
    scanned_px=(10, 88),
    close_look="second-look",
    wide_look="wide-look",
    poses=Poses(quartered=0.14, spun=0.05, oblique=0.04, roundness=2),
    retouch=add_lettering,
    retouched_share=0.1,
    uses={
        "wider*": Use(Ground.SURE, Mark.DRAWN),
        "fddb": Use(Ground.UNKNOWN, Mark.LOOSE, 0.6),
        "mafa": Use(Ground.UNKNOWN, Mark.LOOSE, 0.6),
        "roboflow": Use(Ground.UNKNOWN, Mark.LOOSE, 0.5),
        "clips-faceless": Use(Ground.SURE, weight=2),
        "clips": Use(Ground.UNKNOWN, weight=1.2),
        "coco-persons": Use(Ground.UNKNOWN),
        "scut-heads": Use(Ground.UNKNOWN, weight=0.4),
        "plates-*": Use(Ground.LIKELY, weight=0.7, share=0.3),
        "patterns": Use(Ground.SURE, weight=0.6),
        "*": Use(Ground.LIKELY, weight=1.5),
    },
)

PLATES = Recipe(
    networks=("plate-scanner", "plate-look"),
    scanners={"plate-scanner": 80},
    scanned_px=(14, 66),
    close_look=None,
    wide_look="plate-look",
    poses=Poses(quartered=0.03, spun=0.03, oblique=0.3, roundness=1.25),
    retouch=add_boards,
    retouched_share=0.22,
    uses={
        # These show streets, or many countries.
        "plates-openimages*": Use(Ground.LIKELY, Mark.DRAWN, 5),
        "plates-romania": Use(Ground.LIKELY, Mark.DRAWN, 3),
        "plates-kaggle": Use(Ground.LIKELY, Mark.DRAWN, 3),
        "plates-india-*": Use(Ground.LIKELY, Mark.DRAWN, 2.5),
        "plates-openlpr": Use(Ground.LIKELY, Mark.DRAWN, 1.3),
        "plates-*": Use(Ground.LIKELY, Mark.DRAWN, 0.6),
        "clips*": Use(Ground.LIKELY, weight=2),
        "camvid": Use(Ground.LIKELY, weight=2),
        "wider-streets": Use(Ground.LIKELY, weight=1.5),
        "wider": Use(Ground.SURE, share=0.4),
        "scut-heads": Use(Ground.SURE, weight=0.5, share=0.3),
        "patterns": Use(Ground.SURE, weight=0.5, share=0.5),
        "mafa": Use(Ground.SURE, share=0),
        "roboflow": Use(Ground.SURE, share=0),
        "fddb": Use(Ground.SURE, share=0.3),
        "*": Use(Ground.LIKELY),
    },
)

RECIPES = {"faces": FACES, "plates": PLATES}
