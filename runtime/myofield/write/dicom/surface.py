"""One phase's mesh as a Surface Segmentation, for which highdicom has no class."""

from collections.abc import Sequence

import numpy as np
from highdicom import SOPClass
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, SurfaceSegmentationStorage

from myofield.arrays import Array
from myofield.write.dicom import heritage
from myofield.write.dicom.heritage import item

WALL_COLOUR = [30600, 46500, 41000]
"""A muscle's red, in DICOM's CIELab."""


def _mesh(vertices_mm: Array, faces: Array) -> Dataset:
    points = item(
        NumberOfSurfacePoints=len(vertices_mm),
        PointCoordinatesData=vertices_mm.astype("<f4").tobytes(),
    )
    primitives = item(
        LongVertexPointIndexList=b"",
        LongEdgePointIndexList=b"",
        LongTrianglePointIndexList=np.add(faces, 1).astype("<u4").tobytes(),
        TriangleStripSequence=[],
        TriangleFanSequence=[],
        LineSequence=[],
        FacetSequence=[],
    )
    return item(
        SurfaceNumber=1,
        SurfaceProcessing="NO",
        RecommendedDisplayGrayscaleValue=32768,
        RecommendedDisplayCIELabValue=WALL_COLOUR,
        RecommendedPresentationOpacity=1.0,
        RecommendedPresentationType="SURFACE",
        FiniteVolume="YES",
        Manifold="YES",
        SurfacePointsSequence=[points],
        SurfacePointsNormalsSequence=[],
        SurfaceMeshPrimitivesSequence=[primitives],
    )


def surface_segmentation(
    vertices_mm: Array,
    faces: Array,
    phase: int,
    sources: Sequence[Dataset],
    header: Dataset,
    *,
    series: heritage.NewSeries,
) -> Dataset:
    made = SOPClass(
        header.StudyInstanceUID,
        series_instance_uid=series.uid,
        series_number=series.number,
        sop_instance_uid=heritage.new_uid(),
        sop_class_uid=SurfaceSegmentationStorage,
        instance_number=phase + 1,
        modality="SEG",
        transfer_syntax_uid=ExplicitVRLittleEndian,
        series_description="myofield left ventricle, surface",
        **heritage.EQUIPMENT,
    )
    wall = heritage.segments()[0]
    del wall.SegmentationAlgorithmIdentificationSequence, wall.SegmentAlgorithmName
    wall.SurfaceCount = 1
    wall.ReferencedSurfaceSequence = [
        item(
            ReferencedSurfaceNumber=1,
            SegmentSurfaceGenerationAlgorithmIdentificationSequence=heritage.algorithm(),
            SegmentSurfaceSourceInstanceSequence=list(map(heritage.reference, sources)),
        )
    ]
    content = item(
        ContentLabel=f"PHASE_{phase:03d}",
        ContentDescription="",
        ContentCreatorName="",
        SegmentSequence=[wall],
        NumberOfSurfaces=1,
        SurfaceSequence=[_mesh(vertices_mm, faces)],
        ReferencedSeriesSequence=heritage.referenced_series(sources),
    )
    made.update(header)
    made.update(content)
    return made
