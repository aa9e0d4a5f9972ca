import numpy as np
import pytest

from recap_ros.errors import RecapError
from recap_ros.inference import model_file
from recap_ros.inference.model_file import SHIPPED, available, read_metadata, read_model, write_model

SHIPPED_OBJECTS = ["cabinet", "drawer", "eyeglasses", "laptop", "scissors", "suitcase"]


def written(folder, name="thing"):
    path = folder / f"{name}.safetensors"
    write_model(path, "object", {"head.weight": np.arange(6.0).reshape(2, 3).T}, data="none", terms="none", parts=2)
    return path


def test_a_model_reads_back_by_path(tmp_path):
    model = read_model(written(tmp_path), "object")
    assert model.group("head")["weight"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (model.metadata["format"], model.metadata["parts"]) == (1, 2)
    assert [path.name for path in tmp_path.iterdir()] == ["thing.safetensors"]


def test_the_search_path_comes_before_the_shipped_models(tmp_path, monkeypatch):
    monkeypatch.setenv("RECAP_MODEL_PATH", str(tmp_path))
    path = written(tmp_path, "laptop")
    written(tmp_path)
    assert read_model("laptop", "object").path == path
    assert available("object") == [*SHIPPED_OBJECTS, "thing"]


def test_other_weights_on_the_search_path_are_passed_over(tmp_path, monkeypatch):
    from safetensors.numpy import save_file

    monkeypatch.setenv("RECAP_MODEL_PATH", str(tmp_path))
    save_file({"weight": np.zeros(2)}, tmp_path / "model.safetensors")
    assert available("object") == SHIPPED_OBJECTS
    with pytest.raises(RecapError, match="not a recap_ros model"):
        read_model("model", "object")


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + b"!", lambda data: b""])
def test_a_damaged_file_is_named(tmp_path, damage):
    path = written(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(RecapError, match=r"thing\.safetensors is damaged"):
        read_model(path, "object")


@pytest.mark.parametrize(
    ("setting", "value", "message"), [("FORMAT_VERSION", 99, "upgrade"), ("_ENCODER", {}, "another encoder")]
)
def test_a_model_that_this_version_cannot_run_is_refused(tmp_path, monkeypatch, setting, value, message):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, setting, value)
        path = written(tmp_path)
    with pytest.raises(RecapError, match=message):
        read_model(path, "object")


def test_a_missing_model_lists_those_there_are():
    with pytest.raises(RecapError, match=f"no object model 'toaster'; available: {', '.join(SHIPPED_OBJECTS)}"):
        read_model("toaster", "object")


def test_the_shipped_models_open_and_fit_their_budget():
    paths = list(SHIPPED.glob("*.safetensors"))
    assert all(read_model(path, read_metadata(path)["kind"]).tensors for path in paths)
    assert 0 < sum(path.stat().st_size for path in paths) < 30e6
