// Cards, as [name, rank, emblem]. One without a name lies face down.

import { h, svg } from "./dom.js";

let emblems = {}, named = new Set();

export function useEmblems(given) {
  emblems = given;
}

/** The players' names stay text, even if a card has the same name. */
export function useNames(names) {
  named = new Set(names.join(" ").match(/\w+/g));
}

export function card([name, rank, emblem], options = {}) {
  if (!name) return h(".card.back", options);
  const { ink, paper } = emblems[emblem] ?? {};
  const corner = rank.length > 2
    ? h("span.corner.word", stamp(emblem), h("b", rank))
    : h("span.corner", h("b", { class: rank.length === 2 && "narrow" }, rank), stamp(emblem));
  const label = { role: "img", "aria-label": spoken([name, rank, emblem]), "data-card": name };
  return h(".card", { "--ink": ink, "--paper": paper, ...label, ...options }, corner,
    stamp(emblem) ? h("span.pip", stamp(emblem)) : h("span.pip.plain", corner.cloneNode(true)));
}

export const spoken = ([, rank, emblem]) => (rank.length > 2 ? rank : `${rank} ${emblem}`.trim());

/** Cards that overlap as far as they must. */
export function fan(cards, options = {}) {
  return h(".fan", { "--count": cards.length, ...options }, cards.map((face) => h(".place", card(face))));
}

/** A card within a line of text. */
export function chip([, rank, emblem]) {
  const { ink, paper } = emblems[emblem] ?? {};
  return h("span.chip", { "--ink": ink, "--paper": paper }, rank, stamp(emblem));
}

/** The text, with chips for the cards that it names. A bare rank could be any number, and stays. */
export function withChips(text, faces) {
  return text.split(/(\w+)/).map((word) => {
    const face = word.length > 1 && !named.has(word) && faces.find(([name]) => name === word);
    return face ? chip(face) : word;
  });
}

function stamp(emblem) {
  const shape = emblems[emblem];
  return shape && svg("svg", { viewBox: "0 0 100 100", "aria-hidden": "true" }, svg("path", { d: shape.path }));
}
