import os
import subprocess
import sys
from pathlib import Path

import grpc
import pytest
from hypothesis import settings

import myofield
from myofield.backends.device import missing_gpu
from myofield.bench.phantom import dicom_of
from myofield.service.client import CHANNEL_OPTIONS
from myofield.service.server import serving
from myofield.v1.reconstruction_pb2_grpc import ReconstructionServiceStub
from myofield_training.slicing import planned_stack

pytest.register_assert_rewrite("tests.hearts")
from tests import hearts, scans  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (reason := missing_gpu()):
        pytest.skip(reason)


@pytest.fixture(scope="session")
def data():
    if "MYOFIELD_DATA" not in os.environ:
        pytest.skip("MYOFIELD_DATA does not name the folder of public data sets")
    return Path(os.environ["MYOFIELD_DATA"])


@pytest.fixture(scope="session")
def reconstructor():
    return myofield.Reconstructor(backend="cpu")


@pytest.fixture(scope="session")
def address(reconstructor):
    with serving(reconstructor, warm_up=False) as bound:
        yield bound


@pytest.fixture(scope="session")
def client(address):
    with myofield.Client(address) as opened:
        yield opened


@pytest.fixture(scope="session")
def stub(address):
    with grpc.insecure_channel(address, CHANNEL_OPTIONS) as channel:
        yield ReconstructionServiceStub(channel)


@pytest.fixture(scope="session")
def stacks():
    """ED and ES of a healthy heart, with the apex in the first slices."""
    return planned_stack(hearts.ed_and_es())


@pytest.fixture(scope="session")
def clean(reconstructor, stacks):
    return reconstructor.reconstruct(hearts.study_of(stacks))


@pytest.fixture(scope="session")
def cine():
    """Four phases of a phantom's images, in an oblique stack."""
    return scans.oblique_images(planned_stack(hearts.cycle(seed=1))[::2])


@pytest.fixture(scope="session")
def from_dicom(reconstructor, cine, tmp_path_factory):
    """The phantom's folder, and its reconstruction."""
    folder = scans.saved(dicom_of(cine), tmp_path_factory.mktemp("cine"))
    return folder, reconstructor.reconstruct(myofield.read_study(folder))


@pytest.fixture(scope="session")
def command():
    """Run one of the installed commands."""

    def run(name, *arguments, succeeds=True):
        program = Path(sys.executable).with_name(name)
        done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
        assert (done.returncode == 0) == succeeds, done.stderr
        return done

    return run
