// How a person does against par: what agents in all seats make of the same deals.

import { ask, follow } from "./api.js";
import { button, fill, h } from "./dom.js";
import { keep, recall } from "./memory.js";
import { signed } from "./scores.js";

// The browser keeps, by score sheet, its game and each round's { points, par, ci95, result }.
let unstored = {}; // for a browser that keeps nothing
const sheets = () => recall("pars", unstored);
const store = (all) => keep("pars", (unstored = all));

/** Asks for the par of each round on a table's score sheet. Its element shows the latest. */
export class Par {
  element = h("p.par");
  #link; #game; #view; #isAsking = false;
  #refused = new Set();

  constructor(link, game) {
    this.#link = link;
    this.#game = game;
  }

  show(view) {
    this.#view = view;
    this.element.hidden = !this.#game.coached || view.sheet.number === null;
    if (this.element.hidden) return;
    const key = `${this.#link} ${view.sheet.number}`, { rows } = view.sheet, kept = sheets()[key]?.rounds ?? [];
    const rounds = rows.map((row, n) => (String(kept[n]?.points) === String(row) ? kept[n] : null));
    if (kept.some((round, n) => round !== (rounds[n] ?? null))) this.#keep(key, rounds); // after an undo
    const due = rounds.findLastIndex((round, n) => !round && !this.#refused.has(`${key} ${n} ${rows[n]}`));
    if (due >= 0 && !this.#isAsking) this.#ask(key, due, rows[due]);
    fill(this.element, rounds.at(-1) ? this.#words(rounds.at(-1)) : h("span.faint", due === rows.length - 1 ? "Working out the par …" : "No par."));
  }

  async #ask(key, row, points) {
    this.#isAsking = true;
    await follow(`seats/${this.#link}/par/${row}`, {}, new AbortController().signal, ({ par, ci95, result }) =>
      this.#keep(key, Object.assign(sheets()[key]?.rounds ?? [], { [row]: { points, par, ci95, result } }))).catch(() => {});
    if (!sheets()[key]?.rounds[row]) this.#refused.add(`${key} ${row} ${points}`);
    this.#isAsking = false;
    this.show(this.#view);
  }

  #keep(key, rounds) {
    store({ ...sheets(), [key]: { game: this.#game.game, rounds } });
  }

  #words({ par, ci95, result }) {
    const { decimals, agents } = this.#game;
    return [h("b", `${signed(result - par, decimals)} against par.`),
      ` You made ${signed(result)}. With ${agents[0]} agents in all seats, your seat makes ${spread(par, ci95, decimals)}.`];
  }
}

/** For the lobby: the mean against par in each game, over all rounds that this browser has seen. */
export function standings(menu) {
  const element = h("section.earlier.standings");
  const forget = (name) => store(Object.fromEntries(Object.entries(sheets()).filter(([, { game }]) => game !== name)));

  async function row({ game, title, variant, decimals }) {
    const rounds = Object.values(sheets()).flatMap((sheet) => (sheet.game === game ? sheet.rounds.filter(Boolean) : []));
    const leads = rounds.map(({ result, par }) => result - par), count = leads.length;
    if (!count) return null;
    const mean = sum(leads) / count, error = Math.sqrt(sum(leads.map((x) => (x - mean) ** 2)) / (count - 1) / count);
    const factor = count > 1 && (await ask(`ci95/${count}`).catch(() => null));
    const words = count > 1 ? `a round, over ${count} rounds${factor ? " (95% interval)" : ""}` : "in one round";
    return h("li", h("span", h("b", `${title}, ${variant}: ${spread(mean, factor * error, decimals)}`), h("small", words)),
      button("×", () => (forget(game), draw()), "quiet", { "aria-label": "Count anew" }));
  }

  async function draw() {
    const rows = (await Promise.all(menu.games.map(row))).filter(Boolean);
    fill(element, rows.length > 0 && [h("h2", "You against par"), h("ul", rows)]);
  }

  draw();
  return element;
}

const sum = (numbers) => numbers.reduce((total, x) => total + x, 0);

const spread = (mean, ci95, decimals) => signed(mean, decimals) + (ci95 ? ` ± ${signed(ci95, decimals).replace("+", "")}` : "");
