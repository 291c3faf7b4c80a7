"""The whole job, in process."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from myofield.arrays import Array
from myofield.backends import open_backend
from myofield.backends.self_test import self_test
from myofield.bundle import DEFAULT_BUNDLE, load_bundle
from myofield.contours import Contours, extract_contours
from myofield.cycle import check_phase_count, cyclic_distances, even_phases
from myofield.errors import InputError, TopologyError
from myofield.fit import Fit, fit
from myofield.measure import DENSITY_G_PER_ML, Volumes, extreme_phases, measure_volumes
from myofield.reconstruction import CtPrediction, Reconstruction, Report, SliceShift
from myofield.register import Registration, register
from myofield.study import PointSet, Study
from myofield.surface import Meshes, build_meshes

STIFFNESSES = (1, 1.6, 2.5, 4, 7)


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    try:
        yield
    finally:
        seconds[stage] = seconds.get(stage, 0) + time.perf_counter() - start


def _slice_shifts(contours: Contours, shifts_mm: Array) -> tuple[SliceShift, ...]:
    planes = contours.tracing.planes
    if contours.tracing.volume_slices:
        planes = contours.tracing.volume_slices
        shifts_mm = np.zeros((len(planes), 3))
    return tuple(
        SliceShift(*(tuple(vector.tolist()) for vector in (plane.origin_mm, plane.normal, shift)))
        for plane, shift in zip(planes, shifts_mm, strict=True)
    )


def _image_graphs(study: Study) -> set[str]:
    if not study.needs_segmenting:
        return set()
    return {"ct_locate", "ct_pcunet"} if any(phase.ct for phase in study.phases) else {"segment"}


class Reconstructor:
    """Holds a bundle, open on a backend. Keep one for many studies; threads may share it.

    `engines` is the folder of TensorRT's engines, in place of the user's cache.
    """

    def __init__(
        self,
        *,
        bundle: str | os.PathLike[str] | None = None,
        backend: str = "auto",
        engines: str | os.PathLike[str] | None = None,
    ) -> None:
        self.bundle = load_bundle(Path(bundle or DEFAULT_BUNDLE))
        self.backend = open_backend(self.bundle, backend, Path(engines) if engines else None)

    def reconstruct(self, study: Study, *, phases: int | None = None) -> Reconstruction:
        """A mesh for each phase of the study, or for this many `phases` evenly spaced from ED.

        Raises `InputError` for a study that cannot be reconstructed soundly.
        """
        if phases is not None:
            check_phase_count(phases, len(study.phases))
        backend, priors = self.backend, self.bundle.priors
        seconds: dict[str, float] = {}
        self._prepare(graphs := _image_graphs(study))
        with backend.working():
            with _timed(seconds, "segment") if graphs else nullcontext():
                drawn, ct, clouds = self._segment(study, graphs)
            with _timed(seconds, "contours"):
                contours = replace(extract_contours(drawn), clouds=clouds)
            with _timed(seconds, "register"):
                registration = register(study, contours)
            fitted, meshes = self._fit_and_mesh(contours, registration, seconds)
            tau, observed = registration.timing.tau, registration.timing.observed
            with _timed(seconds, "measure"):
                volumes = measure_volumes(meshes)
                ed, es = extreme_phases(
                    volumes.cavity_ml, observed, ed_phase=study.ed_phase, es_phase=study.es_phase
                )
            if phases is not None and es is not None:
                with _timed(seconds, "cycle"):
                    ed, (tau, es) = 0, even_phases(tau, phases, ed_phase=ed, es_phase=es)
                    meshes = build_meshes(backend, priors, fitted, tau)
                    volumes = measure_volumes(meshes)
        report = self._report(contours, registration, fitted, tau, volumes, ed, es)
        traced = contours.point_sets() if graphs and not ct else ()
        result = Reconstruction(
            meshes.vertices_mm, meshes.faces, meshes.face_surfaces, report, seconds, traced, ct=ct
        )
        return result.with_source(study.source)

    def _prepare(self, graphs: set[str]) -> None:
        if not graphs <= self.bundle.graphs.keys():
            lacking = "segmenter" if "segment" in graphs else "CT networks"
            raise InputError(f"the bundle has no {lacking}: give contours or a segmentation")
        self_test(self.backend, self.bundle, self.backend.untested & graphs)
        self.backend.untested -= graphs

    def _segment(
        self, study: Study, graphs: set[str]
    ) -> tuple[Study, tuple[CtPrediction, ...], dict[int, PointSet]]:
        if not graphs:
            return study, (), {}
        from myofield.segment import ct, segment  # scipy is slow to import

        if "segment" in graphs:
            return segment(self.backend, study), (), {}
        return ct.segment_ct(self.backend, self.bundle, study)

    def _fit_and_mesh(
        self, contours: Contours, registration: Registration, seconds: dict[str, float]
    ) -> tuple[Fit, Meshes]:
        """The closest fit that is one closed wall, and whose motion does not fold."""

        def attempt(stiffness: float) -> tuple[Fit, Meshes]:
            with _timed(seconds, "fit"):
                fitted = fit(
                    self.backend, self.bundle.priors, contours, registration, stiffness=stiffness
                )
            with _timed(seconds, "surface"):
                return fitted, build_meshes(
                    self.backend, self.bundle.priors, fitted, registration.timing.tau
                )

        for stiffness in STIFFNESSES[:-1]:
            with suppress(TopologyError):
                return attempt(stiffness)
        return attempt(STIFFNESSES[-1])

    def _report(
        self,
        contours: Contours,
        registration: Registration,
        fitted: Fit,
        tau: Array,
        volumes: Volumes,
        ed: int,
        es: int | None,
    ) -> Report:
        cavity_ml = volumes.cavity_ml.tolist()
        same = cyclic_distances(tau, registration.timing.tau) < 1e-6
        return Report(
            edv_ml=cavity_ml[ed],
            esv_ml=None if es is None else cavity_ml[es],
            ef_percent=None if es is None else 100 * (1 - cavity_ml[es] / cavity_ml[ed]),
            mass_g=DENSITY_G_PER_ML * float(volumes.wall_ml[ed]),
            ed_phase=ed,
            es_phase=es,
            cavity_ml=tuple(cavity_ml),
            wall_ml=tuple(volumes.wall_ml.tolist()),
            contour_distance_mm=fitted.contour_distance_mm,
            inferred_phases=tuple(np.flatnonzero(~(same @ registration.timing.observed)).tolist()),
            input_phases=tuple(np.where(same.any(axis=1), same.argmax(axis=1), -1).tolist()),
            slice_shifts=_slice_shifts(contours, fitted.shifts_mm),
            warnings=registration.warnings,
            backend=self.backend.name,
            bundle=self.bundle.identity,
        )
