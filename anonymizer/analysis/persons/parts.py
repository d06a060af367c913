"""An ear, a chin or a second box on a face belongs to that face's person."""

from dataclasses import replace

import numpy as np

from anonymizer.core.boxes import (
    Flags,
    Floats,
    Indices,
    around,
    centres,
    containing,
    ellipse_reach,
    extents,
    holds,
    paired_iou,
    sizes,
)
from anonymizer.core.regions import Kind, Regions

MOST_EVIDENCE, LEAST_GAP = 3.0, 3.0  # Of a part, and between it and its face.
WIDE_GAP = 5.0  # A box that is centred on a face this much likelier is a part, however sure.
HEAD, MOST_ON_HEAD = 1.3, -1.5  # Beside the face's own box, only an unlikely face is a part.
MOST_GROWTH = 2.5  # A larger box around a face is no duplicate of it.
DOUBLE_IOU = 0.7
CORE = 0.8  # The share of a box that holds what there is to recognise.


class Parts:
    """A part is doubtful, and has never been seen apart from its face. No other person is both."""

    def __init__(self) -> None:
        self._independent: set[int] = set()

    def find(self, faces: Regions, is_host: Flags) -> tuple[Indices, Indices]:
        """The rows of the parts on this frame, and of the host of each.

        A known host is nobody's part. A sure face can have parts before it is known.
        """
        xyxy = faces.xyxy.astype(float)
        hosts = np.flatnonzero(is_host | (faces.evidence > MOST_EVIDENCE))
        part, index = containing(centres(xyxy), around(centres(xyxy), HEAD * extents(xyxy))[hosts])
        host = hosts[index]
        chosen = faces.evidence[part] < np.minimum(MOST_EVIDENCE, faces.evidence[host] - LEAST_GAP)
        is_centred = ellipse_reach(xyxy[host], centres(xyxy[part])) < 1
        chosen |= is_centred & (faces.evidence[part] < faces.evidence[host] - WIDE_GAP)
        chosen |= ~faces.seen[part] & (faces.evidence[part] < faces.evidence[host])
        chosen &= holds(xyxy[host], centres(xyxy[part])) | (faces.evidence[part] < MOST_ON_HEAD)
        chosen &= ~is_host[part] & (sizes(xyxy[part]) < MOST_GROWTH * sizes(xyxy[host]))
        chosen &= np.array([t not in self._independent for t in faces.track[part].tolist()], bool)

        chosen &= ~np.isin(host, part[chosen])

        is_apart = faces.seen.copy()
        is_apart[part[(part != host) | is_host[part]]] = False
        self._independent.intersection_update(faces.track.tolist())
        self._independent.update(faces.track[is_apart].tolist())
        return part[chosen], host[chosen]


def with_parts_joined(regions: Regions) -> Regions:
    """Of a photo. Parts keep their masks, and share their face's person."""
    rows = np.flatnonzero(regions.kind == Kind.FACE)
    faces, persons = regions[rows], regions.person.copy()
    parts, hosts = Parts().find(faces, np.zeros(len(faces), bool))
    persons[rows[parts]] = faces.person[hosts]
    return replace(regions, person=persons)


def doubles_among(faces: Regions, is_host: Flags) -> tuple[Indices, Indices]:
    """The rows of boxes that repeat a host's or a likelier one, and the row that each repeats."""
    xyxy = faces.xyxy.astype(float)
    rank = np.lexsort([faces.evidence, is_host]).argsort()
    double, original = containing(centres(xyxy), xyxy)
    chosen = (rank[double] < rank[original]) & ~is_host[double]
    chosen &= paired_iou(xyxy[double], xyxy[original]) > DOUBLE_IOU
    return double[chosen], original[chosen]


def is_hidden_by(parts: Floats, hosts: Floats) -> Flags:
    """Whether each host's mask is sure to hide its part, which then needs none of its own."""
    return np.asarray(ellipse_reach(hosts, centres(parts)) + CORE * sizes(parts) / sizes(hosts) < 1)
