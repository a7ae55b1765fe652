// The person's decision: its question, its buttons, and what the picked cards make.

import { card, withChips } from "./cards.js";
import { button, capital, fill, h, refill } from "./dom.js";
import { Hand, rankOf } from "./hand.js";

const MOST_IN_A_ROW = 3; // more moves than that go on a tray

export class Controls {
  element = h(".controls");
  hand = new Hand(() => this.#picked(), () => this.#confirm());
  #prompt = h("p.prompt", { "aria-live": "polite" }); #tray = h(".tray"); #clock = h(".clock");
  #aids = h(".aids"); #main = h(".main"); #calls = h(".calls");
  #send; #game; #view;
  #readings = null; // what the server makes of the picked cards
  #isEager = false; // to play them as soon as that is known
  #hint = null; #refusal = "";
  #amount = null; // of a bet, once the person or a hint has chosen one
  #isSent = false; // whether a move has been sent in this turn
  #listsBombs = false; // for a person who holds several

  constructor(game, send) {
    this.#game = game;
    this.#send = (request) => send({ ...request, turn: this.#view.turn });
    this.element.append(this.#tray, this.#clock, this.#prompt, h(".buttons", this.#aids, this.#main, this.#calls));
  }

  /** `anew`: after a lost connection, in which a move or a question may have been lost. */
  show(view, anew) {
    const isNew = anew || view.turn !== this.#view?.turn;
    if (isNew) {
      if (this.#view?.hands) this.hand.picks = [];
      if (this.#isSent || !view.choices?.amount) this.#amount = null;
      this.#isSent = false;
      this.#hint = null;
    }
    this.#view = view;
    this.#listsBombs &&= view.bombs.length > 1;
    this.hand.show(view.seats[view.plays_for ?? view.you].cards, view.choices);
    refill(this.#clock, view.window && view.turn, () => view.window && h("span", { "--seconds": `${view.pace.window}s` }));
    if (isNew) this.#picked();
    else this.#draw();
  }

  hear(message) {
    if (message.type === "refusal") {
      this.#isSent = false;
      this.#refusal = message.reason;
    } else if (message.turn !== this.#view.turn) {
      return;
    } else if (message.type === "hint") {
      this.#hint = message;
      this.#amount = this.#choices?.amount?.marks.find(({ action }) => action === message.action)?.size ?? null;
      return this.hand.pickNamed(message.cards);
    } else if (message.cards.join() === this.#names.join()) {
      this.#readings = message.found;
      if (this.#isEager) return this.#confirm();
    }
    this.#draw();
  }

  /** Whether the key is used up. A digit goes on to the field for the amount. */
  key(key) {
    if (this.#choices?.amount && /^\d$/.test(key)) {
      const field = this.#tray.querySelector("[type=number]");
      field.value = "";
      field.focus();
      return false;
    }
    const hinted = this.#amount === null && this.#choices?.buttons.find((move) => this.#isHinted(move));
    const deed = {
      enter: () => (hinted ? this.#move(hinted.line) : this.#isDeclarationHinted ? this.#declare() : this.#confirm()),
      escape: () => this.hand.pickNamed([]),
      p: () => this.#main.querySelector(".decline")?.click(),
      b: this.#bombs.length ? () => this.#bomb() : null,
      h: () => this.#askForHint(),
      u: () => this.undo(),
    }[key.toLowerCase()];
    deed?.();
    return Boolean(deed) || this.#focusOption(key) || this.hand.key(key);
  }

  /** Where no card is due, keys go to the tray's buttons, such as a wish or a bid. Enter then presses one. */
  #focusOption(key) {
    const options = this.#choices?.cards.length ? [] : [...this.#tray.querySelectorAll(".options button")];
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const fits = ({ textContent: label }) => label.split(" ").some((word) => word === rankOf(key) || word[0] === key.toUpperCase());
    const found = step ? options : options.filter(fits), at = found.indexOf(document.activeElement);
    found.at(at < 0 ? Math.min(step ?? 0, 0) : (at + (step ?? 1)) % found.length)?.focus();
    return found.length > 0;
  }

  undo() {
    if (this.#view.undo) this.#command({ do: "undo" });
  }

  get #choices() {
    return this.#isSent ? null : this.#view.choices;
  }

  get #bombs() {
    return this.#isSent ? [] : this.#view.bombs;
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

  get #isDeclarationHinted() {
    return Boolean(this.#view.declaration) && this.#isHinted(this.#view.declaration);
  }

  #picked() {
    if (this.#hint?.cards.join() !== this.#names.filter(Boolean).join()) this.#hint = null;
    this.#readings = null;
    this.#isEager = false;
    this.#refusal = "";
    if (this.#isComplete) this.#send({ do: "check", cards: this.#names });
    this.#draw();
  }

  #confirm() {
    this.#isEager = this.#isComplete && !this.#readings;
    if (this.#choices?.amount && this.#amount !== null) this.#move(`${this.#choices.amount.words} ${this.#amount}`);
    else if (this.#playable.length) this.#move((this.#playable.find((move) => this.#isHinted(move)) ?? this.#playable[0]).line);
    else this.#draw();
  }

  #move(line) {
    if (this.#choices) this.#command({ do: "move", line });
  }

  /** Plays the only bomb, or else lists them. */
  #bomb() {
    if (this.#bombs.length === 1) return this.#command({ do: "bomb", action: this.#bombs[0].action });
    this.#listsBombs = !this.#listsBombs;
    this.#draw();
  }

  /** It ends no turn, so the picked cards and the other buttons stay. */
  #declare() {
    this.#hint = null;
    this.#send({ do: "declare" });
  }

  #command(request) {
    if (this.#isSent) return;
    this.#isSent = true;
    this.#listsBombs = false;
    this.#send(request);
    this.#draw();
  }

  #askForHint() {
    if (this.#choices && this.#view.alone) this.#send({ do: "hint" });
  }

  #draw() {
    const { alone, declaration, undo, skip, turn } = this.#view, choices = this.#choices, bombs = this.#bombs;
    const of = (kind) => choices?.buttons.filter((x) => x.kind === kind).map((move) => this.#button(move, kind)) ?? [];
    const moves = of("move"), crowded = moves.length > MOST_IN_A_ROW, listed = this.#listsBombs && bombs;
    const state = [choices, this.#hint, this.hand.picks];
    this.element.classList.toggle("due", Boolean(choices));
    if (choices?.amount) this.element.classList.add("with-sizes"); // their room stays, so that the table keeps still
    this.element.dataset.turn = turn;
    fill(this.#prompt, this.#words());
    refill(this.#tray, listed || state, () => (listed
      ? h(".options", listed.map(({ label, action }) => button(label, () => this.#command({ do: "bomb", action }), "bomb")))
      : [choices?.slots.length > 0 && this.#slots(), choices?.amount && this.#sizes(), crowded && h(".options", moves)]));
    refill(this.#aids, [undo, !choices], () => alone && [button("Undo", () => this.undo(), "quiet", { disabled: !undo }),
      this.#game.coached && button("Hint", () => this.#askForHint(), "quiet", { disabled: !choices })]);
    refill(this.#main, [state, this.#readings, skip], () => [of("decline"), !crowded && moves,
      choices ? this.#confirming() : skip && button("Skip to the end", () => this.#send({ do: "skip" }))]);
    refill(this.#calls, [of("call").length > 0 && state, declaration, this.#isDeclarationHinted, bombs.length > 0], () =>
      [of("call"), declaration && button(declaration.label, () => this.#declare(), ["call", this.#isDeclarationHinted && "hinted"]),
        bombs.length > 0 && button("Bomb", () => this.#bomb(), "bomb")]);
  }

  #button(move, ...kinds) {
    return button(capital(move.label), () => this.#move(move.line), [...kinds, this.#isHinted(move) && "hinted"]);
  }

  #words() {
    const choices = this.#choices, [reading] = this.#playable;
    const flaw = this.#refusal || (choices && !reading && this.#readings?.[0].flaw);
    const text = (words) => withChips(capital(words), this.#game.faces);
    if (flaw) return [this.#readings?.[0].label && h("b", `${this.#readings[0].label}: `), h("span.flaw", text(flaw))];
    if (!choices) return this.#view.window ? "Last chance for a bomb …" : this.#view.status;
    if (this.#hint) return h("span.hint", "Hint: ", this.#hint.words);
    const dummy = this.#view.seats[this.#view.plays_for];
    return h("b", dummy && `${dummy.name}: `, reading?.label ? this.#playable.map(({ label }) => label).join(", or ") : choices.question);
  }

  #confirming() {
    const { amount, cards, slots } = this.#choices, playable = this.#playable;
    if (amount) return button(this.#bet, () => this.#move(`${amount.words} ${this.#size}`), "primary confirm");
    if (playable.length > 1) return playable.map((move) => this.#button(move, "primary confirm"));
    if (!cards.length) return null;
    const disabled = !this.#isComplete || Boolean(this.#readings && !playable.length);
    return button(slots.length ? "Give" : "Play", () => this.#confirm(), "primary confirm", { disabled });
  }

  get #size() {
    return this.#amount ?? this.#choices.amount.least;
  }

  get #bet() {
    return `${capital(this.#choices.amount.words)} ${this.#size.toLocaleString("en")}`;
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
    const { least, most, marks } = this.#choices.amount, range = { min: least, max: most, value: this.#size };
    const set = (size, source) => {
      this.#amount = Math.round(size) || 0;
      for (const field of fields) if (field !== source) field.value = size;
      fill(this.#main.querySelector(".confirm"), this.#bet);
    };
    const options = { oninput: ({ target }) => set(Number(target.value), target), onkeydown: ({ key }) => key === "Enter" && this.#confirm() };
    const fields = ["range", "number"].map((type) => h("input", { type, ...range, ...options, "aria-label": "Amount", "data-key": type }));
    const usual = marks.map((mark) => button(capital(mark.label), () => set(mark.size), this.#isHinted(mark) && "hinted"));
    return h(".sizes", h(".marks", usual), fields);
  }
}
