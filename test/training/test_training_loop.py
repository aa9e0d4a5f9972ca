"""Run as a script, this file is one process of a training under torchrun."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from recap_offline.training.loop import Schedule, fit
from recap_offline.training.team import Team
from recap_ros.errors import RecapError

SCHEDULE = Schedule(steps=30, batch=4, rate=0.05)


def error_of(model, rng):
    inputs = torch.tensor(rng.normal(size=(4, 3)))
    return (model(inputs) - inputs.sum(1, keepdim=True)).square().mean()


def fresh(seed=0):
    torch.manual_seed(seed)
    return torch.nn.Linear(3, 1, dtype=torch.float64)


def trained(checkpoint, schedule=SCHEDULE, on_step=lambda step: None):
    model = fresh()

    def losses(rng, done):
        on_step(round(done * schedule.steps))
        return {"error": error_of(model, rng) * torch.rand(())}

    fit(model, losses, schedule, checkpoint)
    return model.weight


def test_ctrl_c_loses_no_step_and_the_log_has_each_once(tmp_path, request):
    # A shell starts its background jobs with this signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    steps = []

    def interrupt(step):
        steps.append(step)
        if step == 13:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "resumed", on_step=interrupt)
    assert torch.equal(trained(tmp_path / "resumed", on_step=interrupt), trained(tmp_path / "straight"))
    assert steps == list(range(30))
    events = EventAccumulator(str(tmp_path / "tensorboard/resumed")).Reload()
    assert [event.step for event in events.Scalars("loss/error")] == [0, 10, 13, 20, 29]
    assert events.Scalars("optimiser/rate")[1].value == pytest.approx(0.05 * 0.75)


def test_the_seed_decides_the_weights(tmp_path):
    assert not torch.equal(trained(tmp_path / "a"), trained(tmp_path / "b", Schedule(30, 4, 0.05, seed=1)))


def test_a_foreign_or_damaged_checkpoint_is_named(tmp_path):
    save_file({"model/other": torch.zeros(1)}, tmp_path / "foreign")
    (tmp_path / "damaged").write_text("half")
    for name, message in (("foreign", "another network"), ("damaged", "is damaged")):
        with pytest.raises(RecapError, match=message):
            trained(tmp_path / name)


def test_a_training_that_diverges_saves_nothing(tmp_path):
    model = fresh()
    with pytest.raises(RecapError, match="diverged"):
        fit(model, lambda rng, done: {"error": error_of(model, rng) / 0}, SCHEDULE, tmp_path / "checkpoint")
    assert not (tmp_path / "checkpoint").exists()


def test_two_processes_train_as_one_does_on_both_their_batches(tmp_path):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    command += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", __file__, str(tmp_path)]
    subprocess.run(command, check=True, timeout=600, env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"})
    model = fresh()

    def both(_rng, done):
        generators = (np.random.default_rng([0, round(done * SCHEDULE.steps), rank]) for rank in (0, 1))
        return {"error": sum(error_of(model, rng) for rng in generators if rng.integers(2**62) >= 0) / 2}

    fit(model, both, SCHEDULE, tmp_path / "alone")
    for rank in (0, 1):
        torch.testing.assert_close(load_file(tmp_path / f"result_{rank}")["weight"], model.weight.detach())
    assert (tmp_path / "turns").read_text() == "01"
    assert [path.name for path in tmp_path.glob("checkpoint_*")] == ["checkpoint_0"]


def train_in_a_team(folder):
    """Each process starts from other weights and has a disk of its own. One of them is interrupted half way."""
    team = Team.join()
    with team.in_turn(), (folder / "turns").open("a") as file:
        file.write(str(team.rank))
    model = fresh(seed=team.rank)

    def losses(rng, done):
        if team.rank == 1 and done == 0.5:
            signal.raise_signal(signal.SIGTERM)
        return {"error": error_of(model, rng)}

    signal.signal(signal.SIGTERM, lambda *_: None)
    with pytest.raises(SystemExit):
        fit(model, losses, SCHEDULE, folder / f"checkpoint_{team.rank}")
    model = fresh(seed=7)
    fit(model, losses, SCHEDULE, folder / f"checkpoint_{team.rank}")
    save_file(model.state_dict(), folder / f"result_{team.rank}")


if __name__ == "__main__":
    train_in_a_team(Path(sys.argv[1]))
