"""The chest round a generated ventricle, as organs that are each a union of ellipsoids.

The patient's frame is LPS with the ventricle's middle at the origin. In the heart's frame z runs
from apex to base, x towards the septum and y towards the anterior wall.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from myofield.arrays import Array
from myofield.geometry.ed_space import ENDO, EPI
from myofield_training.generator.shapes import Anatomy
from myofield_training.walls import COLUMNS, ROWS

LEFT, BACK, UP = np.eye(3)
USUAL_HEART = Rotation.align_vectors(
    [[-0.62, 0.62, 0.48], [-0.7, -0.7, 0]], [[0, 0, 1], [1, 0, 0]], [np.inf, 1]
)[0]
"""The heart's frame in the patient's: the apex points left, forward and down."""
TILT_RMS = np.radians([13, 13, 13])
ADULT_RADIUS_MM = 32


@dataclass(frozen=True)
class Chest:
    organs: dict[str, Array]
    """(K, 10) for each: its ellipsoids' fields, as weights of `monomials`. The least of them is
    negative inside the organ, and near its surface is about the distance in mm."""
    heart_to_patient: Array
    """(4, 3): a point y of the generated wall lies at [y, 1] @ heart_to_patient."""
    outflow_mm: Array
    """(3,), where the aorta leaves the rim, in the heart's frame."""
    right_ventricle_mm: Array
    """(3,), its middle in the patient."""


def _fields(centres: Array, forms: Array, radii: Array) -> Array:
    """Of ellipsoids (y - centre) @ form @ (y - centre) = 1, with these least radii."""
    pulled = (forms @ centres[..., None])[..., 0]
    crossed = 2 * forms[:, [0, 1, 2], [1, 2, 0]]
    constant = (pulled * centres).sum(axis=1) - 1
    terms = [np.diagonal(forms, axis1=1, axis2=2), crossed, -2 * pulled, constant]
    return np.column_stack(terms) * np.reshape(radii, (-1, 1)) / 2


def ellipsoids(centres: Array, radii: Array, axes: Array | None = None) -> Array:
    """At centres (K, 3), with radii (K, 3) along the rows of `axes`, or else the patient's."""
    centres, axes = np.atleast_2d(centres), np.eye(3) if axes is None else axes
    radii = np.broadcast_to(radii, centres.shape)
    return _fields(centres, axes.T / radii[:, None] ** 2 @ axes, radii.min(axis=1))


def spindles(starts: Array, ends: Array, radius: Array) -> Array:
    """Round ellipsoids that reach well past their ends (K, 3), so that a chain makes a tube."""
    starts, ends = np.broadcast_arrays(np.atleast_2d(starts), ends)
    length, radius = np.linalg.norm(ends - starts, axis=1), np.broadcast_to(radius, len(ends))
    along = (ends - starts) / length[:, None]
    stretch = np.hypot(0.9 * length, radius) ** -2 - radius**-2.0
    forms = np.eye(3) / radius[:, None, None] ** 2
    return _fields(
        (starts + ends) / 2, forms + np.einsum("k,ki,kj->kij", stretch, along, along), radius
    )


def beyond(point: Array, normal: Array) -> Array:
    """The field (1, 10) of a plane, which is the distance from it along `normal`."""
    normal = normal / np.linalg.norm(normal)
    return np.concatenate([np.zeros(6), normal, [-normal @ point]])[None]


def tube(path: Array, radius: Array) -> Array:
    return spindles(np.array(path[:-1]), np.array(path[1:]), radius)


class _Builder:
    """Draws the organs. `size` is 1 in an adult, and `base` is the middle of the rim."""

    def __init__(self, rng: np.random.Generator, anatomy: Anatomy, wall_mm: Array) -> None:
        self.rng, self.between, self.ed_radius = rng, rng.uniform, anatomy.radius_mm
        self.axes = (USUAL_HEART * Rotation.from_rotvec(rng.normal(0, TILT_RMS))).as_matrix().T
        self.origin = -anatomy.length_mm / 2 * self.axes[2]
        self.wall = wall_mm @ self.axes + self.origin
        self.size = min(1, anatomy.radius_mm / ADULT_RADIUS_MM) * self.between(0.85, 1.2)
        self.base = self.wall[ENDO, -1].mean(axis=0)
        self.length = np.linalg.norm(self.base - self.wall[EPI, 0].mean(axis=0))
        radii = np.linalg.norm(self.wall - self.wall.mean(axis=2, keepdims=True), axis=-1).mean(2)
        self.radius, self.mouth = radii[EPI].max(), radii[ENDO, -1]
        self.outflow = anatomy.outflow or np.radians(self.between(15, 65))
        self.right_bulk = anatomy.right_bulk
        self.midline = -self.between(30, 65) * self.size
        self.front = -self.ed_radius - self.between(12, 45) * self.size
        self.depth = self.between(65, 110) * self.size + 0.2 * self.ed_radius

    def astray(self, points: Array, spread_mm: float) -> Array:
        return points + self.rng.normal(0, spread_mm * self.size, np.shape(points))

    def beside(self, radii: tuple[float, ...], mm: tuple[float, ...]) -> Array:
        """From the base, by so many of the ventricle's radii and an adult's millimetres."""
        offset = np.multiply(radii, self.radius) + np.multiply(mm, self.size)
        return self.astray(self.base + offset @ self.axes, 2.5)

    def on_wall(self, surface: int, height: Array, degrees: Array, out_mm: Array) -> Array:
        """At a share of the way from apex to rim, and this far out from that surface."""
        rows = np.rint(np.multiply(height, ROWS - 1)).astype(int)
        points = self.wall[surface, rows, np.rint(degrees / 360 * COLUMNS).astype(int) % COLUMNS]
        spokes = points - self.wall[surface, rows].mean(axis=-2)
        out = np.maximum(np.divide(out_mm, np.linalg.norm(spokes, axis=-1) + 1e-3), -0.75)
        return points + spokes * out[..., None]

    def right_heart(self) -> dict[str, Array]:
        between, size, drop = self.between, self.size, self.length / self.radius
        bulk = between(0.65, 1.25) if self.rng.random() < 0.85 else between(1.2, 1.7)
        bulk = self.right_bulk or bulk
        self.right = self.beside((0.8, 0, -between(0.25, 0.4) * drop), (9 * bulk, -2, 0))
        body = (0.2 * self.radius + 20 * bulk * size, between(0.85, 1.25) * self.radius)
        lean = Rotation.from_rotvec(self.rng.normal([0, 0.2, 0], 0.12)).as_matrix().T
        inflow = self.beside((1, -0.3, 0), (14 * bulk, 0, -8))
        ventricle = ellipsoids(
            np.stack([self.right, inflow]),
            np.array([[*body, between(0.42, 0.62) * self.length], [18 * bulk * size] * 3]),
            lean @ self.axes,
        )
        outflow = [
            self.beside((1, 0.4, -0.35 * drop), (6, 0, 0)),
            self.beside((0.6, 0.9, 0), (8, 12, -10)),
            self.beside((0.1, 0.9, 0), (0, 22, 20)),
            fork := self.beside((-0.1, 0.9, 0), (-4, 18, 52)),
        ]
        branches = self.astray(fork + size * np.array([[-70, 15, -5], [35, 35, 0]]), 6)
        atrium = self.beside((1, -0.3, 0), (18 * bulk, -6, 20))
        return {
            "right ventricle": ventricle,
            "pulmonary artery": np.vstack(
                [
                    tube(outflow, between(10, 17) * size),
                    spindles(fork, branches, between(8, 13) * size),
                ]
            ),
            "right atrium": np.vstack(
                [
                    ellipsoids(atrium, between(17, 32, 3) * size * bulk**0.5),
                    spindles(atrium, self.astray(atrium - 70 * size * UP, 6), 11 * size),
                ]
            ),
            "beyond the pulmonary valve": beyond(outflow[1], outflow[2] - outflow[0]),
            "vena cava": spindles(
                atrium + 25 * size * UP,
                self.astray(atrium + 105 * size * UP, 6),
                between(6, 12) * size,
            ),
        }

    def left_heart(self) -> dict[str, Array]:
        between, size = self.between, self.size
        toward = np.array([np.cos(self.outflow), np.sin(self.outflow), 0]) @ self.axes
        along = self.axes[2] + between(0.3, 0.9) * toward
        along *= size / np.linalg.norm(along)
        start = self.base + between(0.3, 0.65) * self.mouth * toward - 6 * along
        root = start + between(18, 30) * along
        turns = between(0, 2 * np.pi) + 2 * np.pi / 3 * np.arange(3)[:, None]
        across = np.cross(along, toward) / np.linalg.norm(np.cross(along, toward))
        around = np.cos(turns) * across * size + np.sin(turns) * np.cross(along, across)
        rise = root + 20 * along + 20 * size * UP
        behind = np.array([self.midline + 25 * size, self.front + 1.45 * self.depth, 0])
        top = rise[2] + between(45, 75) * size
        path = [root, rise, [*rise[:2], top - 20 * size], [*(rise + behind)[:2] / 2, top]]
        path += [self.astray(behind + z * UP, 6) for z in (top - 25, top - 100, -60, -170, -290)]
        calibre = between(11, 20) * size * np.linspace(1, 0.7, len(path) - 1)
        sinuses = ellipsoids(root + 6.5 * around, between(9, 13) * size)

        bulk = between(0.75, 1.45)
        mitral = self.base - 0.25 * self.mouth * toward
        atrium = self.astray(mitral - 6 * size * toward + 25 * bulk * size * self.axes[2], 3)
        veins = size * np.array([[45, 25, 20], [40, 35, -10], [-60, 10, 20], [-55, 25, -12]])
        appendage = self.beside((-0.4, 0.9, 0), (0, 8, 8))
        neck = (*(between(0.65, 0.95, 2) * self.mouth), 17 * size)
        tent = (*(between(0.4, 0.85, 2) * self.mouth), between(5, 30) * size)
        return {
            "aorta": np.vstack(
                [spindles(start, root, between(8, 13) * size), sinuses, tube(path, calibre)]
            ),
            "left atrium": np.vstack(
                [
                    ellipsoids(atrium, between(20, 30, 3) * bulk * size),
                    ellipsoids(mitral + 5 * size * self.axes[2], neck, self.axes),
                    spindles(atrium, self.astray(atrium + veins, 7), between(5, 8, 4) * size),
                    spindles((atrium + appendage) / 2, appendage, between(5, 11) * size),
                ]
            ),
            "mitral valve": ellipsoids(mitral, tent, self.axes),
            "aortic valve": sinuses[:1],
            "beyond the aortic valve": beyond(root - 10 * along, along),
            "outflow side": beyond(root - 10 * along - 11 * size * toward, toward),
            "grooves": ellipsoids(
                self.beside((0.35, 0.1, 0), (0, 0, 5)),
                np.array([1.5, 1.2, 0.9]) * self.radius * between(0.7, 1.15),
                self.axes,
            ),
        }

    def on_the_wall(self) -> dict[str, Array]:
        between, size = self.between, self.size
        degrees = np.repeat(self.rng.normal([135, 245], 14), 3) + self.rng.normal(0, 13, 6)
        girth = between(2, 6, 6) * size * between(0.7, 1.4)
        feet = self.on_wall(ENDO, between(0.3, 0.55, 6), degrees, -between(-0.3, 0.8, 6) * girth)
        tips = self.on_wall(ENDO, between(0.6, 0.78, 6), degrees, -between(0.6, 2.2, 6) * girth)
        calibre = between(1, 2.6) * size
        down, ring = np.linspace(1, 0.1, 5), np.linspace(80, 300, 6)
        courses = [
            (down, self.rng.normal(80, 7, 5)),
            (down[:4], self.rng.normal(between(120, 300), 9, 4)),
            (np.ones(6), ring),
        ]
        arteries = [
            tube(self.on_wall(EPI, height, turn, calibre + between(0, 4)), calibre)
            for height, turn in courses
        ]
        sinus = self.on_wall(EPI, np.ones(4), ring[2:] + 30, 2 * size) + 8 * size * self.axes[2]
        lead = [self.beside((1, 0, 0), (22, -8, 25)), self.astray(self.right, 4)]
        return {
            "papillary muscles": spindles(feet, tips, girth),
            "coronary arteries": np.vstack(arteries),
            "coronary sinus": tube(sinus, between(2, 5.5) * size),
            "lead": tube([*lead, self.on_wall(EPI, 0.3, self.rng.normal(0, 20), 5)], 1.3),
        }

    def trunk(self) -> dict[str, Array]:
        between, size, depth = self.between, self.size, self.depth
        middle = np.array([self.midline, self.front + depth, 0])
        width = between(110, 155) * size + 0.2 * self.ed_radius
        spine = middle + (depth - between(15, 30) * size) * BACK
        domes = self.ed_radius * between([-1.2, -1.4], [0.7, 0.3]) - 170 * size
        domes = middle + np.outer([-0.35, 0.5], width * LEFT) + np.outer(domes, UP)
        domes = self.astray(domes - 0.2 * depth * BACK, 8)
        dome = np.array([0.95 * width, 1.3 * depth, 170 * size])
        stomach = self.astray(domes[1] + size * np.array([-10, 0, 120]), 10)

        def scattered(count: int, low: float, high: float) -> Array:
            return middle + between([-width, -depth, low], [width, depth, high], (count, 3)) * 0.9

        def blobs(centres: Array, least: float, most: float) -> Array:
            turned = Rotation.random(rng=self.rng).as_matrix()
            return ellipsoids(centres, between(least, most, np.shape(centres)) * size, turned)

        sides = np.outer([-1, 1], LEFT)
        return {
            "thorax": ellipsoids(middle, np.array([width, depth, between(500, 1500)])),
            "lungs": ellipsoids(middle, np.array([1.3 * width, 1.3 * depth, 190 * size])),
            "mediastinum": ellipsoids(middle, np.array([between(10, 50), 130, 300]) * size),
            "abdomen": np.vstack(
                [ellipsoids(domes, dome), ellipsoids(middle - 400 * UP, np.array([300] * 3))]
            ),
            "liver": ellipsoids(domes[0] + 80 * size * UP, dome * [between(0.7, 1.1), 0.8, 0.52]),
            "stomach": blobs(stomach, 18, 50),
            "spleen": blobs(stomach + size * np.array([40, 55, -10]), 20, 55),
            "kidneys": blobs(self.astray(spine + size * (70 * sides - 150 * UP), 10), 20, 50),
            "bowel": blobs(scattered(8, -330, -70), 8, 40),
            "spine": ellipsoids(spine, np.array([between(15, 23) * size] * 2 + [900])),
            "sternum": ellipsoids(
                np.array([self.midline, self.front - 8 * size, 50]), np.array([16, 7, 95]) * size
            ),
            "airway": spindles(middle + 70 * size * UP, middle + 220 * size * UP, 8 * size),
            "lesions": blobs(scattered(3, -150, 150), 5, 60),
            "effusion": blobs(self.astray(size * np.array([45, 60, -15]), 20), 25, 90),
        }


def random_chest(rng: np.random.Generator, anatomy: Anatomy, wall_mm: Array) -> Chest:
    """Round one phase `wall_mm` of this heart. The same seed gives every phase the same chest."""
    builder = _Builder(rng, anatomy, wall_mm)
    organs = builder.trunk() | builder.right_heart() | builder.left_heart() | builder.on_the_wall()
    outflow_mm = wall_mm[ENDO, -1, round(builder.outflow / (2 * np.pi) * COLUMNS)]
    return Chest(organs, np.vstack([builder.axes, builder.origin]), outflow_mm, builder.right)
