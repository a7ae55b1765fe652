// The person's own cards, which are picked by click, by a sweep of the finger, or by key.

import { card, spoken } from "./cards.js";
import { fill, h } from "./dom.js";

const RANK_KEYS = { 0: "10", T: "10", 1: "Mahjong", M: "Mahjong" };
const MOST_IN_A_ROW = 8; // on a phone

export const rankOf = (key) => RANK_KEYS[key.toUpperCase()] ?? key.toUpperCase();

export class Hand {
  element = h(".hand", { role: "group", "aria-label": "Your cards" });
  picks = []; // ids, in the order of picking; with slots, one or null for each
  #cards = []; #choices = null; #fresh = new Set(); #sweep = null; #most = 0;
  #onchange; #onagain;

  /** `onagain` is for a second click on the one card that is due. */
  constructor(onchange, onagain) {
    this.#onchange = onchange;
    this.#onagain = onagain;
    this.element.addEventListener("pointerdown", (event) => this.#press(event));
    this.element.addEventListener("pointermove", (event) => this.#drag(event));
  }

  /** The picked cards; with slots, undefined for one that is empty. */
  get picked() {
    return this.picks.map((id) => this.#cards.find((held) => held.id === id)?.face);
  }

  /** A card stays picked, unless it or one of the same name has left the hand. */
  show(faces, choices) {
    const before = new Set(this.#cards.map(({ id }) => id)), picked = this.picked, old = this.#cards;
    this.#cards = faces.map((face, n) => ({ face, id: `${face[0]} ${faces.slice(0, n).filter(([name]) => name === face[0]).length}` }));
    const ids = this.#cards.map(({ id }) => id), added = ids.filter((id) => !before.has(id));
    if (added.length || ids.length !== before.size) this.#fresh = new Set(added.length <= 3 && ids.length > 6 ? added : []);
    this.#choices = choices;
    const gone = old.filter(({ id }) => !ids.includes(id)).map(({ face }) => face[0]);
    this.#fit(this.picks.map((id, n) => (gone.includes(picked[n]?.[0]) ? null : id)));
    const layout = ids.join();
    if (layout !== this.element.dataset.layout) this.#layOut(layout);
    this.#mark();
  }

  pickNamed(names) {
    const ids = [];
    for (const name of names) ids.push(this.#cards.find(({ id, face }) => face[0] === name && !ids.includes(id))?.id);
    this.#set(ids);
  }

  drop(id) {
    this.#set(this.picks.map((picked) => (picked === id ? null : picked)));
  }

  /** Whether the key was one of the hand's. */
  key(key) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key], places = [...this.element.children];
    if (step) {
      const at = places.indexOf(document.activeElement);
      places.at(at < 0 ? Math.min(step, 0) : (at + step) % places.length)?.focus();
      return true;
    }
    const rank = rankOf(key);
    const alike = this.#cards.filter(({ face }) => face[1] === rank).map(({ id }) => id);
    if (!alike.length) return false;
    const next = alike.slice(this.#isSingle ? alike.indexOf(this.picks[0]) + 1 : 0).find((id) => !this.picks.includes(id));
    if (next) this.#add(next);
    else this.#set(this.picks.map((id) => (alike.includes(id) ? null : id)));
    return true;
  }

  get #isSingle() {
    return this.#choices?.cards.length > 0 && !this.#choices.several;
  }

  #toggle(id) {
    if (!this.picks.includes(id)) this.#add(id);
    else if (this.#isSingle) this.#onagain();
    else this.drop(id);
  }

  #add(id) {
    const slots = this.#choices?.slots.length, picks = [...this.picks];
    picks[slots ? (picks.includes(null) ? picks.indexOf(null) : slots - 1) : picks.length] = id;
    this.#set(picks);
  }

  #set(picks) {
    this.#fit(picks);
    this.#mark();
    this.#onchange();
  }

  #fit(picks) {
    const slots = this.#choices?.slots ?? [];
    this.picks = slots.length ? slots.map((_, n) => picks[n] ?? null) : picks.filter(Boolean).slice(this.#isSingle ? -1 : 0);
  }

  #press(event) {
    const id = event.target.closest("[data-key]")?.dataset.key;
    if (!id || event.button) return;
    this.#sweep = { adds: !this.picks.includes(id), seen: new Set([id]), x: event.clientX };
    this.#toggle(id);
  }

  #drag(event) {
    const sweep = event.buttons && !this.#isSingle && this.#sweep;
    if (!sweep) this.#sweep = null;
    if (!sweep || Math.abs(event.clientX - sweep.x) < 12) return; // a tap may slip a little
    const id = document.elementFromPoint(event.clientX, event.clientY)?.closest(".hand [data-key]")?.dataset.key;
    if (!id || sweep.seen.has(id)) return;
    sweep.seen.add(id);
    if (this.picks.includes(id) !== sweep.adds) this.#toggle(id);
  }

  #layOut(layout) {
    const count = this.#cards.length;
    this.element.dataset.layout = layout;
    this.#most = Math.max(this.#most, count); // the table keeps its size while the hand shrinks
    this.element.classList.toggle("short", this.#most <= MOST_IN_A_ROW);
    this.element.style.setProperty("--count", Math.max(count, 1));
    this.element.style.setProperty("--half", count > MOST_IN_A_ROW ? Math.ceil(count / 2) : Math.max(count, 1));
    fill(this.element, this.#cards.map(({ id, face }) => {
      const onclick = (event) => event.detail === 0 && this.#toggle(id); // a key; a pointer has picked already
      return h("button.place", { type: "button", "data-key": id, "aria-label": spoken(face), onclick }, card(face));
    }));
  }

  #mark() {
    const useful = this.#choices?.cards ?? [];
    this.#cards.forEach(({ id, face }, n) => {
      const place = this.element.children[n];
      place.setAttribute("aria-pressed", this.picks.includes(id));
      place.classList.toggle("useless", useful.length > 0 && !useful.includes(face[0]));
      place.classList.toggle("fresh", this.#fresh.has(id));
    });
  }
}
