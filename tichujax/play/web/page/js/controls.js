// The person's decision: its question, its buttons, and what the picked cards make.

import { card, withChips } from "./cards.js";
import { button, capital, fill, h } from "./dom.js";
import { Hand } from "./hand.js";

const MOST_IN_A_ROW = 3; // more moves than that go on a tray
const SECONDS_TO_BOMB = 3; // against agents, at least

export class Controls {
  element = h(".controls");
  hand = new Hand(() => this.#picked(), () => this.#confirm());
  #prompt = h("p.prompt", { "aria-live": "polite" }); #buttons = h(".buttons"); #tray = h(".tray"); #clock = h(".clock");
  #send; #game; #view; #timer;
  #readings = null; // what the server makes of the picked cards
  #isEager = false; // to play them as soon as that is known
  #hint = null; #refusal = ""; #amount = 0;
  #settled = null; // the turn in which a move has been sent

  constructor(game, send) {
    this.#game = game;
    this.#send = (request) => send({ ...request, turn: this.#view.turn });
    this.element.append(this.#tray, this.#clock, this.#prompt, this.#buttons);
  }

  /** `anew`: after a lost connection, in which a move or a question may have been lost. */
  show(view, anew) {
    const isNew = anew || view.turn !== this.#view?.turn, undone = this.#settled === "undo";
    this.#view = view;
    if (isNew) {
      if (this.#settled !== null) this.hand.picks = [];
      this.#settled = this.#hint = null;
      this.#amount = view.choices?.amount?.least;
    }
    this.hand.show(view.seats[view.you].cards, this.#choices);
    if (!isNew) return this.#draw();
    this.#picked();
    this.#startClock(undone);
  }

  hear(message) {
    if (message.type === "refusal") {
      this.#settled = null;
      this.#refusal = message.reason;
    } else if (message.turn !== this.#view.turn) {
      return;
    } else if (message.type === "hint") {
      this.#hint = message;
      this.#amount = this.#choices?.amount?.marks.find(({ action }) => action === message.action)?.size ?? this.#amount;
      return this.hand.pickNamed(message.cards);
    } else if (message.cards.join() === this.#names.join()) {
      this.#readings = message.found;
      if (this.#isEager) return this.#confirm();
    }
    this.#draw();
  }

  /** Whether the key meant anything. */
  key(key) {
    const hinted = this.#choices?.buttons.find((move) => this.#isHinted(move));
    const deed = {
      enter: () => (hinted ? this.#move(hinted.line) : this.#confirm()),
      escape: () => this.hand.pickNamed([]),
      p: () => this.#buttons.querySelector(".decline")?.click(),
      h: () => this.#askForHint(),
      u: () => this.undo(),
    }[key.toLowerCase()];
    deed?.();
    return Boolean(deed) || this.hand.key(key);
  }

  undo() {
    if (!this.#view.undo || this.#settled !== null) return;
    this.stopClock();
    this.#settled = "undo";
    this.#send({ do: "undo" });
  }

  get #choices() {
    return this.#settled === null ? this.#view.choices : null;
  }

  get #names() {
    return this.hand.picked.map((face) => face?.[0]);
  }

  get #isComplete() {
    return this.#choices?.cards.length > 0 && this.#names.length > 0 && this.#names.every(Boolean);
  }

  get #playable() {
    return (this.#readings ?? []).filter(({ flaw }) => !flaw);
  }

  #isHinted({ action }) {
    return action === this.#hint?.action;
  }

  #picked() {
    if (this.#view.alone) this.stopClock();
    if (this.#hint?.cards.join() !== this.#names.filter(Boolean).join()) this.#hint = null;
    this.#readings = null;
    this.#isEager = false;
    this.#refusal = "";
    if (this.#isComplete) this.#send({ do: "check", cards: this.#names });
    this.#draw();
  }

  #confirm() {
    this.#isEager = this.#isComplete && !this.#readings;
    if (this.#choices?.amount) this.#move(`${this.#choices.amount.words} ${this.#amount}`);
    else if (this.#playable.length) this.#move((this.#playable.find((move) => this.#isHinted(move)) ?? this.#playable[0]).line);
    else this.#draw();
  }

  #move(line) {
    if (!this.#choices) return;
    if (this.#view.alone) this.stopClock();
    this.#settled = this.#view.turn;
    this.#send({ do: "move", line });
    this.#draw();
  }

  #askForHint() {
    if (!this.#choices || !this.#view.alone) return;
    this.stopClock();
    this.#send({ do: "hint" });
  }

  /** Among people the server closes the window. Against agents the page declines, unless one stirs. */
  #startClock(undone) {
    const { window, pace, choices } = this.#view;
    const declines = !window && !undone && choices?.aside && !this.#names.length && !document.hidden;
    const seconds = window ? pace.window : Math.max(2 * pace.window, SECONDS_TO_BOMB);
    this.stopClock();
    if (window || declines) this.#clock.append(h("span", { "--seconds": `${seconds}s` }));
    if (declines) this.#timer = setTimeout(() => this.key("p"), 1000 * seconds);
  }

  stopClock() {
    clearTimeout(this.#timer);
    fill(this.#clock);
  }

  #draw() {
    const choices = this.#choices, of = (kind) => choices?.buttons.filter((x) => x.kind === kind) ?? [];
    const press = (move) => this.#button(move, move.kind, choices.aside && move.kind === "move" && "bomb");
    const moves = of("move").map(press), crowded = moves.length > MOST_IN_A_ROW;
    const canHint = this.#view.alone && this.#game.coached;
    this.element.classList.toggle("due", Boolean(choices));
    this.element.classList.toggle("aside", Boolean(choices?.aside));
    if (choices?.amount) this.element.classList.add("with-sizes"); // their room stays, so that the table keeps still
    this.element.dataset.turn = this.#view.turn;
    fill(this.#prompt, this.#words());
    fill(this.#tray, choices?.slots.length > 0 && this.#slots(), choices?.amount && this.#sizes(), crowded && h(".options", moves));
    fill(this.#buttons,
      h(".aids", this.#view.alone && button("Undo", () => this.undo(), "quiet", { disabled: !this.#view.undo }),
        canHint && button("Hint", () => this.#askForHint(), "quiet", { disabled: !choices })),
      h(".main", of("decline").map(press), !crowded && moves, choices && this.#confirming()),
      h(".calls", of("call").map(press)));
  }

  #button(move, ...kinds) {
    return button(capital(move.label), () => this.#move(move.line), [...kinds, this.#isHinted(move) && "hinted"]);
  }

  #words() {
    const choices = this.#choices, [reading] = this.#playable;
    const flaw = this.#refusal || (choices && !reading && this.#readings?.[0].flaw);
    const text = (words) => withChips(capital(words), this.#game.faces);
    if (flaw) return [this.#readings?.[0].label && h("b", `${this.#readings[0].label}: `), h("span.flaw", text(flaw))];
    if (!choices) return this.#view.window ? "A moment for bombs …" : this.#view.status;
    if (this.#hint) return h("span.hint", "Hint: ", this.#hint.words);
    return h("b", reading?.label ? this.#playable.map(({ label }) => label).join(", or ") : choices.question);
  }

  #confirming() {
    const { amount, cards, slots, aside } = this.#choices, playable = this.#playable;
    if (amount) return button(this.#bet, () => this.#confirm(), "primary confirm");
    if (playable.length > 1) return playable.map((move) => this.#button(move, "primary confirm"));
    if (!cards.length || (aside && !this.#names.length)) return null;
    const disabled = !this.#isComplete || Boolean(this.#readings && !playable.length);
    return button(slots.length ? "Give" : "Play", () => this.#confirm(), "primary confirm", { disabled });
  }

  get #bet() {
    return `${capital(this.#choices.amount.words)} ${this.#amount.toLocaleString("en")}`;
  }

  #slots() {
    const picked = this.hand.picked;
    return h(".slots", this.#choices.slots.map((name, n) => {
      const options = { type: "button", "data-key": `slot ${n}`, onclick: () => this.hand.drop(this.hand.picks[n]) };
      return h("button.slot", { class: n === picked.indexOf(undefined) && "next", ...options },
        picked[n] ? card(picked[n]) : h(".card.empty"), h("span", `to ${name}`));
    }));
  }

  #sizes() {
    const { least, most, marks } = this.#choices.amount, range = { min: least, max: most, value: this.#amount };
    const set = (size, source) => {
      this.#amount = Math.round(size) || 0;
      this.#hint = null;
      for (const field of fields) if (field !== source) field.value = size;
      fill(this.#buttons.querySelector(".confirm"), this.#bet);
    };
    const options = { oninput: ({ target }) => set(Number(target.value), target), onkeydown: ({ key }) => key === "Enter" && this.#confirm() };
    const fields = ["range", "number"].map((type) => h("input", { type, ...range, ...options, "aria-label": "Amount", "data-key": type }));
    const usual = marks.map((mark) => button(capital(mark.label), () => set(mark.size), this.#isHinted(mark) && "hinted"));
    return h(".sizes", h(".marks", usual), fields);
  }
}
