"""A person at a table's page, who does nothing but look, click and type."""

import itertools

DUE = ".table:not([inert]) .controls.due"
RESULT = ".result .next"


class Visitor:
    def __init__(self, page):
        self.page = page

    @property
    def hand(self):
        return self.page.locator(".hand .card").evaluate_all("x => x.map(c => c.dataset.card)")

    @property
    def prompt(self):
        return self.page.inner_text(".prompt")

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def pick(self, *names):
        for name in names:
            self.page.click(f'.hand .place:has([data-card="{name}"])', position={"x": 8, "y": 30})

    def is_due(self):
        """Wait for a decision, or else for the round's result."""
        self.page.wait_for_selector(f"{DUE}, {RESULT}", state="attached")
        return not self.page.locator(RESULT).count()

    def follow_hint(self):
        turn = self.page.get_attribute(".controls", "data-turn")
        self.page.keyboard.press("h")
        self.page.wait_for_selector(".prompt .hint", state="attached")
        if (hinted := self.page.locator(".hinted")).count():
            hinted.dispatch_event("click")
        if not self.page.locator(".hinted").count() or self.page.locator(".sizes").count():
            self.page.keyboard.press("Enter")
        self.page.wait_for_selector(f'.controls:not([data-turn="{turn}"])', state="attached")

    def play_round(self):
        """By the hints. Returns the number of decisions."""
        for count in itertools.count():
            if not self.is_due():
                return count
            self.follow_hint()
