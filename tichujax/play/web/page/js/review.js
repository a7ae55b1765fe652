// Stepping through one round from one seat, beside the coach's findings as they come in.

import { follow } from "./api.js";
import { button, capital, fill, h, isTaken, problem, progress } from "./dom.js";
import { Felt } from "./felt.js";
import { choices, costOf, explanation, hiddenCards, ownCards } from "./findings.js";
import { graph } from "./graph.js";

/** `paths` are those of all the rounds of this player, in which the coach can look for habits. */
export function review(menu, path, body, signal, paths) {
  const status = h("div"), board = h(".board"), overview = h("section.panel.overview"), detail = h("section.panel.detail");
  const cards = h("div"), caption = h("p.prompt"), slider = h("input", { type: "range", min: 0, value: 0, "aria-label": "Move" });
  const element = h(".review", status), habits = h(".habits");
  const lessons = [];
  let round, game, felt, decisions, place = 0, isBrowsing = false, isDone = false;

  function begin() {
    game = menu.games.find((other) => other.game === round.game);
    felt = new Felt(game.faces);
    slider.max = round.frames.length - 1;
    slider.addEventListener("input", () => browse(Number(slider.value)));
    const jump = (label, text, go) => button(text, go, "", { "aria-label": label, title: label });
    board.classList.add(game.style);
    fill(board, felt.element, caption, cards,
      h(".stepper", jump("Previous decision", "«", () => toDecision(-1)), jump("Previous move", "‹", () => browse(place - 1)), slider,
        jump("Next move", "›", () => browse(place + 1)), jump("Next decision", "»", () => toDecision(1))));
    fill(element, overview, board, detail);
    show(0);
  }

  const placeOf = (move) => round.frames.findIndex((frame) => frame.move === move);

  function browse(next) {
    isBrowsing = true;
    show(Math.min(Math.max(next, 0), round.frames.length - 1));
  }

  /** On a phone the verdict lies below the table, and would be out of sight. */
  function toVerdict(next) {
    browse(next);
    if (detail.getBoundingClientRect().top > innerHeight / 2) detail.scrollIntoView();
  }

  function toDecision(way) {
    const beyond = (decisions ?? []).filter((move) => way * (move - round.frames[place].move) > 0);
    if (beyond.length) browse(placeOf(beyond.at(Math.min(way, 0))));
  }

  function show(next) {
    const frame = round.frames[(slider.value = place = next)];
    felt.show(frame);
    fill(cards, ownCards(frame));
    fill(caption, place < round.frames.length - 1 && `${capital(frame.moment)}: `, frame.status);
    drawOverview();
    drawDetail();
  }

  function drawOverview() {
    const now = round.frames[place].move, onpick = (move) => toVerdict(placeOf(move));
    const item = (lesson) =>
      h("li", h("button", { type: "button", "data-key": lesson.move, "aria-pressed": String(lesson.move === now), onclick: () => onpick(lesson.move) },
        h("span", h("small", `${capital([lesson.moment, ...lesson.repeats].join(", "))} `), h("b", lesson.played.label), " instead of ", h("b", lesson.choices[0].label)),
        h("span.cost", `−${costOf(lesson)}`)));
    fill(overview, h("h3", "Expected points"), graph({ lessons, result: round.result, last: round.frames.at(-1).move, now, onpick }), status,
      costliest(lessons).length > 0 ? [h("h3", "The costliest decisions"), h("ol.costliest", costliest(lessons).map(item))]
        : isDone && h("p", lessons.length ? "No decision was worse than another beyond doubt." : "This seat had no decision to make."), habits);
  }

  function drawDetail() {
    const frame = round.frames[place], lesson = lessons.find(({ move }) => move === frame.move);
    const waiting = decisions?.includes(frame.move) ? "The coach has yet to weigh this decision." : "There is no decision to weigh here. » goes to the next.";
    fill(detail, lesson
      ? [h("h2", { class: lesson.costly ? "worse" : "fine" }, verdict(lesson)), choices(lesson, game.teams[0].length > 1), explanation(lesson), hiddenCards(lesson, frame.seats, game.faces)]
      : h("p.faint", waiting));
  }

  function hear(message) {
    if (message.type === "busy") return fill(status, progress(message.work));
    if (message.type === "round") {
      round = message;
      begin();
    }
    if (message.type === "decisions") decisions = message.moves;
    if (message.type === "lesson") lessons.push(message);
    fill(status, lessons.length
      ? progress(`Weighed ${lessons.length} of ${decisions.length} decisions`, lessons.length / decisions.length)
      : progress("Getting the coach ready, which is slow the first time"));
    drawOverview();
    if (message.move === round.frames[place].move) drawDetail();
  }

  async function findHabits() {
    const found = [];
    try {
      for (const [number, other] of paths.entries()) {
        const own = other === path ? lessons : [];
        fill(habits, progress(`Looking at round ${number + 1} of ${paths.length}`, number / paths.length));
        if (other !== path) await follow(other, body, signal, (message) => message.type === "lesson" && own.push(message));
        found.push(...costliest(own));
      }
      fill(habits, h("h3", `Habits in ${paths.length} rounds`), recurring(found));
    } catch (error) {
      fill(habits, problem(error.message));
    }
  }

  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!round || !step || isTaken(event)) return;
    if (event.shiftKey) toDecision(step);
    else browse(place + step);
  }, { signal });

  follow(path, body, signal, hear).then(() => {
    const first = costliest(lessons)[0] ?? lessons[0];
    isDone = true;
    element.classList.add("done");
    fill(status);
    fill(habits, paths.length > 1 && button(`Find habits in all ${paths.length} rounds`, findHabits, "quiet"));
    show(first && !isBrowsing ? placeOf(first.move) : place);
  }, (error) => fill(status, problem(error.message)));
  return element;
}

/** A round's costly lessons, the worst first. Each message lists those so far, with repeats merged. */
function costliest(lessons) {
  return (lessons.at(-1)?.costliest ?? []).map(({ move, repeats }) => ({ ...lessons.find((lesson) => lesson.move === move), repeats }));
}

function recurring(lessons) {
  const kinds = [...new Set(lessons.map(({ habit }) => habit))].map((title) => lessons.filter(({ habit }) => habit === title));
  const sum = (alike) => alike.reduce((total, { played }) => total + played.gap, 0);
  const items = kinds.filter((alike) => alike.length > 1).sort((a, b) => sum(b) - sum(a)).map((alike) =>
    h("li", `${capital(alike[0].habit)}: ${alike.length} times, `, h("span.cost", `${sum(alike).toFixed(alike[0].decimals)} points`)));
  return items.length ? h("ul.reasons", items) : h("p", "No kind of mistake came up twice.");
}

function verdict(lesson) {
  const { played, choices: [best] } = lesson;
  if (!played.gap) return `${capital(played.label)}: nothing did better`;
  if (lesson.costly) return `Better: ${best.label}, which gains ${costOf(lesson)} points`;
  return `${capital(played.label)} was not clearly worse than ${best.label}`;
}
