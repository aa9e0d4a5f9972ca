import numpy as np

from recap_offline.synthetic.skeletons import skeletons
from recap_offline.training.loop import Schedule
from recap_offline.training.pose_prior import train_prior
from recap_ros.inference.model_file import write_model
from recap_ros.people.prior import KIND, PosePrior


def test_a_short_training_gives_a_prior_that_knows_distance(tmp_path):
    path = tmp_path / "prior.safetensors"
    write_model(path, KIND, train_prior(4000, Schedule(150, 128, 3e-3), tmp_path / "state"), data="", terms="")
    prior, drawn = PosePrior(str(path)), skeletons(np.random.default_rng(1), 200)
    guessed = np.array([prior(rays, seen).ranges for rays, seen in zip(drawn.rays, drawn.seen, strict=True)])
    errors = np.abs(guessed - np.log(np.linalg.norm(drawn.points, axis=2)))
    assert np.median(errors[drawn.seen]) < 0.12
