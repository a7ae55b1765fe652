// The table as one seat sees it: the others around it, and the open trick in the middle.

import { card, fan, withChips } from "./cards.js";
import { capital, fill, h } from "./dom.js";

// By the number of seats: where each is, clockwise from the viewer's, in per cent of the felt.
const SPOTS = {
  2: [[50, 0]],
  3: [[0, 12], [100, 12]],
  4: [[0, 34], [50, 0], [100, 34]],
  5: [[0, 50], [22, 0], [78, 0], [100, 50]],
  6: [[0, 76], [0, 8], [50, 0], [100, 8], [100, 76]],
};
const OWN_SPOT = [50, 100];

export class Felt {
  element = h(".felt");
  #faces; #seats = h(".seats"); #plays = h(".plays"); #middle = h(".middle"); #notes = h(".notes");
  #news = h(".news", { "aria-live": "polite" });
  #laid = new Map(); // the plays that lie there, so that only a new one flies in
  #said = new Set();

  constructor(faces) {
    this.#faces = faces;
    this.element.append(h(".cloth"), this.#middle, this.#plays, this.#notes, this.#news, this.#seats);
  }

  show(table) {
    const { number = 0, deeds = [] } = table.tricks.at(-1) ?? {};
    const count = table.seats.length;
    const spotOf = (seat) => {
      const away = (seat - table.you + count) % count;
      return away ? SPOTS[count]?.[away - 1] ?? [(100 * away) / count, 0] : OWN_SPOT;
    };
    const bubbles = this.#bubbles(number, deeds, table);
    this.element.dataset.seats = count;
    fill(this.#seats, table.seats.map((seat, n) => this.#seat(seat, n === table.you, spotOf(n), bubbles[n])));
    this.#showPlays(number, deeds, table.taken, spotOf);
    fill(this.#middle, table.middle.map(({ cards, label }) => h(".pile", h(".row", cards.map((face) => card(face))), h("small", capital(label)))),
      table.knowledge.length > 0 && h("pre", table.knowledge.join("\n")));
    fill(this.#notes, table.badges.map((text) => h("span.badge", text)), table.notes.map((text) => h("span.note", this.#text(text))));
    const outcome = deeds.findLast(({ declares }) => !declares)?.outcome ?? [];
    fill(this.#news, (outcome.length ? outcome.slice(-2) : [table.caption]).map((line) => line && h("span", this.#text(line))));
  }

  #seat(seat, own, [x, y], bubble) {
    const hidden = seat.cards.every(([name]) => !name);
    const kinds = [own && "own", seat.to_act && "to-act", seat.away && "away", y === 0 && "top", x < 50 && "left", x > 50 && "right"];
    const held = !own && seat.cards.length > 0 &&
      h(".held", { class: hidden && "hidden" }, fan(seat.cards), hidden && seat.cards.length > 2 && h("span.count", seat.cards.length));
    const labels = [seat.away && "away", ...seat.labels].filter(Boolean).map((label) => h("span", this.#text(label)));
    const withCards = labels.filter((label) => label.querySelector(".chip")); // they get a line of their own
    return h(".seat", { class: kinds, "--x": x, "--y": y, "data-side": seat.side },
      h(".plate", { title: seat.agent && `The ${seat.agent} agent` },
        h("span.avatar", { "aria-hidden": "true" }, [...seat.name][0]), h("b.name", seat.name),
        h("span.labels", labels.filter((label) => !withCards.includes(label)), withCards.length > 0 && h("span.cards", withCards))),
      held,
      h(".flags", seat.badges.map((text) => h("span.badge", capital(text))), bubble));
  }

  /** By seat: what it last said, unless it has laid cards since, or the game has moved on. */
  #bubbles(number, deeds, table) {
    const since = deeds.findLastIndex((deed) => deed.outcome.length > 0 && !deed.cards.length);
    const bubbles = [], said = new Set();
    deeds.forEach(({ seat, words, cards }, place) => {
      if (place < since || !words) return;
      const key = `${number} ${place} ${words}`;
      const shown = [...table.seats[seat].badges, ...table.seats[seat].labels].some((text) => [text, `${text}!`].includes(words));
      const silent = cards.length > 0 || shown || (table.seats[seat].to_act && place < deeds.length - 1);
      said.add(key);
      bubbles[seat] = !silent && h("span.bubble", { class: !this.#said.has(key) && "new" }, this.#text(capital(words)));
    });
    this.#said = said;
    return bubbles;
  }

  #showPlays(number, deeds, taken, spotOf) {
    const latest = new Map(deeds.map((deed, place) => [deed.cards.length ? deed.seat : null, place]));
    const laid = new Map();
    deeds.forEach(({ seat, cards, words }, place) => {
      if (latest.get(seat) !== place) return;
      const key = `${number} ${place} ${spotOf(seat)} ${words}`;
      const [x, y] = spotOf(seat).map((share) => share / 50 - 1);
      const options = { class: ["play", /bomb|rocket/.test(words) && "bomb"], "--dx": x, "--dy": y, "--order": place, "--depth": Math.round(50 * y + 5 * x) };
      laid.set(key, this.#laid.get(key) ?? this.#plays.appendChild(fan(cards, options)));
    });
    for (const [key, play] of this.#laid) if (!laid.has(key)) play.remove();
    [...laid.values()].forEach((play, n) => play.classList.toggle("beaten", n < laid.size - 1));
    this.#plays.classList.toggle("taken", taken);
    this.#laid = laid;
  }

  #text(text) {
    return withChips(text, this.#faces);
  }
}
