"""Our own CUDA kernels, compiled for a GPU and run as C, and the image operations against scipy."""

import ctypes
import shutil
import subprocess
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from myofield.backends import kernels, pixels
from myofield.backends.views import Staging
from myofield.contours.cells import Cells

KERNELS = (kernels.SORT, kernels.TALLY, *kernels.SCATTERS.values())
SEEDS, HOST = st.integers(0, 2**32), Staging()
ONE_THREAD = """
#define atomicAdd(place, value) (*(place) += (value))
#define atomicMax(place, value) (*(place) = *(place) > (value) ? *(place) : (value))
"""


def in_c(kernel, prefix=""):
    """The kernel's body in a loop that runs backwards, since no order may matter."""
    parameters = []
    for parameter in f"{kernel.inputs}, {kernel.outputs}".split(", "):
        *raw, kind, name = parameter.split()
        parameters.append(f"{kind.removesuffix('32')} {'*' * len(raw)}{name}")
    head = f"{prefix} void {kernel.name}({', '.join(parameters)}, int size)"
    return f"{head} {{ for (long i = size - 1; i >= 0; i--) {{ {kernel.body} }} }}\n"


def test_each_compiles_for_a_gpu():
    nvrtc = pytest.importorskip("cupy_backends.cuda.libs.nvrtc")
    source = "".join(in_c(kernel, 'extern "C" __global__') for kernel in KERNELS)
    nvrtc.compileProgram(program := nvrtc.createProgram(source, "k.cu", [], []), ["-arch=sm_90"])
    for kernel in KERNELS:
        assert kernel.name.encode() in nvrtc.getCUBIN(program)
        assert kernels.compiled(kernel).nin == len(kernel.inputs.split(", "))


@pytest.fixture(scope="module")
def as_on_a_gpu(tmp_path_factory):
    """Calls one of `kernels`' functions down its GPU's branch."""
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "k.c").write_text(ONE_THREAD + "".join(map(in_c, KERNELS)))
    subprocess.run(["cc", "-shared", "-fPIC", "k.c", "-o", "k.so"], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "k.so"))

    def compiled(kernel):
        function = getattr(library, kernel.name)
        return lambda *given, size: function(*(getattr(a, "ctypes", a) for a in given), size)

    def call(function, *arguments):
        with patch.multiple(kernels, compiled=compiled, on_host=lambda _: False):
            return function(*arguments)

    return call


@given(SEEDS)
def test_each_computes_what_numpy_does(as_on_a_gpu, seed):
    rng = np.random.default_rng(seed)
    rows, width, count = rng.integers(1, 40, 3).tolist()
    bins = rng.integers(count, size=(width, rows), dtype="i4").T
    signed = rng.integers(-50, 50, (rows, width), dtype="i4")
    for function, *arguments in (
        (kernels.sorted_rows, signed[:, ::-1]),
        (kernels.tallied, bins, rng.normal(size=(3, rows, width)).astype("f"), count),
        *((kernels.scattered, bins[0], signed, count, how) for how in kernels.SCATTERS),
    ):
        np.testing.assert_array_equal(as_on_a_gpu(function, *arguments), function(*arguments))


@given(SEEDS, st.integers(1, 60))
def test_a_list_of_fixed_room_is_the_start_of_the_whole_one(seed, room):
    mask = np.random.default_rng(seed).random((6, 9)) < 0.4
    expected = np.append(np.flatnonzero(mask), [-1] * 60)
    np.testing.assert_array_equal(kernels.listed(mask, room), expected[:room])
    np.testing.assert_array_equal(kernels.listed(mask, None), expected[: mask.sum() + 1])


@given(SEEDS, st.floats(0, 1))
def test_a_cells_quantile_is_that_of_its_own_points(seed, share):
    rng = np.random.default_rng(seed)
    values, kept = rng.uniform(0, 200, (4, 50)).astype("f"), rng.random((4, 50)) < 0.8
    cell = rng.integers(5, size=values.shape).astype("f")
    cells = Cells(HOST, kept.astype("f"), cell, 5)
    (found,) = cells.quantiles(values, share, interpolated=True)
    for row, number in np.argwhere(cells.sizes):
        members = values[row, kept[row] & (cell[row] == number)]
        assert cells.sizes[row, number] == len(members)
        assert found[row, number] == pytest.approx(np.quantile(members, share), abs=2e-3)


@given(SEEDS)
def test_images_are_filtered_filled_and_sampled_as_scipy_does(seed):
    rng = np.random.default_rng(seed)
    images = rng.normal(size=(3, 17, 21)).astype("f")
    mask, places = images > -0.2, rng.uniform(0, np.subtract(images.shape, 1), (40, 3)).T
    np.testing.assert_allclose(
        pixels.window_sums(HOST, images, 3, 5),
        15 * ndimage.uniform_filter(images, (1, 3, 5)),
        atol=1e-4,
    )
    filled = ndimage.binary_fill_holes(mask, axes=(1, 2))
    np.testing.assert_array_equal(pixels.holes(mask), filled & ~mask)
    np.testing.assert_allclose(
        pixels.interpolated(HOST, images, places, (17 * 21, 21, 1), 0),
        ndimage.map_coordinates(images, places, order=1),
        atol=1e-4,
    )
    for one, sizes, largest in zip(mask, *pixels.piece_sizes(HOST, mask), strict=True):
        pieces, _ = ndimage.label(one)
        areas = np.bincount(pieces[one])[pieces]
        np.testing.assert_array_equal(sizes == largest, areas == areas.max())
