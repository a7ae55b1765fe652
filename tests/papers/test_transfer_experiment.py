"""`tichujax thesis transfer` trains each learner for the same CPU time, and tabulates the seeds."""

import numpy as np
import pytest

from tests.commands import refusal
from tichujax.cli import main
from tichujax.papers.transfer import TransferExperiment, _table


def test_the_table_pairs_each_seed_with_that_of_ppo():
    ppo = np.array([[[-9.0, 0], [10, 100]], [[-11, 0], [30, 300]]])
    lines = _table({"tichu": {"PPO": ppo, "DQN": ppo - [4, 0]}}, 40).splitlines()
    cells = [[cell.strip() for cell in line.split("|")[2:-1]] for line in lines[2:4]]
    assert cells[0] == ["PPO", "-10.0 ± 12.7", "+20.0 ± 127.1", "", "200"]
    assert cells[1][3] == "-4.0 ± 0.0"


def test_a_far_games_control_has_the_network_that_was_copied_into():
    _, _, (_, copied), (_, control) = TransferExperiment()._configs("doudizhu_simple")
    assert (copied.network, control.network, control.init) == ("doudizhu", "doudizhu", None)
    assert control.hidden == copied.initial_agent().network.hidden
    assert control.critic_hidden == copied.critic_hidden


def test_a_game_that_does_not_exist_is_refused_before_any_training(tmp_path, capsys):
    flags = "--out", tmp_path / "out", "--games", "tichu", "skat"
    assert "skat" in refusal(capsys, "thesis", "transfer", *flags)


@pytest.mark.slow
def test_the_command_saves_its_table_and_its_plot(tmp_path, capsys):
    flags = "--games leduc --transfer-to leduc --seconds 0.01 --seeds 2 --deals 2 --num-envs 16"
    main(["thesis", "transfer", "--out", str(tmp_path), *flags.split()])
    assert "PPO from Tichu" in (tmp_path / "tables.md").read_text("utf-8")
    assert (tmp_path / "transfer.png").stat().st_size > 0
