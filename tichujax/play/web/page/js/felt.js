// The table as one seat sees it: the others around it, and the open trick in the middle.

import { card, fan, useNames, withChips } from "./cards.js";
import { capital, fill, h } from "./dom.js";

export class Felt {
  element = h(".felt");
  #faces; #seats = h(".seats"); #plays = h(".plays"); #middle = h(".middle"); #notes = h(".notes");
  #news = h(".news", { "aria-live": "polite" });
  #drawn = []; // the seats' elements. The centre stays in place, or its cards would fly in again.
  #laid = new Map(); // the plays that lie there, so that only a new one flies in
  #said = new Set();

  constructor(faces) {
    this.#faces = faces;
    this.#seats.append(h(".centre", this.#middle, this.#plays), this.#news, this.#notes);
    this.element.append(h(".cloth"), this.#seats);
  }

  show(table) {
    useNames(table.seats.map(({ name }) => name));
    const { number = 0, deeds = [] } = table.tricks.at(-1) ?? {};
    const count = table.seats.length, spots = table.seats.map((_, n) => spotOf((n - table.you + count) % count, count));
    const bubbles = this.#bubbles(number, deeds, table);
    const seatsAt = (...places) => table.seats.map((_, n) => (n + table.you) % count)
      .filter((n) => places.includes(spots[n].place)).map((n) => this.#seat(table.seats[n], spots[n].place, bubbles[n], n === (table.plays_for ?? table.you), !table.hands));
    this.element.classList.toggle("crowded", count > 4);
    this.element.style.setProperty("--columns", Math.max(count - 1, 3));
    for (const seat of this.#drawn) seat.remove();
    this.#drawn = [...seatsAt("own", "left"), h(".across", seatsAt("top")), ...seatsAt("right")];
    this.#seats.prepend(...this.#drawn);
    this.#showPlays(number, deeds, table.taken, spots);
    fill(this.#middle, table.middle.map(({ cards, label }) => h(".pile", h(".row", cards.map((face) => card(face))), h("small", capital(label)))),
      table.knowledge.length > 0 && h("pre", table.knowledge.join("\n")));
    fill(this.#notes, table.notes.map((text) => h("span.note", this.#text(text))));
    const outcome = (!table.hands && deeds.findLast(({ declares }) => !declares)?.outcome) || []; // a round's end has the result
    fill(this.#news, table.badges.map((text) => h("span.badge", text)),
      (outcome.length ? outcome.slice(-2) : [table.caption]).map((line) => line && h("span.report", this.#text(line))));
  }

  #seat(seat, place, bubble, inHand, inPlay) {
    const hidden = seat.cards.every(([name]) => !name);
    const held = !inHand && seat.cards.length > 0 &&
      h(".held", { class: hidden ? "hidden" : inPlay && "open" }, fan(seat.cards), hidden && seat.cards.length > 2 && h("span.count", seat.cards.length));
    const labels = [seat.away && "away", ...seat.labels].filter(Boolean).map((label) => h("span.label", this.#text(label)));
    const withCards = labels.filter((label) => label.querySelector(".chip")); // they get a line of their own
    return h(".seat", { class: [place, seat.to_act && "to-act", seat.away && "away"], "data-side": seat.side, title: seat.agent && `The ${seat.agent} agent` },
      h(".plate", h("span.avatar", { "aria-hidden": "true" }, [...seat.name][0]), h("b.name", seat.name),
        h("span.labels", seat.badges.map((text) => h("span.badge", capital(text))),
          labels.filter((label) => !withCards.includes(label)), withCards.length > 0 && h("span.cards", withCards))),
      h(".front", held, bubble));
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

  #showPlays(number, deeds, taken, spots) {
    const latest = new Map(deeds.map((deed, place) => [deed.cards.length ? deed.seat : null, place]));
    const laid = new Map();
    deeds.forEach(({ seat, cards, words }, place) => {
      if (latest.get(seat) !== place) return;
      const { dx, dy } = spots[seat], key = `${number} ${place} ${dx} ${dy} ${words}`;
      const options = { class: ["play", /bomb|rocket/.test(words) && "bomb"], "--dx": dx, "--dy": dy, "--order": place };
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

/** Where the seat is that comes `away` seats after the viewer's, and the column and row of its play. */
function spotOf(away, count) {
  if (!away) return { place: "own", dx: 0, dy: 1 };
  const dx = count === 3 ? 2 * away - 3 : away - count / 2;
  const place = count > 2 && { 1: "left", [count - 1]: "right" }[away];
  return { place: place || "top", dx, dy: place && count > 3 ? 0 : -1 };
}
