"""A series of VTK meshes with values on their vertices, for ParaView and 3D Slicer."""

from base64 import b64encode
from pathlib import Path

import numpy as np

from myofield.arrays import Array
from myofield.data.reconstruction import Reconstruction

TYPES = {"float32": "Float32", "int32": "Int32", "uint8": "UInt8"}
# Tells 3D Slicer which patient frame the mesh is in: "LPS" and a closing zero.
SPACE = '<Array type="String" Name="SPACE" NumberOfTuples="1" format="ascii">76 80 83 0</Array>'


def _array(name: str, values: Array) -> str:
    content = values.astype(values.dtype.newbyteorder("<")).tobytes()
    encoded = b64encode(len(content).to_bytes(4, "little") + content).decode()
    return (
        f'<DataArray type="{TYPES[values.dtype.name]}" Name="{name}" format="binary" '
        f'NumberOfComponents="{values[0].size}">{encoded}</DataArray>'
    )


def _file(kind: str, body: str) -> str:
    return (
        f'<?xml version="1.0"?>\n<VTKFile type="{kind}" version="0.1" byte_order="LittleEndian">'
        f"<{kind}>{body}</{kind}></VTKFile>\n"
    )


def write_vtk_series(result: Reconstruction, folder: Path) -> None:
    """`phase_000.vtp` and so on, and `series.pvd`, which lists them."""
    maps, faces = result.maps, result.faces
    segments = np.array([region.segment or 0 for region in result.report.regions], np.uint8)
    labels = {"surface": maps.surface, "region": maps.region, "segment": segments[maps.region]}
    moving = {name: own for name, own in vars(maps).items() if np.ndim(own) == 2}
    moving["displacement_mm"] = result.vertices_mm - result.vertices_mm[result.report.ed_phase]
    offsets = 3 * np.arange(1, len(faces) + 1, dtype=np.int32)
    polygons = _array("connectivity", faces.ravel()) + _array("offsets", offsets)
    entries = []
    for phase, vertices_mm in enumerate(result.vertices_mm):
        values = labels | {name: own[phase] for name, own in moving.items()}
        body = (
            f"<FieldData>{SPACE}</FieldData>"
            f'<Piece NumberOfPoints="{len(vertices_mm)}" NumberOfPolys="{len(faces)}">'
            f"<PointData>{''.join(_array(*pair) for pair in values.items())}</PointData>"
            f"<Points>{_array('points', vertices_mm)}</Points><Polys>{polygons}</Polys></Piece>"
        )
        (folder / (name := f"phase_{phase:03d}.vtp")).write_text(_file("PolyData", body), "ascii")
        entries.append(f'<DataSet timestep="{phase}" file="{name}"/>')
    (folder / "series.pvd").write_text(_file("Collection", "".join(entries)), "ascii")
