"""Put label maps, points and images that came in separate files into common phases."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from myofield.data.study import Phase, Study
from myofield.errors import InputError
from myofield.read.kinds import listed, stem

_CONTENT = re.compile(
    r"seg(mentations?|s)?|gt|labels?|masks?|images?|img|points?|contours?|gp(file)?|sax?|lax?"
)
"""Words of a name that say what a file holds, and not when."""
_MOMENTS = {"ed": "ed", "diastole": "ed", "es": "es", "systole": "es"}
_CHANNEL = re.compile(r"(?<=\d)_0000$|(?<=e[ds])_0000$")
"""nnU-Net ends the name of an image so, and not that of its labels."""

_Key = tuple[int | str, ...]


class Part(NamedTuple):
    """The phases of one kind of content."""

    study: Study
    files: list[Path]
    """Of each phase."""


class Images(NamedTuple):
    """Image files, which are made into phases only if they are needed."""

    phase_counts: dict[Path, int]
    read: Callable[[Collection[Path]], Part]


def _key(file: Path) -> _Key:
    """What a file's name says of its phase: the same for `es_01_seg.nii` and `ES1.obj`."""
    words = re.findall(r"[0-9]+|[^\W\d_]+", _CHANNEL.sub("", stem(file)))
    kept = (_MOMENTS.get(word, word) for word in words if not _CONTENT.fullmatch(word))
    return tuple(int(word) if word.isdecimal() else word for word in kept)


def _are_phases_of_one(files: list[Path]) -> bool:
    """Whether the names differ, but for their content, only in one number or in ED and ES."""
    keys = set(map(_key, files))
    if len(set(map(len, keys))) > 1:
        return False
    varying = [set(words) for words in zip(*keys, strict=True) if len(set(words)) > 1]
    numbered = all(isinstance(word, int) for words in varying for word in words)
    return len(varying) < 2 and (numbered or varying == [{"ed", "es"}])


def _has_a_file_for_each_phase(part: Part) -> bool:
    return len(set(map(_key, part.files))) == len(part.files)


def _joined(a: Phase, b: Phase) -> Phase:
    return Phase(
        a.label_maps or b.label_maps, a.points or b.points, a.images or b.images, a.ct or b.ct
    )


def _together(first: Part, second: Part, phases: list[Phase], files: list[Path]) -> Part:
    study = replace(
        first.study,
        phases=tuple(phases),
        unoriented=first.study.unoriented or second.study.unoriented,
        notes=first.study.notes + second.study.notes,
    )
    return Part(study, files)


def _in_step(first: Part, second: Part) -> Part:
    phases = list(map(_joined, first.study.phases, second.study.phases))
    return _together(first, second, phases, first.files)


def _by_name(first: Part, second: Part) -> Part:
    """Two parts whose files are named as phases of one beat, in the order of those names."""
    phases: dict[_Key, tuple[Phase, Path]] = {}
    for part in (second, first):
        for phase, file in zip(part.study.phases, part.files, strict=True):
            phases[_key(file)] = _joined(phase, phases.get(_key(file), (Phase(),))[0]), file
    ordered = [phases[key] for key in sorted(phases)]
    return _together(first, second, [phase for phase, _ in ordered], [file for _, file in ordered])


def with_points(maps: Part, points: Part) -> Part:
    """Label maps and points as one beat: by their files' names, or else a whole cycle of each.

    Raises `InputError` if neither pairs them, or if their coordinates cannot be compared.
    """
    mixed = f"the input mixes label maps ({maps.files[0].name}) and points ({points.files[0].name})"
    if maps.study.unoriented:
        raise InputError(f"{mixed}, but the maps' headers do not place them in the patient")
    separate = _has_a_file_for_each_phase(maps) and _has_a_file_for_each_phase(points)
    if separate and _are_phases_of_one(maps.files + points.files):
        return _by_name(points, maps)
    if not separate and len(maps.files) == len(points.files):
        return _in_step(points, maps)
    raise InputError(
        f"{mixed}, and neither their names nor their numbers of phases ({len(maps.files)} and "
        f"{len(points.files)}) pair them: give one kind, or name the files of a phase alike"
    )


def with_images(drawn: Part | None, images: Images | None) -> Study:
    """A study of what was drawn, and of the images of the phases in which nothing was.

    Images that are not used are named in the study's notes. Raises `InputError` if one phase was
    drawn and nothing tells which of the images' phases that is.
    """
    if not images and drawn:
        return drawn.study
    if not images:
        raise InputError("no input was given")
    if not drawn:
        return images.read(images.phase_counts).study
    files, count = list(images.phase_counts), sum(images.phase_counts.values())
    filled = sum(
        bool(phase.points) or any(view.labels.any() for view in phase.label_maps)
        for phase in drawn.study.phases
    )
    single = [file for file in files if images.phase_counts[file] == 1]
    named = _has_a_file_for_each_phase(drawn) and _are_phases_of_one(drawn.files + single)
    if named and (others := [f for f in single if _key(f) not in set(map(_key, drawn.files))]):
        drawn, files = _by_name(drawn, images.read(others)), [f for f in files if f not in others]
    elif filled == 1 < count == len(drawn.files):
        return _in_step(drawn, images.read(files)).study
    elif filled == 1 < count and not set(map(_key, single)) & set(map(_key, drawn.files)):
        raise InputError(
            f"{drawn.files[0].name} draws one phase, and nothing tells which of the {count} in "
            f"{listed(files)}: give it alone, or as a cycle whose other phases are empty"
        )
    notes = (
        [f"Images that labels or points replace were not used: {listed(files)}."] if files else []
    )
    return replace(drawn.study, notes=(*drawn.study.notes, *notes))
