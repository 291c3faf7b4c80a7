"""PC-U Net's parts, its data and its training."""

import re

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from myofield import InputError
from myofield.backends.program import Program
from myofield.backends.self_test import TOLERANCE, relative_error
from myofield.bundle.ct_space import scaled
from myofield.write.formats import write_nifti
from myofield_export.ct import ct_graphs
from myofield_training.config import CONFIGS, load_settings
from myofield_training.ct.batches import crop_frames, cut_crops
from myofield_training.ct.chest_scans import Patient, chest_grid
from myofield_training.ct.comparison import VARIANTS, variant
from myofield_training.ct.config import CtConfig
from myofield_training.ct.generated import random_hearts
from myofield_training.ct.labelled import LabelledScans
from myofield_training.ct.layouts import read_labelled_ct
from myofield_training.ct.losses import chamfer, soft_dice, true_clouds
from myofield_training.ct.network import PcUNet
from myofield_training.ct.training import CtCheckpoint, load_ct, new_locator, new_pcunet
from myofield_training.generator.wall_fields import cube

GRID = chest_grid(3, 200)


def test_the_losses_are_the_papers():
    torch.manual_seed(0)
    a, b = torch.randn(1, 40, 3), torch.randn(1, 70, 3)
    apart = cdist(a[0], b[0])
    assert float(chamfer(a, b)) == pytest.approx(
        apart.min(0).mean() + apart.min(1).mean(), rel=1e-4
    )
    assert float(
        soft_dice(torch.tensor([[[1, 0.5, 0]]]), torch.tensor([[[1.0, 1, 1]]]))
    ) == pytest.approx(1 - 3 / 4.25)
    assert scaled(np.array([-3000, 1024, 4000])).tolist() == [-1, 0.5, 1]


def test_a_true_cloud_covers_its_masks_surface():
    radii = torch.tensor([0.5, 0.8])
    masks = (0.5 + 8 * (radii[:, None, None, None] - cube((30, 24, 36)).norm(dim=-1))).clamp(0, 1)
    clouds = true_clouds(masks)
    assert (clouds.norm(dim=2) - radii[:, None]).abs().max() < 0.012
    assert clouds.mean(dim=1).abs().max() < 0.02


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_has_its_outputs_and_no_idle_weight(name):
    torch.manual_seed(0)
    network = PcUNet(variant(load_settings(CtConfig, "ct").pcunet.network, name), (32, 16, 48))
    cloud, logits = network(torch.rand(2, 32, 16, 48), torch.rand(2, 4096, 3))
    assert (cloud is None) == name.startswith(("U-Net", "Mask"))
    assert (logits is None) == name.startswith("PointOutNet")
    assert cloud is None or cloud.shape == (2, 4096, 3)
    assert logits is None or logits.shape == (2, 2, 32, 16, 48)
    sum(own.sum() for own in (cloud, logits) if own is not None).backward()
    assert all(parameter.grad is not None for parameter in network.parameters())


def test_the_papers_network_runs_but_is_not_served():
    config = load_settings(CtConfig, "ct-paper")
    network = new_pcunet(config.pcunet).eval()
    with torch.no_grad():
        assert network(torch.zeros(1, 128, 128, 64)).logits.shape == (1, 2, 128, 128, 64)
    with pytest.raises(InputError, match="axial crop"):
        ct_graphs(CtCheckpoint(config, new_locator(config.locator), network, {}))


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    """Two patients, and in TotalSegmentator's layout a third scan with no heart."""
    root = tmp_path_factory.mktemp("labelled")

    def write(path, values):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        write_nifti(root / path, values, GRID[0])

    for index, heart in enumerate(random_hearts(1, 2)):
        patient = Patient(heart, 400)
        pixels, (_, *shares) = patient.scan(*GRID).pixels, patient.truth(*GRID)
        shares = np.concatenate(shares)
        kinds = np.where(shares.sum(axis=0) > 0.5, 1 + shares.argmax(axis=0), 0)
        write(f"whs/ct_train_100{index}_image.nii.gz", pixels)
        write(f"whs/ct_train_100{index}_label.nii.gz", np.array([0, 205, 500, 600], "i2")[kinds])
        for folder, own in ((f"s000{index}", kinds), ("s0009", 0 * kinds)):
            write(f"total/{folder}/ct.nii.gz", pixels)
            for kind, name in enumerate(("myocardium", "ventricle_left", "ventricle_right"), 1):
                write(
                    f"total/{folder}/segmentations/heart_{name}.nii.gz", (own == kind).astype("u1")
                )
    return root


def test_both_layouts_give_crops_along_the_ventricle(layouts):
    whs, total = (
        LabelledScans(read_labelled_ct(layouts / own), torch.device("cpu"))
        for own in ("whs", "total")
    )
    assert all(map(np.array_equal, whs.fingerprint(), total.fingerprint()))
    chosen = torch.arange(2)
    crops = cut_crops(whs, chosen, whs.crops, (32, 32, 32))
    wall, cavity = (crops.masks[:, own] > 0.5 for own in range(2))
    assert crops.images[cavity].median() > 2 * crops.images[wall].median() > 0
    assert wall.sum() == wall[:, 1:-1, 1:-1, 1:-1].sum()
    # Along the axis the wall closes the apex, and leaves the base open.
    assert wall[:, 14:18, 14:18, :10].sum() > 10 * wall[:, 15:17, 15:17, 20:].sum()
    axial = crop_frames(whs, chosen, load_settings(CtConfig, "ct-paper").pcunet.crop)
    assert torch.equal(axial[0, :3], torch.tensor([64.0, 64, 32]).diag())
    with pytest.raises(InputError, match="no whole heart"):
        next(read_labelled_ct(layouts))


def tiny(folder, steps):
    text = (CONFIGS / "ct.toml").read_text().replace("80, 80, 96", "16, 16, 16")
    for name, value in {
        "steps": steps,
        "batch": 2,
        "side": 16,
        "widths": [8, 8],
        "hidden": 8,
    }.items():
        text = re.sub(rf"(?m)^{name} = .*", f"{name} = {value}", text)
    (folder / "c.toml").write_text(text)
    return folder / "c.toml"


def test_a_vendors_scans_train_networks_that_export(command, layouts, tmp_path):
    options = "--config", tiny(tmp_path, 40), "--data", layouts / "whs", "--terms", "ours"
    command("myofield-train", "ct", "-o", tmp_path, *options)
    losses = np.loadtxt(tmp_path / "pcunet-training.csv", delimiter=",", skiprows=1)[:, 1]
    assert losses[-5:].mean() < 0.7 * losses[:3].mean()
    checkpoint = load_ct(tmp_path)
    assert checkpoint.training_data["terms"] == "ours"
    graph = ct_graphs(checkpoint)["ct_pcunet"]
    volumes = graph.vectors(3)["volumes"]
    masks, cloud = Program(graph.to_onnx().SerializeToString())({"volumes": volumes})
    with torch.no_grad():
        expected = checkpoint.pcunet(torch.from_numpy(volumes[0]))
    assert relative_error(cloud[0], expected.cloud.numpy()) < 3 * TOLERANCE
    assert relative_error(masks[0], expected.logits.sigmoid().numpy()) < 10 * TOLERANCE


def test_cross_validation_prints_every_variant(command, layouts, tmp_path):
    options = "--config", tiny(tmp_path, 1), "--data", layouts / "total"
    printed = command(
        "myofield-train", "compare", "-o", tmp_path, *options, "--folds", 2, "--first", 1
    ).stdout
    assert all(f"| {name} |" in printed for name in VARIANTS)
    assert (
        "cannot make 4 folds"
        in command("myofield-train", "compare", "-o", tmp_path, *options, succeeds=False).stderr
    )
