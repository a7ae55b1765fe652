// What has happened: the tricks of this round, the score sheet, and a round's result.

import { fan, withChips } from "./cards.js";
import { button, capital, h } from "./dom.js";

export const signed = (points, decimals) => {
  const text = Math.abs(points).toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals ?? 2 });
  return /[1-9]/.test(text) ? `${points < 0 ? "−" : "+"}${text}` : text;
};

const plain = (points) => signed(points).replace("+", "");
const teamName = (seats, team) => team.map((seat) => seats[seat].name).join(" & ");

/** The newest first. */
export function tricks(view, faces) {
  const deed = ({ seat, words, cards, outcome }) => [
    words && h("li", h("b", { "data-side": view.seats[seat].side }, view.seats[seat].name),
      cards.length ? fan(cards) : h("span", withChips(words, faces))),
    outcome.map((line) => h("li.outcome", withChips(line, faces))),
  ];
  const title = (number) => (number ? `Trick ${number}` : view.tricks.length > 1 ? "Before the play" : "This round");
  const listed = view.tricks.map(({ number, deeds }) => h("section.trick", h("h3", title(number)), h("ol", deeds.map(deed))));
  return listed.length ? listed.reverse() : h("p.faint", "Nothing has happened yet.");
}

/** `coachOf` gives the address of the coach for a row, if there is a coach. */
export function sheet(view, coachOf) {
  const title = (row) => (coachOf ? h("a", { href: coachOf(row), title: "Ask the coach" }, `Round ${row + 1}`) : `Round ${row + 1}`);
  return points(view, view.sheet.rows.map((row, n) => [title(n), row]), [["Total", view.sheet.total]]);
}

/** Each team with its total, in one line. */
export function standing({ seats, sheet: { columns, rows, total } }) {
  return columns.map((team, n) => teamName(seats, team) + (rows.length ? `: ${plain(total[n])}` : "")).join(", ");
}

export function result(view, { onnext, onundo, onhide, coach, isMatch, faces, par }) {
  const { parts, rows, total } = view.sheet, waiting = view.seats.filter((seat) => !seat.ready);
  const next = view.over ? (isMatch ? "New match" : "Next deal") : "Next round";
  const sums = [["This round", rows.at(-1)], rows.length > 1 && ["Total", total]].filter(Boolean);
  return h(".result.panel", { role: "dialog", "aria-label": "The result" },
    h("header", h("h2", view.over ? capital(view.status) : `Round ${rows.length} is over`),
      button("×", onhide, "quiet", { "aria-label": "Look at the table" })),
    h(".scroll", { "data-key": "result" }, points(view, parts, sums),
      view.summary.length > 0 && h("ul.summary", view.summary.map((line) => h("li", withChips(line, faces)))),
      par, h(".hands", view.hands.map((cards, n) => cards.length > 0 &&
        h("div", h("b", { "data-side": view.seats[n].side }, view.seats[n].name), fan(cards))))),
    h("footer", view.undo && button("Undo", onundo, "quiet"), coach && h("a.button", { href: coach }, "Coach"),
      view.seats[view.you].ready
        ? h("span.faint", `Waiting for ${waiting.map(({ name }) => name).join(" and ")} …`)
        : button(next, onnext, "primary next")));
}

function points(view, rows, sums) {
  const heads = view.sheet.columns.map((team) => {
    const names = teamName(view.seats, team);
    return h("th", { scope: "col", title: names, "data-side": view.seats[team[0]].side }, names);
  });
  const cell = (number, n) => h("td", { "data-side": heads[n].dataset.side }, plain(number));
  const line = ([title, numbers]) => h("tr", h("th", { scope: "row" }, title), numbers.map(cell));
  const digits = Math.max(...[...rows, ...sums].flatMap(([, numbers]) => numbers.map((n) => plain(n).length)));
  const shape = { class: heads.length > 2 && heads.length * digits > 12 && "many", "--columns": heads.length, "--digits": digits };
  return h("table.points", shape, h("thead", h("tr", h("td"), heads)), h("tbody", rows.map(line)), h("tfoot", sums.map(line)));
}
