"""OpenSpiel as the referee of Kuhn poker and Leduc hold'em."""

import numpy as np
import pytest

from tichujax.solve.building import for_each

pyspiel = pytest.importorskip("pyspiel")
CHECKED = 1, 2, 3, 5, 10, 20, 50, 100  # iterations


def game_of(env):
    return pyspiel.load_game(env.spec.peer, {"players": env.num_players})


def _look(env, state, action):
    return env.legal_action_mask(state), env.step(state, action)


def _deal(env, number):
    return env.nth_deal(number)


def compare(env, hands, seed=0):
    """Random hands must agree in who moves, the legal moves and the result. Gives the results."""
    rng, game = np.random.default_rng(seed), game_of(env)
    numbers = rng.integers(env.num_deals, size=hands, dtype=np.int32)
    cards = ((env.deals[numbers] - [11, 0]) @ [env.suits, 1]).tolist()
    ours, theirs = for_each(_deal, env, numbers), [game.new_initial_state() for _ in numbers]
    returns = np.zeros((hands, env.num_players))
    for _ in range(env.max_steps):
        actions, masks = np.zeros(hands, np.int32), np.zeros((hands, env.num_actions), bool)
        for hand, state in enumerate(theirs):
            while state.is_chance_node():
                state.apply_action(cards[hand].pop(0))
            assert ours.terminated[hand] == state.is_terminal()
            if not state.is_terminal():
                assert ours.current_player[hand] == state.current_player()
                masks[hand] = state.legal_actions_mask()
                # The last action bets, and favouring it reaches the longest hands.
                actions[hand] = rng.choice([*state.legal_actions(), state.legal_actions()[-1]])
                state.apply_action(actions[hand])
        playing = ~ours.terminated
        legal, ours = for_each(_look, env, ours, actions)
        assert (legal == masks)[playing].all()
        returns += ours.rewards
    assert ours.terminated.all()
    np.testing.assert_allclose(returns, [state.returns() for state in theirs], atol=1e-6)
    return returns


def exploitabilities(env, method, iterations):
    """After each of these iterations. The two weighted variants exist only in Python."""
    from open_spiel.python import policy
    from open_spiel.python.algorithms import discounted_cfr

    game, found = game_of(env), []
    solver = {
        "cfr": pyspiel.CFRSolver,
        "cfr+": pyspiel.CFRPlusSolver,
        "linear": discounted_cfr.LCFRSolver,
        "discounted": discounted_cfr.DCFRSolver,
    }[method](game)
    for number in range(1, max(iterations) + 1):
        solver.evaluate_and_update_policy()
        if number in iterations:
            answer = solver.average_policy()
            if isinstance(answer, policy.Policy):
                answer = policy.python_policy_to_pyspiel_policy(answer)
            found.append(pyspiel.nash_conv(game, answer) / env.num_players)
    return found


if __name__ == "__main__":
    from tichujax.solve import Solver

    for name in ("kuhn", "leduc"):
        for method in ("cfr", "cfr+", "linear", "discounted"):
            solver = Solver(name, method)
            theirs = exploitabilities(solver.env, method, CHECKED)
            ours = [solver.run(n - solver.iterations).exploitability() for n in CHECKED]
            gap = np.abs([report.exploitability for report in ours] - np.array(theirs)).max()
            last = " and ".join(f"{x:.12f}" for x in theirs[-2:])
            print(f"{name} by {method}: at most {gap:.1e} apart, and at last {last}")
