// What the coach has found about one decision: each choice's worth, the reasons, and the hidden cards.

import { card, chip, fan } from "./cards.js";
import { capital, h } from "./dom.js";
import { signed } from "./scores.js";

const MOST_NAMED = 8; // hidden cards for each seat

const interval = (error, { exact, decimals }) => (exact ? "" : ` ± ${error.toFixed(decimals)}`);

/** What the move of a lesson has cost. */
export const costOf = (lesson) => lesson.played.gap.toFixed(lesson.decimals) + interval(lesson.played.gap_error, lesson);

const percent = (chance) => (chance > 0 && chance < 0.005 ? "<1%" : `${Math.round(100 * chance)}%`);

export function choices(advice, inTeams) {
  const { choices, played, decimals, exact } = advice;
  const rated = choices.some(({ probability }) => probability !== null);
  const row = ({ label, value, error, gap, gap_error, probability }, place) =>
    h("tr", { class: [!place && "best", label === played?.label && "played"] },
      h("th", { scope: "row" }, capital(label), label === played?.label && h("small", " played")),
      h("td", signed(value, decimals), h("small", interval(error, advice))),
      h("td", place ? [gap.toFixed(decimals), h("small", interval(gap_error, advice))] : "best"),
      rated && h("td", percent(probability)));
  return [
    h("table.points.choices",
      h("thead", h("tr", h("td"), h("th", "Points"), h("th", "Behind"), rated && h("th", { title: "How often the agent would play it without search" }, "Agent"))),
      h("tbody", choices.map(row))),
    h("p.faint", `${inTeams ? "Your team's points less the others'" : "Your points"} in this round, ${exact ? "exactly, with perfect play" : "as expected, with 95% intervals"}.`),
  ];
}

/** What the best choice changes, and how play goes on after it. */
export function explanation({ choices: [best], against, reasons, exact }) {
  return [
    reasons.length > 0 && [h("h3", `What ${best.label} changes, compared with ${against}`), h("ul.reasons", reasons.map((reason) => h("li", capital(reason))))],
    best.line && [h("h3", exact ? "How it goes on" : "How it tends to go on"), h("p.continuation", best.line)],
  ];
}

/** For each other seat its likeliest cards; and all of them in a table that can be unfolded. */
export function hiddenCards({ hidden, holdings, truth, seat }, seats, faces) {
  const faceOf = (name) => faces.find(([known]) => known === name) ?? [name, name, ""];
  const order = (name) => faces.findIndex(([known]) => known === name);
  const names = Object.keys(hidden).sort((a, b) => order(b) - order(a));
  const others = [...seats.keys()].filter((n) => n !== seat && names.some((name) => hidden[name][n] > 0));
  const held = (name, n) => truth?.[n].includes(name) && "true";
  const likeliest = (n) => names.filter((name) => hidden[name][n] > 0).sort((a, b) => hidden[b][n] - hidden[a][n]).slice(0, MOST_NAMED);
  const guess = (n) => (name) => h("span.guess", { class: held(name, n) }, card(faceOf(name)), h("small", percent(hidden[name][n])));
  const cell = (name) => (n) => h("td", { class: held(name, n), "--chance": hidden[name][n] }, hidden[name][n] ? percent(hidden[name][n]) : "");
  const asked = Object.entries(holdings).filter(([, chances]) => chances.some(Boolean));
  const heads = () => h("thead", h("tr", h("td"), others.map((n) => h("th", seats[n].name))));
  const answers = ([title, chances]) => h("tr", h("th", { scope: "row" }, `Has ${title}`), others.map((n) => h("td", { "--chance": chances[n] }, percent(chances[n]))));
  return others.length > 0 && h("section.hidden-cards", h("h3", "Where the agent thought the cards were"),
    asked.length > 0 && h("table.points.chances.holdings", heads(), h("tbody", asked.map(answers))),
    others.map((n) => h(".guesses", h("b", { "data-side": seats[n].side }, seats[n].name), h(".row", likeliest(n).map(guess(n))))),
    truth && h("p.faint", "A green mark: the card was there."),
    h("details", h("summary", "All unseen cards"),
      h("table.points.chances", heads(),
        h("tbody", names.map((name) => h("tr", h("th", { scope: "row" }, chip(faceOf(name))), others.map(cell(name))))))));
}

export function ownCards(table) {
  return fan(table.seats[table.plays_for ?? table.you].cards, { class: "own-cards" });
}
