"""The whole job, in process."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from myofield.arrays import Array
from myofield.backends import open_backend
from myofield.backends.self_test import self_test
from myofield.bundle.loading import DEFAULT_BUNDLE, load_bundle
from myofield.contours import Contours, extract_contours
from myofield.data.model import Cycle, HeartModel
from myofield.data.reconstruction import CtPrediction, DisplacementField, Reconstruction
from myofield.data.study import PointSet, Study
from myofield.errors import InputError, TopologyError
from myofield.fit import Fit, fit
from myofield.fit.evidence import gather_evidence, outlines
from myofield.geometry.cycle import check_phase_count
from myofield.measure import measure
from myofield.motion import tracking
from myofield.pipeline.animation import Animation, animate, shown
from myofield.pipeline.progress import Observer, Stages
from myofield.register import Registration, register

STIFFNESSES = (1, 1.6, 2.5, 4, 7)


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

    def reconstruct(
        self, study: Study, *, phases: int | None = None, observer: Observer | None = None
    ) -> Reconstruction:
        """A mesh for each phase of the study, or for this many `phases` evenly spaced from ED.

        Raises `InputError` for a study that cannot be reconstructed soundly.
        """
        if phases is not None:
            check_phase_count(phases, len(study.phases))
        self.prepare(graphs := _image_graphs(study))
        stages = Stages(observer)
        with self.backend.working():
            drawn, ct, clouds = self._segment(study, graphs, stages)
            with stages("contours"):
                contours = replace(extract_contours(drawn), clouds=clouds)
            with stages("register"):
                registration = register(drawn, contours)
            fitted, animation = self._fit_and_mesh(drawn, contours, registration, stages)
            result = self._finish(animation, phases, stages)
        traced = contours.point_sets() if graphs and not ct else ()
        result = replace(result, contours=traced, outlines_mm=outlines(contours, fitted), ct=ct)
        return result.with_source(study.source)

    def mesh(self, model: HeartModel, *, phases: int | None = None) -> Reconstruction:
        """A saved model's meshes and measures again, or at this many `phases`, with no fit."""
        self._check(model)
        if phases is not None:
            check_phase_count(phases, int(model.acquired.observed.sum()))
        stages = Stages()
        with self.backend.working():
            with stages("surface"):
                animation = animate(self.backend, self.bundle.priors, model, complete=False)
            return self._finish(animation, phases, stages)

    def track(
        self, model: HeartModel, points_mm: Array, *, from_phase: int, to_phase: int | None = None
    ) -> Array:
        """Where the tissue at points (N, 3) lies in another phase; with none, (T, N, 3) for all."""
        self._check(model)
        to_phases = range(len(model.shown.tau)) if to_phase is None else [to_phase]
        with self.backend.working():
            moved_mm = tracking.track(self.backend, model, points_mm, from_phase, to_phases)
        return moved_mm if to_phase is None else moved_mm[0]

    def displacement(
        self, model: HeartModel, *, from_phase: int, to_phase: int, voxel_mm: float = 2.0
    ) -> DisplacementField:
        """The dense motion from one phase to another, on a grid round the ventricle."""
        self._check(model)
        with self.backend.working():
            return tracking.displacement(self.backend, model, from_phase, to_phase, voxel_mm)

    def prepare(self, graphs: set[str]) -> None:
        """Self-test those of these graphs that start-up left until they are needed."""
        if not graphs <= self.bundle.graphs.keys():
            lacking = "segmenter" if "segment" in graphs else "CT networks"
            raise InputError(f"the bundle has no {lacking}: give contours or a segmentation")
        self_test(self.backend, self.bundle, self.backend.untested & graphs)
        self.backend.untested -= graphs

    def _check(self, model: HeartModel) -> None:
        priors = self.bundle.priors
        sizes = {cycle.motion_codes.shape[1] for cycle in (model.acquired, model.shown)}
        fits = model.shape_code.size == priors.shape_mean.size and sizes == {
            priors.motion_mean.shape[1]
        }
        if model.networks != self.bundle.networks or not fits:
            raise InputError(
                "the model was fitted with other networks: use the bundle that made it"
            )

    def _segment(
        self, study: Study, graphs: set[str], stages: Stages
    ) -> tuple[Study, tuple[CtPrediction, ...], dict[int, PointSet]]:
        if not graphs:
            return study, (), {}
        with stages("segment"):
            from myofield.segment import ct, segment  # scipy is slow to import

            if "segment" in graphs:
                return segment(self.backend, study), (), {}
            return ct.segment_ct(self.backend, self.bundle, study)

    def _fit_and_mesh(
        self, study: Study, contours: Contours, registration: Registration, stages: Stages
    ) -> tuple[Fit, Animation]:
        """The closest fit that is one closed wall, and whose motion does not fold."""
        backend, priors, timing = self.backend, self.bundle.priors, registration.timing

        def attempt(stiffness: float) -> tuple[Fit, Animation]:
            with stages("fit"):
                fitted = fit(backend, priors, contours, registration, stiffness=stiffness)
                cycle = Cycle(
                    timing.tau,
                    timing.times,
                    fitted.motion_codes,
                    timing.observed,
                    study.ed_phase,
                    study.es_phase,
                )
                evidence = gather_evidence(study, contours, registration, fitted)
                model = HeartModel(
                    self.bundle.networks,
                    fitted.shape_code,
                    fitted.ed_to_patient,
                    cycle,
                    cycle,
                    evidence,
                    study.subject,
                )
            with stages("surface"):
                return fitted, animate(backend, priors, model, complete=True)

        for stiffness in STIFFNESSES[:-1]:
            with suppress(TopologyError):
                return attempt(stiffness)
        return attempt(STIFFNESSES[-1])

    def _finish(self, acquired: Animation, phases: int | None, stages: Stages) -> Reconstruction:
        with stages("cycle"):
            model, _, meshes, volumes = shown(self.backend, self.bundle.priors, acquired, phases)
        stages.observer.meshed(meshes.vertices_mm, meshes.faces, meshes.face_surfaces)
        with stages("measure"):
            report, maps = measure(
                self.backend,
                model,
                meshes,
                shown=volumes,
                acquired=acquired.volumes,
                bundle=self.bundle.identity,
            )
        return Reconstruction(
            meshes.vertices_mm,
            meshes.faces,
            meshes.face_surfaces,
            report,
            stages.seconds,
            maps,
            model,
        )
