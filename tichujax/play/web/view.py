"""Make what a page is sent: the table, the choices and the hints, from its seat's knowledge."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from tichujax.agents import Agent
from tichujax.core import State
from tichujax.core.dialogue import Amount, Dialogue, Move
from tichujax.pictures.scene import FACE_DOWN, LAST_TRICK, Card, Scene
from tichujax.play.console import observed
from tichujax.play.opinion import check_resample
from tichujax.play.steps import Step, legal_actions, may_declare, steps_in
from tichujax.play.story import Trick
from tichujax.play.web.session import Session
from tichujax.support.errors import TichujaxError


def view_of(session: Session, seat: int) -> dict[str, Any]:
    """Return the game as this seat may see it now."""
    played, dialogue, held = session.round, session.dialogue, session.window
    tricks = session.stories[seat].tricks(played.steps)
    if held:  # the trick is not taken yet
        deeds, last = tricks[-1].deeds, tricks[-1].last_move or 0
        deeds[last] = deeds[last]._replace(outcome=())
    hands = None
    if played.over:
        viewer = seat if session.keeps_secrets else None
        table = last_table(played.steps[-1], dialogue, tricks, viewer)
        hands = final_hands(played.steps, dialogue, viewer)
    else:
        table = seen_at(session.shown, seat, dialogue, tricks, bool(held))
    decision, env = session.decision_of(seat), session.env
    declaration = {"action": env.declaration, "label": dialogue.declaration}
    return table | {
        "turn": session.turn,
        "you": seat,
        "window": session.is_last_chance,
        "bombs": [{"action": a, "label": name} for a, name in session.bombs_of(seat).items()],
        "declaration": declaration if may_declare(env, session.game.state, seat) else None,
        "choices": None if decision is None else choices_at(decision, dialogue),
        "hands": hands,
        "summary": dialogue.summary(played.steps) if played.over else [],
    }


def seen_at(
    state: State, seat: int, dialogue: Dialogue, tricks: Sequence[Trick], held: bool = False
) -> dict[str, Any]:
    """Return the table in mid-round. While it is `held`, it is shown as nobody's turn."""
    scene = state.scene(seat, dialogue.names)
    if held:
        seats = tuple(x._replace(to_act=False) for x in scene.seats)
        scene = scene._replace(seats=seats, status="")
    knowledge = [] if state.has_picture else observed(dialogue.env, state, seat)
    return table_of(scene, tricks, not held and dialogue.is_lead(state)) | {"knowledge": knowledge}


def last_table(
    step: Step, dialogue: Dialogue, tricks: Sequence[Trick], viewer: int | None
) -> dict[str, Any]:
    """Return the table after a round's last step, as `viewer` knows it. None sees all hands."""
    return table_of(_last_scene(step, dialogue, viewer), tricks, taken=False)


def table_of(scene: Scene, tricks: Sequence[Trick], taken: bool) -> dict[str, Any]:
    """Return a scene as JSON. Cards that a trick shows at a seat are left out of the middle."""
    cards = ({card for deed in trick.deeds for card in deed.cards} for trick in reversed(tricks))
    laid = next(filter(None, cards), set())
    shown = [pile for pile in scene.middle if pile.cards and laid.issuperset(pile.cards)]
    names = [seat.name for seat in scene.seats]
    return {
        "seats": [seat._asdict() for seat in scene.seats],
        "plays_for": scene.plays_for,
        "middle": [pile._asdict() for pile in scene.middle if pile not in shown],
        "caption": ", ".join(pile.label for pile in shown if pile.label not in names),
        "badges": [badge for badge in scene.badges if badge != LAST_TRICK],
        "status": scene.status,
        "notes": scene.notes,
        "knowledge": [],
        "tricks": [{"number": n, "deeds": [d._asdict() for d in deeds]} for n, deeds in tricks],
        "taken": taken and bool(tricks) and any(deed.cards for deed in tricks[-1].deeds),
    }


def choices_at(state: State, dialogue: Dialogue) -> dict[str, Any]:
    """Return the current player's choices. Each button carries the line that makes its move."""
    notation, legal = dialogue.env.notation, legal_actions(dialogue.env, state)
    choices = dialogue.choices(state, legal)
    moves = {action: {"action": action, "line": f"#{n}"} for n, action in enumerate(legal, 1)}
    kinds = {notation.decline: "decline"} | dict.fromkeys(notation.calls, "call")
    return choices._asdict() | {
        "buttons": [
            {"label": label, "kind": kinds.get(action, "move"), **moves[action]}
            for action, label in choices.buttons.items()
            if action != dialogue.env.declaration  # which has a button of its own
        ],
        "amount": choices.amount and _amount(choices.amount),
    }


def _amount(amount: Amount) -> dict[str, Any]:
    marks = [{"action": a, "label": name, "size": size} for a, (name, size) in amount.marks.items()]
    return amount._asdict() | {"marks": marks}


def _last_scene(step: Step, dialogue: Dialogue, viewer: int | None) -> Scene:
    """Return a round's final scene. In mid-match the engine has already dealt again, so the scene
    is made from the state before the last move.
    """
    before, move, after = step
    if after.terminated:
        return after.scene(viewer, dialogue.names)
    scene, mover = before.scene(viewer, dialogue.names), int(before.current_player)
    seats = [seat._replace(labels=(), to_act=False) for seat in scene.seats]
    left = list(seats[mover].cards)
    for card in dialogue.cards_in(before, move):
        left.remove(card if card in left else FACE_DOWN)
    seats[mover] = seats[mover]._replace(cards=tuple(left))
    return scene._replace(seats=tuple(seats), status="The round is over", badges=())


def final_hands(
    steps: Sequence[Step], dialogue: Dialogue, viewer: int | None
) -> list[tuple[Card, ...]]:
    """Return the hands to show with the result: those that `viewer` knows, or all for None.

    A full hand is the one that its seat held after any exchange, and before it played.
    """
    if viewer is not None:
        known = _last_scene(steps[-1], dialogue, viewer).seats
        return [tuple(card for card in seat.cards if card != FACE_DOWN) for seat in known]
    hands: list[tuple[Card, ...]] = [()] * len(dialogue.seat_names)
    for step in steps:
        seats = step.before.scene(None, dialogue.names).seats
        hands = [max(seat.cards, old, key=len) for seat, old in zip(seats, hands, strict=True)]
        if dialogue.is_lead(step.before):
            break
    return hands


def readings(session: Session, seat: int, cards: Sequence[str]) -> list[dict[str, Any]]:
    """Return each play that the picked cards may be, with its name and why it is illegal, if so."""
    state, dialogue = session.own_turn(seat), session.dialogue
    held = Counter(card.name for card in dialogue.hand(state))
    if not cards or Counter(cards) - held:
        raise TichujaxError("pick cards of your own")

    def judged(line: str) -> dict[str, Any]:
        try:
            return {"flaw": "", "action": steps_in(line, dialogue, state)[0].move.action}
        except TichujaxError as refusal:
            return {"flaw": str(refusal)}

    found = dialogue.readings(state, cards).items()
    return [{"line": x, "label": "" if x == name else name, **judged(x)} for x, name in found]


def hint(session: Session, seat: int, adviser: Agent) -> dict[str, Any]:
    """Return a hint's words, its action, and the cards to pick, one for each slot if it has any."""
    if not session.alone:
        raise TichujaxError("there are no hints among people")
    check_resample(session.env, "a hint")
    state, dialogue, game = session.own_turn(seat), session.dialogue, session.game
    choices, made = dialogue.choices(state, legal_actions(game.env, state)), len(game.steps)
    words: list[str] = []
    cards = []
    try:
        for slot in choices.slots or [None]:
            opinion = game.opinion_of(adviser)
            if words and opinion.action in choices.buttons:
                break
            to = f"for {slot}, " if slot and opinion.action not in choices.buttons else ""
            words.append(to + opinion.spelled(partial(dialogue.label, game.state)))
            game.steps.append(step := game.step(game.state, Move(opinion.action)))
            cards += [card.name for card in dialogue.cards_in(step.before, step.move)]
            if opinion.action in choices.buttons:
                break
        action = game.steps[made].move.action
    finally:
        del game.steps[made:]
    return {"words": "; ".join(words), "cards": cards, "action": action}
