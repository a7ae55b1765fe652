// What the coach has found about one decision: each choice's worth, and the hidden cards.

import { card, chip, fan } from "./cards.js";
import { capital, h } from "./dom.js";
import { signed } from "./scores.js";

const MOST_NAMED = 8; // hidden cards for each seat

export const within = (points, error, decimals) => `${points.toFixed(decimals)} ± ${error.toFixed(decimals)}`;

const percent = (chance) => (chance < 0.005 ? "<1%" : `${Math.round(100 * chance)}%`);

export function choices({ choices, played, decimals }, inTeams) {
  const rated = choices.some(({ probability }) => probability !== null);
  const row = ({ action, label, value, error, gap, gap_error, probability }, place) =>
    h("tr", { class: [!place && "best", action === played?.action && "played"] },
      h("th", { scope: "row" }, capital(label), action === played?.action && h("small", " played")),
      h("td", signed(value, decimals), h("small", ` ± ${error.toFixed(decimals)}`)),
      h("td", place ? [gap.toFixed(decimals), h("small", ` ± ${gap_error.toFixed(decimals)}`)] : "best"),
      rated && h("td", percent(probability)));
  return [
    h("table.points.choices",
      h("thead", h("tr", h("td"), h("th", "Points"), h("th", "Behind"), rated && h("th", { title: "How often the agent would play it without search" }, "Agent"))),
      h("tbody", choices.map(row))),
    h("p.faint", `${inTeams ? "Your team's points less the others'" : "Your points"} in this round, as expected, with 95% intervals.`),
  ];
}

/** For each other seat its likeliest cards; and all of them in a table that can be unfolded. */
export function hiddenCards({ hidden, truth, seat }, seats, faces) {
  const faceOf = (name) => faces.find(([known]) => known === name) ?? [name, name, ""];
  const order = (name) => faces.findIndex(([known]) => known === name);
  const names = Object.keys(hidden).sort((a, b) => order(b) - order(a));
  const others = [...seats.keys()].filter((n) => n !== seat && names.some((name) => hidden[name][n] > 0));
  const held = (name, n) => truth?.[n].includes(name) && "true";
  const likeliest = (n) => names.filter((name) => hidden[name][n] > 0).sort((a, b) => hidden[b][n] - hidden[a][n]).slice(0, MOST_NAMED);
  const guess = (n) => (name) => h("span.guess", { class: held(name, n) }, card(faceOf(name)), h("small", percent(hidden[name][n])));
  const cell = (name) => (n) => h("td", { class: held(name, n), "--chance": hidden[name][n] }, hidden[name][n] ? percent(hidden[name][n]) : "");
  return others.length > 0 && h("section.hidden-cards", h("h3", "Where the agent thought the cards were"),
    others.map((n) => h(".guesses", h("b", { "data-side": seats[n].side }, seats[n].name), h(".row", likeliest(n).map(guess(n))))),
    truth && h("p.faint", "A green mark: the card was there."),
    h("details", h("summary", "All unseen cards"),
      h("table.points.chances", h("thead", h("tr", h("td"), others.map((n) => h("th", seats[n].name)))),
        h("tbody", names.map((name) => h("tr", h("th", { scope: "row" }, chip(faceOf(name))), others.map(cell(name))))))));
}

export function ownCards(table) {
  return fan(table.seats[table.plays_for ?? table.you].cards, { class: "own-cards" });
}
