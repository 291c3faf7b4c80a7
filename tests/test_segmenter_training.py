"""Training the cine segmenter: the generator, a vendor's labels, and fine-tuning."""

import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from myofield import InputError
from myofield.bench.phantom import images_of
from myofield.bundle.crop_space import AORTA, ATRIUM, CAVITY, PIXEL_MM, RIGHT_VENTRICLE, SIDE, WALL
from myofield.write.formats import write_nifti
from myofield_training.mr.generated import generated_slices
from myofield_training.segmenter import sunnybrook
from myofield_training.segmenter.augmentation import Batch
from myofield_training.segmenter.own_data import read_slices
from myofield_training.segmenter.self_labelling import completed, self_labelled
from myofield_training.segmenter.slices import UNLABELLED, Slices
from myofield_training.segmenter.training import (
    dice_and_cross_entropy,
    dice_scores,
    load_segmenter,
    segmenter_folder,
)
from myofield_training.segmenter.upright import upright_pose

GRID = np.diag([PIXEL_MM, PIXEL_MM, 8, 1])


@pytest.fixture(scope="module")
def generated():
    """Images, labels and which are long-axis views, of a heart that no training saw."""
    return [own.numpy() for own in generated_slices(2027, 0, torch.device("cpu"))]


@pytest.fixture(scope="module")
def free():
    return load_segmenter(segmenter_folder("free")).network


def save_pair(folder, name, images, labels, affine=GRID):
    folder.mkdir(parents=True, exist_ok=True)
    write_nifti(folder / f"{name}.nii.gz", images, affine)
    write_nifti(folder / f"{name}_seg.nii.gz", labels.astype("u1"), affine)
    return folder


def test_generated_slices_repeat_and_show_dark_wall_round_bright_blood(generated):
    images, labels, long_axis = generated
    assert np.array_equal(images, generated_slices(2027, 0, torch.device("cpu"))[0])
    assert images[labels == WALL].mean() < 0.7 * images[labels == CAVITY].mean()
    assert {RIGHT_VENTRICLE, ATRIUM, AORTA} < set(np.unique(labels[long_axis]))
    for own in labels[long_axis]:
        assert np.argwhere(own == ATRIUM)[:, 0].mean() > np.argwhere(own == WALL)[:, 0].mean()


@given(st.floats(0, 360))
def test_a_long_axis_label_is_set_upright_however_it_is_turned(generated, degrees):
    labels = ndimage.rotate(generated[1][-1], degrees, order=0)
    down = upright_pose(labels, PIXEL_MM)[:, 0]
    assert down @ [np.cos(np.radians(degrees)), np.sin(np.radians(degrees))] > 0.9


def test_what_was_not_labelled_teaches_nothing():
    labels = torch.zeros(1, SIDE, SIDE, dtype=torch.long)
    labels[:, 40:60, 40:60], labels[:, :10] = CAVITY, UNLABELLED
    batch = Batch(labels, labels, torch.tensor([[True, False, False, True, False, False]]))
    logits = 20 * torch.nn.functional.one_hot(labels % UNLABELLED, 6).movedim(-1, 1).float()
    losses = [dice_and_cross_entropy(logits, batch)["total"]]
    for label, rows in ((WALL, slice(60, 70)), (CAVITY, slice(10)), (CAVITY, slice(90, 100))):
        logits[:, label, rows] = 60
        losses.append(dice_and_cross_entropy(logits, batch)["total"])
    assert max(losses[:3]) < 0.01 < 0.3 < losses[3]


def test_own_labels_may_be_partial_or_in_long_axis(generated, free, tmp_path):
    images, labels, _ = generated
    turned = (np.rot90(own[-1])[..., None] for own in (images, labels))
    save_pair(tmp_path, "a_4ch", *turned)
    cavities = np.where(labels == CAVITY, CAVITY, 0)
    save_pair(tmp_path, "b", *(np.moveaxis(own[1:11], 0, 2) for own in (images, cavities)))
    slices = read_slices([tmp_path])
    assert slices.long_axis.tolist() == [True] + [False] * 10
    assert slices.labelled[:2, WALL].tolist() == [True, False]
    assert dice_scores(free, slices)[CAVITY] > 0.85


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("a", lambda labels: 9 * labels, "3 for the cavity"),
        ("a", lambda labels: labels[:50], "must match its image"),
        ("a_lax", lambda labels: labels * (labels != WALL), "named as a long-axis view"),
    ],
)
def test_wrong_labels_are_named(generated, tmp_path, name, change, message):
    images, labels = (own[-1][..., None] for own in generated[:2])
    with pytest.raises(InputError, match=message):
        read_slices([save_pair(tmp_path, name, images, change(labels))])


def test_fine_tuning_keeps_what_was_learnt_and_adds_its_terms(command, generated, tmp_path):
    for name in ("one", "two"):
        save_pair(
            tmp_path / "data" / name, "ed", *(np.moveaxis(a[1:11], 0, 2) for a in generated[:2])
        )
    shipped = (segmenter_folder("default").parent / "configs/segmenter.toml").read_text()
    (config := tmp_path / "c.toml").write_text(shipped.replace("true", "false"))
    options = f"--start free --steps 4 --hearts 1 --hold-out-every 2 --terms ours --config {config}"
    run = "segmenter", tmp_path / "data", "-o", tmp_path / "run", *options.split()
    printed = command("myofield-train", *run).stdout
    assert float(re.search(r"held-out subjects:.* cavity ([\d.]+)", printed)[1]) > 0.7
    about = load_segmenter(tmp_path / "run").training_data
    assert (about["terms"], about["description"].count("generator")) == ("ours", 1)


def test_a_short_axis_segmenter_learns_from_a_folder_alone(command, stacks, tmp_path):
    for name, stack, image in zip(("ed", "es"), stacks, images_of(stacks), strict=True):
        before = (np.array(image.pixels.shape) - stack.labels.shape) // 2
        labels = np.pad(stack.labels, [(n, 256) for n in before])[*map(slice, image.pixels.shape)]
        subject = save_pair(
            tmp_path / "data/one", name, image.pixels, labels, image.voxel_to_patient
        )
    settings = "seed=0 widths=[8,16] steps=200 batch=4 learning_rate=0.03 weight_decay=0"
    (tmp_path / "c.toml").write_text(settings.replace(" ", "\n"))
    options = "-o", tmp_path / "run", "--config", tmp_path / "c.toml"
    command("myofield-train", "segmenter", subject.parent, *options)
    assert dice_scores(load_segmenter(tmp_path / "run").network, read_slices([subject]))[WALL] > 0.6
    refused = command("myofield-train", "segmenter", *options, "--start", "free", succeeds=False)
    assert "another network" in refused.stderr


def test_sunnybrook_is_completed_and_self_labelled(data, free):
    folder = data / "sunnybrook-cohort"
    experts = Slices(*(own[:8] for own in sunnybrook.labelled_slices(folder, held_out=True)))
    whole, drawn = completed(free, experts), experts.labels > 0
    assert torch.equal(whole.labels[drawn], experts.labels[drawn])
    assert (whole.labels[~experts.labelled[:, WALL]] == WALL).any()
    patient, name, pictures = next(sunnybrook.cines(folder, held_out=True))
    found = self_labelled(free, [(patient, name, pictures[1:2, :4])])
    assert found.long_axis.all()
    assert {WALL, CAVITY, ATRIUM} < set(found.labels.unique().tolist())
