"""Which sightings belong to which tracks, and which tracks may be the same face."""

import numpy as np

from anonymizer.core.boxes import (
    Flags,
    Floats,
    Indices,
    areas,
    around,
    centres,
    containing,
    extents,
    intersection,
    paired_iou,
    sizes,
)

REACH = 0.9  # How far, in face sizes, a sighting may be from where its track was expected.
SAME_FACE_IOU, CROSSING_IOU = 0.45, 0.2
SURE_LIFT = 5.5


def match(
    xyxy: Floats, lifts: Floats, expected: Floats, strengths: Floats, unseen_s: Floats
) -> Indices:
    """Each sighting's track, or -1. The closest pairs go first, and strong ones before weak."""
    reach = 2 * REACH * np.repeat(sizes(expected)[:, None], 2, axis=1)
    sighting, track = containing(centres(xyxy), around(centres(expected), reach))
    found, wanted = xyxy[sighting], expected[track]
    offset = np.hypot(*(centres(found) - centres(wanted)).T) / sizes(wanted)
    misfit = offset + np.abs(np.log(sizes(found) / sizes(wanted)))
    strength = np.minimum(lifts[sighting], strengths[track])
    cost = misfit + 0.5 * unseen_s[track] - 0.05 * strength
    order = np.argsort(cost)
    order = order[misfit[order] < REACH]
    owner, taken = [-1] * len(xyxy), set()
    for one, other in zip(sighting[order].tolist(), track[order].tolist(), strict=True):
        if owner[one] < 0 and other not in taken:
            owner[one] = other
            taken.add(other)
    return np.array(owner, np.intp)


def overlaps(xyxy: Floats, lifts: Floats, seen: Flags) -> tuple[Flags, Flags]:
    """Which faces only echo a stronger one, and which cross another that is surely real."""
    redundant, crossing = np.zeros((2, len(xyxy)), bool)
    first, second = containing(centres(xyxy), around(centres(xyxy), 1.6 * extents(xyxy)))
    first, second = first[first != second], second[first != second]
    if not len(first):
        return redundant, crossing
    overlap = paired_iou(xyxy[first], xyxy[second])
    inside = intersection(xyxy[first], xyxy[second]) > 0.85 * areas(xyxy[first])
    echo = (lifts[first] < lifts[second]) & (overlap > CROSSING_IOU)
    echo &= inside | (~seen[first] & (overlap > SAME_FACE_IOU))
    redundant[first[echo]] = True
    rivals = (overlap > CROSSING_IOU) & (np.minimum(lifts[first], lifts[second]) > SURE_LIFT)
    rivals &= ~redundant[first] & ~redundant[second]
    rivals &= np.abs(np.log(sizes(xyxy)[first] / sizes(xyxy)[second])) < REACH / 2
    crossing[first[rivals]] = crossing[second[rivals]] = True
    return redundant, crossing
