"""A person at a table's page, who does nothing but look, click and type."""

import contextlib
import itertools

DUE = ".table:not([inert]) .controls.due"
RESULT = ".result .next"


class Visitor:
    def __init__(self, page, has_touch=False):
        self.page, self._has_touch = page, has_touch

    @property
    def hand(self):
        return self.page.locator(".hand .card").evaluate_all("x => x.map(c => c.dataset.card)")

    def look(self):
        """Let enough time pass that the next tap or key is not half of a double one."""
        self.page.clock.run_for(700)

    def press(self, label):
        self.look()
        self.page.get_by_role("button", name=label, exact=True).click()

    def pick(self, *names):
        self.look()
        for name in names:
            place = self.page.locator(f'.hand .place:has([data-card="{name}"])')
            (place.tap if self._has_touch else place.click)(position={"x": 8, "y": 30})

    def is_due(self):
        """Wait for a decision, or else for the round's result."""
        self.page.wait_for_selector(f"{DUE}, {RESULT}", state="attached")
        self.look()
        return not self.page.locator(RESULT).count()

    def follow_hint(self):
        with self._until_the_next_turn():
            self.page.keyboard.press("h")
            self.page.wait_for_selector(".prompt .hint", state="attached")
            if self.page.locator(".calls .hinted", has_text="Tichu!").count():  # it ends no turn
                self.page.keyboard.press("Enter")
                self.page.wait_for_selector(".calls .hinted", state="detached")
                if self.page.locator(DUE).count():
                    self.follow_hint()
                return
            self.page.keyboard.press("Enter")

    def play_round(self):
        """By the hints. Returns the number of decisions."""
        for count in itertools.count():
            if not self.is_due():
                return count
            self.follow_hint()

    def play_plainly(self):
        """Without hints: pass, or else take the first cards that are lit."""
        page = self.page
        useful = page.locator(".hand .place:not(.useless) .card")
        names = useful.evaluate_all("x => x.map(c => c.dataset.card)")
        with self._until_the_next_turn():
            if (buttons := page.locator("button.decline, button.move")).count():
                buttons.first.click()
            else:
                self.pick(*names[: page.locator(".slot").count() or 1])
                page.click(".confirm")

    @contextlib.contextmanager
    def _until_the_next_turn(self):
        self.look()
        turn = self.page.get_attribute(".controls", "data-turn")
        yield
        self.page.wait_for_selector(f'.controls:not([data-turn="{turn}"])', state="attached")
