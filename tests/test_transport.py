"""TLS, Unix sockets, and clients in other languages."""

import datetime
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import trimesh
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from myofield import Client, ServerError, Tls, read_study
from myofield.service.server import serving
from tests import hearts

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """For each name, a self-signed certificate for localhost and its key."""
    folder, found = tmp_path_factory.mktemp("tls"), {}
    for name in ("server", "client", "stranger"):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
        subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.timedelta(1)
        builder = x509.CertificateBuilder(
            subject, subject, key.public_key(), 1, now - day, now + day
        )
        builder = builder.add_extension(
            x509.SubjectAlternativeName([x509.DNSName("localhost")]), False
        )
        certificate, key_file = found[name] = folder / f"{name}.pem", folder / f"{name}.key"
        form = serialization.Encoding.PEM
        certificate.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(form))
        key_file.write_bytes(
            key.private_bytes(form, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
    return found


def reaches(address, tls):
    with Client(address, tls=tls, timeout_s=20) as client:
        try:
            return client.describe()["backend"] == "cpu"
        except ServerError:
            return False


def test_tls_admits_no_plain_client_and_no_unknown_server(reconstructor, pem):
    with serving(reconstructor, "localhost:0", tls=Tls(*pem["server"]), warm_up=False) as address:
        assert reaches(address, Tls(authority=pem["server"][0]))
        assert not reaches(address, None)
        assert not reaches(address, Tls(authority=pem["stranger"][0]))


def test_mutual_tls_admits_only_known_clients(reconstructor, pem, command):
    trusted = pem["server"][0]
    with serving(
        reconstructor, "localhost:0", tls=Tls(*pem["server"], pem["client"][0]), warm_up=False
    ) as address:
        assert not reaches(address, Tls(authority=trusted))
        assert not reaches(address, Tls(*pem["stranger"], trusted))
        options = "--tls-ca", trusted, "--tls-cert", pem["client"][0], "--tls-key", pem["client"][1]
        assert (
            json.loads(command("myofield", "describe", address, *options).stdout)["backend"]
            == "cpu"
        )


def test_half_a_tls_setting_never_serves_in_the_clear(reconstructor, pem):
    (certificate, key), other_key = pem["server"], pem["client"][1]
    for tls in (
        Tls(certificate),
        Tls(authority=certificate),
        Tls(certificate, other_key),
        Tls(certificate, key, "missing"),
    ):
        with pytest.raises(ServerError, match=r"TLS|key"), serving(reconstructor, tls=tls):
            pass


def test_a_unix_socket_has_one_server(reconstructor, stacks, clean, tmp_path):
    with (
        serving(reconstructor, f"unix:{tmp_path}/s", warm_up=False) as address,
        Client(address) as client,
    ):
        with pytest.raises(ServerError, match="in use"), serving(reconstructor, address):
            pass
        hearts.assert_identical(client.reconstruct(hearts.study_of(stacks)), clean)


def test_the_cpp_client(address, reconstructor, from_dicom, tmp_path):
    if not (shutil.which("cmake") and shutil.which("grpc_cpp_plugin")):
        pytest.skip("CMake and gRPC's C++ tools are not installed")
    subprocess.run(["cmake", "-S", ROOT / "examples/cpp", "-B", tmp_path], check=True)
    subprocess.run(["cmake", "--build", tmp_path, "-j2"], check=True)
    points = [tmp_path / "ed.obj", tmp_path / "es.obj"]
    for file, own in zip(points, hearts.contour_points(hearts.ed_and_es()), strict=True):
        np.savetxt(file, own, "v %.4f %.4f %.4f")

    def run(files):
        return subprocess.run(
            [tmp_path / "myofield_client", address, tmp_path / "mesh.obj", *files],
            capture_output=True,
            text=True,
        )

    for files, result in (
        (points, reconstructor.reconstruct(read_study(*points))),
        (from_dicom[0].iterdir(), from_dicom[1]),
    ):
        assert float(run(files).stdout.split()[-2]) == pytest.approx(
            result.report.ef_percent, abs=0.01
        )
        assert trimesh.load(tmp_path / "mesh.obj").volume * 1.05e-3 == pytest.approx(
            result.report.mass_g, rel=1e-3
        )
    assert "cannot read instance 0 as DICOM" in run([ROOT / "LICENSE"]).stderr
