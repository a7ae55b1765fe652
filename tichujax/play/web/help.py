"""What a person is told of their own decision: what picked cards make, and a hint."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from tichujax.agents import Agent
from tichujax.agents.base import game_for
from tichujax.core.dialogue import Move
from tichujax.play.lines import steps_in
from tichujax.play.opinion import check_resample, opinion_of
from tichujax.play.steps import legal_actions
from tichujax.play.web.sitting import Sitting
from tichujax.support.errors import TichujaxError


def readings(sitting: Sitting, seat: int, cards: Sequence[str]) -> list[dict[str, Any]]:
    """Each play that the cards may be, with its name, and why it cannot be made, if so."""
    state, dialogue = _decision(sitting, seat), sitting.dialogue
    held = Counter(card.name for card in state.scene(seat, dialogue.names).seats[seat].cards)
    if not cards or Counter(cards) - held:
        raise TichujaxError("pick cards of your own")

    def judged(line: str) -> dict[str, Any]:
        try:
            return {"flaw": "", "action": steps_in(line, dialogue, state)[0].move.action}
        except TichujaxError as refusal:
            return {"flaw": str(refusal)}

    found = dialogue.readings(state, cards).items()
    return [{"line": x, "label": "" if x == name else name, **judged(x)} for x, name in found]


def hint(sitting: Sitting, seat: int, adviser: Agent) -> dict[str, Any]:
    """Its words, its action, and the cards to pick: one for each slot, if there are slots."""
    if not sitting.alone:
        raise TichujaxError("there are no hints among people")
    check_resample(sitting.env, "a hint")
    state, dialogue, game = _decision(sitting, seat), sitting.dialogue, sitting.game
    legal, env = legal_actions(game.env, state), game_for(adviser, game.env)
    choices, made = dialogue.choices(state, legal), len(game.steps)
    words: list[str] = []
    cards = []
    try:
        for _ in choices.slots or [None]:
            opinion = opinion_of(adviser, env, game.state_in(env))
            if words and opinion.action in choices.buttons:
                break
            words.append(opinion.spelled(partial(dialogue.label, game.state)))
            game.steps.append(step := game.step(game.state, Move(opinion.action)))
            cards += [card.name for card in dialogue.cards_in(step.before, step.move)]
            if opinion.action in choices.buttons:
                break
        action = game.steps[made].move.action
    finally:
        del game.steps[made:]
    return {"words": "; ".join(words), "cards": cards, "action": action}


def _decision(sitting: Sitting, seat: int) -> Any:
    if (state := sitting.decision_of(seat)) is None:
        raise TichujaxError("it is not your turn")
    return state
