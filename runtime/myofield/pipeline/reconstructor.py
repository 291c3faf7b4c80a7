"""The whole job, in process."""

import os
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from myofield.arrays import Array
from myofield.backends import open_backend
from myofield.backends.self_test import self_test
from myofield.bundle.loading import DEFAULT_BUNDLE, EARLIER_BUNDLES, RIGHT_GRAPHS, load_bundle
from myofield.contours import extract_contours
from myofield.contours.synchrony import in_step
from myofield.corrections import fitted_contours, revise, with_polylines
from myofield.data.cine_slices import CineSlice
from myofield.data.model import HeartModel
from myofield.data.reconstruction import DisplacementField, Reconstruction
from myofield.data.study import Study, Subject
from myofield.errors import InputError
from myofield.geometry.cycle import check_phase_count
from myofield.judge import outlines
from myofield.measure import measure
from myofield.measure.right import measure_right
from myofield.motion import tracking
from myofield.observe import observe
from myofield.pipeline.ahead import acquired
from myofield.pipeline.animation import Animation, animate, at_output_phases
from myofield.pipeline.modelling import Findings, fit_and_mesh
from myofield.pipeline.progress import Observer, Stages
from myofield.pipeline.right import (
    NOT_ASKED_FOR,
    OTHER_NETWORKS,
    can_mesh,
    right_mesh,
    right_motion,
    with_right,
    without_right,
)
from myofield.register import register
from myofield.right.points import without_right_points
from myofield.segment.images import CINE_GRAPHS, graphs_for, phases_to_segment, segment
from myofield.segment.segmentation import Segmentation


class Reconstructor:
    """Holds a bundle, open on a backend. Keep one for many studies; threads may share it.

    Args:
        bundle: In place of the default one: `free`, which may be used commercially, or a folder.
        backend: `auto`, `gpu`, or one of `tensorrt`, `tensorrt-rtx`, `cupy`, `cuda` and `cpu`.
        engines: The folder of TensorRT's engines, in place of the user's cache.

    Raises:
        BundleError: The bundle is missing, damaged or from a newer release.
        BackendError: The backend cannot run here.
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
        self._earlier: dict[str, Reconstructor] = {}
        self._opening = threading.Lock()

    def reconstruct(
        self,
        study: Study,
        *,
        phases: int | None = None,
        right_ventricle: bool = True,
        observer: Observer | None = None,
    ) -> Reconstruction:
        """Fit a beating wall to a study.

        Args:
            study: Images, label maps or points, in any mix.
            phases: Return this many phases, evenly spaced from ED, in place of the study's own.
            right_ventricle: Whether to fit that too, if the study shows it.
            observer: Is told of each stage, and of the meshes before they are measured.

        Returns:
            A mesh for each phase, the report, and a model that can be saved.

        Raises:
            InputError: The study cannot be reconstructed soundly. The message names the cause.
        """
        if phases is not None:
            check_phase_count(phases, len(study.phases))
        imaged, stages = phases_to_segment(study), Stages(observer)
        self.prepare(graphs_for(imaged))
        if right_ventricle:  # in CT too, the cine segmenter outlines it
            self.prepare({*RIGHT_GRAPHS, *(CINE_GRAPHS if imaged else ())})
        with self.backend.working():
            segmented = Segmentation()
            if imaged:
                with stages("segment"):
                    segmented = segment(
                        self.backend, self.bundle, study, imaged, right_ventricle=right_ventricle
                    )
            with stages("contours"):
                left = without_right_points(study)
                revision = revise(self.backend, left, segmented, right_ventricle=right_ventricle)
                segmented, tracing = revision.segmented, revision.tracing
                contours, late = in_step(extract_contours(left, segmented, tracing, self.backend))
            with stages("register"):
                registration = register(study, contours, segmented)
            with stages("observe"):
                scene = observe(contours, registration, self.backend)
            notes, views = study.notes + segmented.notes + late, segmented.long_axis_views
            findings = Findings(study, contours, registration, scene, notes, views, revision)
            animation = fit_and_mesh(self.backend, self.bundle, findings, stages)
            if right_ventricle:
                with stages("right"):
                    animation, right = with_right(self.backend, self.bundle, animation, findings)
            else:
                animation, right = without_right(animation, NOT_ASKED_FOR), None
            result = self._measured(
                animation,
                phases,
                stages,
                contours=fitted_contours(contours, right) if segmented.planes else (),
                outlines_mm=outlines(contours, animation.model.evidence.slice_shifts),
                ct=segmented.predictions,
            )
        return with_polylines(result.with_source(study.source), study.corrections)

    def reconstruct_slices(
        self,
        slices: Iterable[CineSlice],
        *,
        subject: Subject | None = None,
        phases: int | None = None,
        right_ventricle: bool = True,
        observer: Observer | None = None,
    ) -> Reconstruction:
        """As `reconstruct`, for a cine that is still being acquired.

        Each slice is segmented while `slices` waits for the next. They may come in any order.
        """
        with acquired(self, slices, right_ventricle=right_ventricle) as study:
            return self.reconstruct(
                study.stating(subject=subject),
                phases=phases,
                right_ventricle=right_ventricle,
                observer=observer,
            )

    def mesh(self, model: HeartModel, *, phases: int | None = None) -> Reconstruction:
        """Mesh and measure a saved model again, with no fit.

        Args:
            model: From a reconstruction or `load_model`.
            phases: Return this many phases, evenly spaced from ED, in place of the model's own.

        Raises:
            InputError: The model needs another bundle, or has one phase and `phases` is given.
        """
        maker, stages = self._maker(model), Stages()
        if phases is not None:
            check_phase_count(phases, int(model.acquired.observed.sum()))
        maker.prepare(RIGHT_GRAPHS if model.right_ventricle else ())
        with maker.backend.working():
            with stages("surface"):
                animation = animate(maker.backend, maker.bundle.priors, model, complete=False)
            if model.right_ventricle and not can_mesh(maker.bundle, model.right_ventricle):
                animation = without_right(animation, OTHER_NETWORKS)
            return maker._measured(animation, phases, stages)

    def track(
        self,
        model: HeartModel,
        points_mm: Array,
        *,
        from_phase: int,
        to_phase: int | None = None,
        right_ventricle: bool = False,
    ) -> Array:
        """Follow the tissue at `points_mm` (N, 3) from one phase of the model's result to others.

        The points move with the left ventricle; or with the `right_ventricle`, as its mesh does.

        Returns:
            The points (N, 3) in `to_phase`; with none given, (T, N, 3) for every phase.

        Raises:
            InputError: There is no such phase, a point is far from the ventricle, or the model
                needs another bundle.
        """
        to_phases = range(len(model.shown.tau)) if to_phase is None else [to_phase]
        with self._moving(model, right_ventricle) as motion:
            moved_mm = tracking.track(motion, points_mm, from_phase, to_phases)
        return moved_mm if to_phase is None else moved_mm[0]

    def displacement(
        self,
        model: HeartModel,
        *,
        from_phase: int,
        to_phase: int,
        voxel_mm: float = 2.0,
        right_ventricle: bool = False,
    ) -> DisplacementField:
        """Sample the dense motion from one phase to another, on a grid round one ventricle.

        Raises:
            InputError: There is no such phase, `voxel_mm` is not from 0.4 to 5, or the model needs
                another bundle.
        """
        with self._moving(model, right_ventricle) as motion:
            return tracking.displacement(motion, from_phase, to_phase, voxel_mm)

    def prepare(self, graphs: Collection[str]) -> None:
        """Self-test those of these graphs that start-up left until they are needed."""
        self_test(self.backend, self.bundle, self.backend.untested.intersection(graphs))
        self.backend.untested = self.backend.untested.difference(graphs)

    @contextmanager
    def _moving(self, model: HeartModel, right_ventricle: bool) -> Iterator[tracking.Motion]:
        """One ventricle's motion, while its backend is held."""
        maker = self._maker(model)
        maker.prepare(RIGHT_GRAPHS if right_ventricle else ())
        with maker.backend.working():
            if right_ventricle:
                yield right_motion(maker.backend, maker.bundle, model)
            else:
                yield tracking.left_motion(maker.backend, model)

    def _maker(self, model: HeartModel) -> "Reconstructor":
        """The reconstructor whose networks fitted the model: this one, or an earlier release's."""
        maker = self
        if model.networks != self.bundle.networks and model.networks in EARLIER_BUNDLES:
            with self._opening:
                if model.networks not in self._earlier:
                    # On the processor, so that no engine is built while a caller waits.
                    folder = EARLIER_BUNDLES[model.networks]
                    self._earlier[model.networks] = Reconstructor(bundle=folder, backend="cpu")
            maker = self._earlier[model.networks]
        priors = maker.bundle.priors
        sizes = {cycle.motion_codes.shape[1] for cycle in (model.acquired, model.shown)}
        fits = (model.shape_code.size, *sizes) == (
            priors.shape_mean.size,
            priors.motion_mean.shape[1],
        )
        if model.networks != maker.bundle.networks or not fits:
            raise InputError(
                "the model was fitted with other networks: use the bundle that made it"
            )
        return maker

    def _measured(
        self,
        acquired: Animation,
        phases: int | None,
        stages: Stages,
        **of_the_input: Any,
    ) -> Reconstruction:
        """Complete the cycle and measure it. `of_the_input` are further fields of the result."""
        with stages("cycle"):
            output = at_output_phases(self.backend, self.bundle.priors, acquired, phases)
            right = right_mesh(self.backend, output)
        mesh = output.meshes.vertices_mm, output.meshes.faces, output.meshes.face_surfaces
        stages.observer.meshed(*mesh)
        with stages("measure"):
            report, maps = measure(
                self.backend,
                output.model,
                output.meshes,
                volumes=output.volumes,
                acquired=acquired.volumes,
                bundle=self.bundle.identity,
            )
            if right and (fitted := output.model.right_ventricle):
                numbers = measure_right(self.backend, right, fitted.uncertainty, report)
                report = replace(report, right_ventricle=numbers)
        return Reconstruction(
            *mesh, report, stages.seconds, maps, output.model, right_ventricle=right, **of_the_input
        )
