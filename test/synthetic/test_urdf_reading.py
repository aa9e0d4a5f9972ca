from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import trimesh

from recap_offline.synthetic.render import Light, look_at, render
from recap_offline.synthetic.specimen import bounding_box
from recap_offline.synthetic.urdf import read_urdf
from recap_offline.synthetic.urdf_object import Framing, read_object
from recap_ros.errors import RecapError
from recap_ros.geometry.camera import Camera

STAPLER = Path(__file__).parents[2] / "examples/stapler/stapler.urdf"
BOX = '<box size="0.2 0.4 0.1"/>'
HINGE = '<origin xyz="-0.1 0.15 0.05"/><axis xyz="0 -1 0"/><limit lower="0" upper="2"/>'


def link(name, geometry=BOX, extra=""):
    return f'<link name="{name}"><visual>{extra}<geometry>{geometry}</geometry></visual></link>'


def joint(name, kind, parent, child, body=HINGE):
    return f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>{body}</joint>'


LID = link("lid", '<box size="0.2 0.4 0.02"/>', '<origin xyz="0.1 -0.15 0.01"/>')


def write(folder, base=None, hinge=HINGE, kind="revolute", more=""):
    path = folder / "box.urdf"
    body = (base or link("body")) + LID + joint("hinge", kind, "body", "lid", hinge) + more
    path.write_text(f'<robot name="box">{body}</robot>')
    return path


def seen_from_above(surfaces):
    lamp = Light(np.array([0.0, 0.0, 9.0]), np.ones(3), 1.0, 1.0)
    pose = look_at(np.array([1e-3, 0, 10]), np.zeros(3))
    return render(surfaces, [lamp], Camera.from_fov(32, 32, 0.09), pose, np.zeros((1, 1, 3), np.uint8)).image


def test_a_hinged_box_gets_the_conventional_layout(tmp_path):
    item = read_object(write(tmp_path))
    expected = [[(0.2, 0.4, 0.1), (0, 0, 0), (0, 0, 0)], [(0.2, 0.4, 0.02), (0.1, 0, 0.01), (-0.1, 0, 0.05)]]
    np.testing.assert_allclose(item.closed.articulation.layout, expected, atol=1e-4)
    upright = [x for x in item.specimen([np.pi / 2]).surfaces(np.eye(4)) if x.label == 2]
    np.testing.assert_allclose(bounding_box(upright), [(0.02, 0.4, 0.2), (-0.11, 0, 0.15)], atol=1e-4)


@pytest.mark.parametrize(
    ("limits", "closed", "axis", "expected"),
    [
        ((-2, 0), {}, 1, (0, 2)),
        ((-0.5, 1), {}, -1, (-0.5, 1)),
        ((0.5, 2), {}, -1, (0, 1.5)),
        ((-0.5, 1), {"hinge": 1}, 1, (0, 1.5)),
    ],
)
def test_zero_is_closed_and_opening_is_positive(tmp_path, limits, closed, axis, expected):
    hinge = '<axis xyz="0 -3 0"/><limit lower="{}" upper="{}"/>'.format(*limits)
    item = read_object(write(tmp_path, hinge=hinge), Framing(closed=closed))
    np.testing.assert_allclose(item.closed.articulation.axes, [(0, axis, 0)])
    np.testing.assert_allclose(item.limits, [expected])


def test_a_drawer_is_turned_scaled_and_boxed_without_its_handle(tmp_path):
    knob = link("knob", '<sphere radius="0.02"/>') + joint(
        "glue", "fixed", "lid", "knob", '<origin xyz="0.1 -0.37 0"/>'
    )
    path = write(tmp_path, kind="prismatic", more=knob)
    item = read_object(path, Framing(front=(0, -1, 0), scale=0.5, handles=True, inset=True))
    layout = item.closed.articulation.layout
    np.testing.assert_allclose(layout[:, 0], [(0.2, 0.1, 0.02)] * 2, atol=1e-3)
    np.testing.assert_allclose(layout[1, 1:], [(-0.1, 0, 0), (0.1, 0, 0)], atol=1e-3)
    np.testing.assert_allclose([*item.closed.articulation.axes[0], *item.limits[0]], [1, 0, 0, 0, 1], atol=1e-9)


def test_origins_turn_about_fixed_axes_and_materials_are_found_by_name(tmp_path):
    extra = '<origin xyz="1 2 3" rpy="1.5707963 0 1.5707963"/><material name="red"/>'
    paint = '<material name="red"><color rgba="1 0 0.2 1"/></material>'
    (surface,) = read_urdf(write(tmp_path, link("body", BOX, extra), more=paint)).base
    np.testing.assert_allclose(bounding_box([surface]), [(0.1, 0.2, 0.4), (1, 2, 3)], atol=1e-4)
    assert surface.material.texture.tolist() == [[[255, 0, 51]]]


@pytest.mark.parametrize("suffix", ["STL", "obj", "ply", "glb", "dae"])
def test_scaled_meshes_are_found_in_their_package(tmp_path, suffix):
    (package := tmp_path / "checkout" / "urdf").mkdir(parents=True)
    (package.parent / "package.xml").write_text("<package><name>things</name></package>")
    trimesh.creation.box((100, 200, 300)).export(package.parent / f"my cube.{suffix}")
    mesh = f'<mesh filename="package://things/my%20cube.{suffix}" scale="0.001 -0.002 0.001"/>'
    (surface,) = read_urdf(
        write(package, link("body", mesh, '<material name=""><color rgba="0 1 0 1"/></material>'))
    ).base
    np.testing.assert_allclose(bounding_box([surface])[0], (0.1, 0.4, 0.3), atol=1e-3)
    assert suffix == "dae" or surface.material.texture.tolist() == [[[0, 255, 0]]]


def test_a_sourced_workspace_holds_packages_and_collada_has_a_unit(tmp_path, monkeypatch):
    (share := tmp_path / "install/share/things").mkdir(parents=True)
    text = trimesh.creation.box((100, 200, 300)).export(file_type="dae").decode()
    (share / "cube.dae").write_text(text.replace("<up_axis>", '<unit name="millimeter" meter="0.001"/><up_axis>'))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    urdf = read_urdf(write(tmp_path, link("body", '<mesh filename="package://things/cube.dae"/>')))
    np.testing.assert_allclose(bounding_box(urdf.base)[0], (0.1, 0.2, 0.3), atol=1e-3)


def test_a_texture_repeats_upright_and_the_near_side_of_a_wall_wins(tmp_path):
    (tmp_path / "meshes").mkdir()
    PIL.Image.fromarray(np.uint8([[(200, 0, 0)] * 4] * 4 + [[(0, 200, 0)] * 4] * 4)).save(tmp_path / "stripes.png")
    (tmp_path / "meshes/wall.mtl").write_text("newmtl back\nKd 0 0 1\nnewmtl front\nmap_Kd ../stripes.png\n")
    corners = "v .5 -.5 0\nv .5 .5 0\nv -.5 .5 0\nv -.5 -.5 0\nvt 0 0\nvt 1 0\nvt 1 2\nvt 0 2\n"
    faces = "usemtl back\nf 4/4 3/3 2/2 1/1\nusemtl front\nf 1/1 2/2 3/3 4/4\n"
    (tmp_path / "meshes/wall.obj").write_text(f"mtllib wall.mtl\n{corners}{faces}")
    image = seen_from_above(read_urdf(write(tmp_path, link("body", '<mesh filename="meshes/wall.obj"/>'))).base)
    assert image[[3, 11, 20, 28], 10].argmax(1).tolist() == [0, 1, 0, 1]
    assert (image.argmax(2) != 2).all()


def test_a_very_fine_mesh_is_coarsened_within_a_hundredth_of_its_size(tmp_path):
    fine = trimesh.util.concatenate([trimesh.creation.icosphere(6, 0.01), trimesh.creation.box((1, 1, 1))])
    fine.export(tmp_path / "fine.stl")
    (surface,) = read_urdf(write(tmp_path, link("body", '<mesh filename="fine.stl"/>'))).base
    assert len(surface.mesh.faces) < len(fine.faces) / 10
    np.testing.assert_allclose(bounding_box([surface])[0], 1, atol=0.01)


def test_joints_that_are_not_chosen_are_held(tmp_path):
    path = write(tmp_path, more=link("latch") + joint("catch", "revolute", "lid", "latch"))
    with pytest.raises(RecapError, match="'catch' rides on the moving 'hinge'"):
        read_urdf(path)
    urdf = read_urdf(path, ["hinge"])
    assert (urdf.held, len(urdf.parts[0].surfaces)) == (["catch"], 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</robot>", "", "no element found"),
        ("0.14 0.04 0.012", "0,14 0,04 0,012", "needs 3 number"),
        ("0.14 0.04 0.012", "0.14 nan 0.012", "needs 3 number"),
        ("0.14 0.04 0.012", "${length} 0.04 0.012", "xacro"),
        ('radius="0.02"', "", "positive radius"),
        ('<box size="0.14 0.04 0.012"/>', '<mesh filename="package://gone/a.stl"/>', "ROS_PACKAGE_PATH"),
        ('<box size="0.14 0.04 0.012"/>', '<mesh filename="broken.urdf"/>', "is not one of .stl"),
        ('<child link="arm"/>', '<child link="leg"/>', "'leg', which is not there"),
        ('<parent link="base"/>', '<parent link="arm"/>', "not one tree"),
        ("revolute", "continuous", "nothing moves"),
        ("revolute", "hinge", "unknown type"),
        ('upper="1.6"', 'upper="0"', "nothing moves"),
        ('upper="1.6"', 'upper="90"', "radians"),
        ("<limit", "<limits", "has no <limit>"),
        ('xyz="0 -1 0"', 'xyz="0 0 0"', "axis that is not zero"),
        ("visual>", "collision>", "has no <visual>"),
    ],
)
def test_a_broken_urdf_is_refused_with_its_cause(tmp_path, old, new, message):
    (path := tmp_path / "broken.urdf").write_text(STAPLER.read_text().replace(old, new))
    with pytest.raises(RecapError, match=message):
        read_object(path)
