"""A dressed human figure with movable limbs, from the Anny body model (`pip install anny`)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.transform import Rotation

from recap_offline.synthetic.mesh import Mesh
from recap_offline.synthetic.render import Material, Surface
from recap_ros.arrays import Array

SIDES = {"left": "L", "right": "R"}
_ARM_JOINTS = {"shoulder": "upperarm01", "elbow": "lowerarm01", "wrist": "wrist"}
_ARM_BONES = ("upperarm", "lowerarm", "wrist", "finger", "metacarpal")
_LEG_JOINTS = {"hip": "upperleg01", "knee": "lowerleg01", "ankle": "foot"}
_JOINTS = {**_ARM_JOINTS, **_LEG_JOINTS, "knuckle": "finger3-1", "eye": "eye"}
_BUILD = {"gender": 0.0, "age": 0.7, "height": 0.38, "weight": 0.6, "muscle": 0.45}
_HAIR = (52, 38, 30)
_CLOTH_GAP, _HAIR_GAP = 0.018, 0.014
_SMOOTHING_ROUNDS = 45
_X_FORWARD = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1.0]])


Limbs = Mapping[str, tuple[Array, Array]]
"""By side, the directions of a limb's upper and lower bone."""


@dataclass(frozen=True, eq=False)
class Look:
    """Anny's `build`, RGB colours, the sleeves' length in metres, and by how much the cloth's brightness varies."""

    build: Mapping[str, float] = field(default_factory=lambda: _BUILD)
    skin: ArrayLike = (214, 160, 130)
    shirt: ArrayLike = (52, 110, 160)
    trousers: ArrayLike = (48, 50, 62)
    sleeve: float = 0.17
    mottle: float = 0.0


class Figure:
    """Stands on z = 0 and faces x."""

    def __init__(self, look: Look | None = None) -> None:
        import anny

        self._look = look or Look()
        self._body = anny.Anny(skinning_method="lbs").to(dtype=torch.float32)
        self._bones: list[str] = self._body.bone_labels
        self._faces = self._body.faces.numpy()
        vertices, self._rest_joints = self._evaluate({})
        self._lift = np.array([0, 0, -vertices[:, 2].min()])
        ends = self._faces.ravel(), np.roll(self._faces, 1, 1).ravel()
        links = sparse.csr_matrix((np.ones(self._faces.size), ends))
        self._neighbours = sparse.diags(1 / np.maximum(links @ np.ones(len(vertices)), 1)) @ links
        self._arms = {side: self._share(_ARM_BONES, f".{letter}") > 0.5 for side, letter in SIDES.items()}
        self._dress(vertices)

    def pose(
        self, arms: Limbs, labels: Mapping[str, int], legs: Limbs | None = None
    ) -> tuple[list[Surface], dict[str, dict[str, Array]]]:
        """The surfaces and each side's joints, given the limbs and each arm's label."""
        turns = {}
        for limbs, bones in ((arms, _ARM_JOINTS), (legs or {}, _LEG_JOINTS)):
            for side, (upper, lower) in limbs.items():
                names = [f"{bone}.{SIDES[side]}" for bone in bones.values()]
                first, second = np.diff([self._rest_joints[name] for name in names], axis=0)
                # An arm twists with the plane of its bend; a leg keeps its toes forward.
                given, at_rest = (lower, second) if bones is _ARM_JOINTS else ((0, 1, 0), (0, 1, 0))
                turns[names[0]] = Rotation.align_vectors([upper, given], [first, at_rest], [np.inf, 1])[0]
                turns[names[1]] = Rotation.align_vectors(turns[names[0]].inv().apply(lower), second)[0]
        vertices, joints = self._evaluate(turns)
        for _ in range(_SMOOTHING_ROUNDS):
            vertices += self._loose[:, None] * (self._neighbours @ vertices - vertices) / 2
        normals = self._normals(vertices)
        vertices += self._gaps[:, None] * normals + self._lift

        # Each face has one texel, the mean of its corners' colours, so it needs vertices of its own.
        texture = self._colours[self._faces].mean(1).astype(np.uint8)[None]
        uv = np.c_[(np.arange(self._faces.size) // 3 + 0.5) / len(self._faces), np.zeros(self._faces.size)]
        corners, own = self._faces.ravel(), np.arange(self._faces.size).reshape(-1, 3)
        face_labels = sum(labels[side] * arm[self._faces[:, 0]] for side, arm in self._arms.items())
        material = Material(texture, gloss=0.04, shininess=5)
        surfaces = [
            Surface(Mesh(vertices[corners], normals[corners], uv, own[face_labels == label]), material, label)
            for label in (0, *labels.values())
        ]
        return surfaces, {
            side: {joint: joints[f"{bone}.{letter}"] + self._lift for joint, bone in _JOINTS.items()}
            for side, letter in SIDES.items()
        }

    def _evaluate(self, turns: Mapping[str, Rotation]) -> tuple[Array, dict[str, Array]]:
        parameters = torch.eye(4).repeat(1, len(self._bones), 1, 1)
        for name, turn in turns.items():
            parameters[0, self._bones.index(name), :3, :3] = torch.tensor(_X_FORWARD.T @ turn.as_matrix() @ _X_FORWARD)
        output = self._body(pose_parameters=parameters, phenotype_kwargs=dict(self._look.build))
        joints = output["bone_poses"][0, :, :3, 3].numpy() @ _X_FORWARD.T
        return output["vertices"][0].numpy() @ _X_FORWARD.T, dict(zip(self._bones, joints, strict=True))

    def _share(self, prefixes: tuple[str, ...], suffix: str = "") -> Array:
        """How much each vertex moves with these bones."""
        chosen = np.array([name.startswith(prefixes) and name.endswith(suffix) for name in self._bones])
        return (chosen[self._body.vertex_bone_indices.numpy()] * self._body.vertex_bone_weights.numpy()).sum(1)

    def _normals(self, vertices: Array) -> Array:
        first, second, third = vertices[self._faces.T]
        normals = np.zeros_like(vertices)
        np.add.at(normals, self._faces, np.cross(second - first, third - first)[:, None])
        return normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)

    def _dress(self, vertices: Array) -> None:
        """Choose each vertex's colour, and how far clothes or hair lift it."""
        look, joints, on_head = self._look, self._rest_joints, self._share(("head", "eye")) > 0.3
        folded = np.c_[vertices[:, 0], np.abs(vertices[:, 1]), vertices[:, 2]]
        forward, sideways, up = (folded - joints["eye.L"]).T
        on_arm = self._arms["left"] | self._arms["right"]
        bare = on_arm & (np.linalg.norm(folded - joints["upperarm01.L"], axis=1) > look.sleeve)
        bare |= on_head | (np.linalg.norm(vertices - joints["neck03"], axis=1) < 0.1)
        hair = on_head & (up > np.interp(forward, (-0.13, -0.08, -0.03, 0.0), (-0.06, 0.015, 0.03, 0.055)))
        face = on_head & (forward > 0)
        cloth = np.where((vertices[:, 2] < joints["spine05"][2])[:, None], look.trousers, look.shirt)
        folds = self._neighbours @ np.random.default_rng(0).normal(0, 2 * look.mottle, (len(vertices), 1))
        self._colours = (cloth * (1 + folds)).clip(0, 255)
        self._colours[bare] = look.skin
        self._colours[face & (np.abs(up + 0.068) < 0.007) & (sideways < -0.008)] = (175, 105, 95)
        self._colours[self._share(("eye",)) > 0.9] = (225, 220, 215)
        brows, irises = (np.abs(up - 0.018) < 0.004) & (np.abs(sideways) < 0.022), np.hypot(sideways, up) < 0.007
        self._colours[hair | face & (brows | irises)] = _HAIR
        self._loose = (~bare).astype(float)
        self._gaps = self._neighbours @ (_CLOTH_GAP * ~bare + _HAIR_GAP * hair)
