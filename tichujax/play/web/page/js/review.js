// Stepping through one round from one seat, beside the coach's findings as they come in.

import { follow } from "./api.js";
import { button, capital, fill, h, isTaken, problem, progress } from "./dom.js";
import { Felt } from "./felt.js";
import { choices, hiddenCards, ownCards, within } from "./findings.js";
import { graph } from "./graph.js";

export function review(menu, path, body, signal) {
  const status = h("div"), board = h(".board"), overview = h("section.panel.overview"), detail = h("section.panel.detail");
  const cards = h("div"), caption = h("p.prompt"), slider = h("input", { type: "range", min: 0, value: 0, "aria-label": "Move" });
  const element = h(".review", status);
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
  const costliest = () => lessons.filter(({ costly }) => costly).sort((a, b) => b.played.gap - a.played.gap);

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
    fill(caption, place < round.frames.length - 1 && `Move ${frame.move}: `, frame.status);
    drawOverview();
    drawDetail();
  }

  function drawOverview() {
    const now = round.frames[place].move, onpick = (move) => toVerdict(placeOf(move));
    const item = ({ move, played, choices: [best], decimals }) =>
      h("li", h("button", { type: "button", "data-key": move, "aria-pressed": String(move === now), onclick: () => onpick(move) },
        h("span", h("small", `Move ${move} `), h("b", played.label), " instead of ", h("b", best.label)),
        h("span.cost", `−${within(played.gap, played.gap_error, decimals)}`)));
    fill(overview, h("h3", "Expected points"), graph({ lessons, result: round.result, last: round.frames.at(-1).move, now, onpick }), status,
      costliest().length > 0 ? [h("h3", "The costliest decisions"), h("ol.costliest", costliest().map(item))]
        : isDone && h("p", lessons.length ? "No decision was worse than another beyond doubt." : "This seat had no decision to make."));
  }

  function drawDetail() {
    const frame = round.frames[place], lesson = lessons.find(({ move }) => move === frame.move);
    const waiting = decisions?.includes(frame.move) ? "The coach has yet to weigh this decision." : "There is no decision to weigh here. » goes to the next.";
    fill(detail, lesson
      ? [h("h2", { class: lesson.costly ? "worse" : "fine" }, verdict(lesson)), choices(lesson, game.teams[0].length > 1), hiddenCards(lesson, frame.seats, game.faces)]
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

  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!round || !step || isTaken(event)) return;
    if (event.shiftKey) toDecision(step);
    else browse(place + step);
  }, { signal });

  follow(path, body, signal, hear).then(() => {
    const first = costliest()[0] ?? lessons[0];
    isDone = true;
    element.classList.add("done");
    fill(status);
    show(first && !isBrowsing ? placeOf(first.move) : place);
  }, (error) => fill(status, problem(error.message)));
  return element;
}

function verdict({ played, choices: [best], costly, decimals }) {
  const gain = `${within(played.gap, played.gap_error, decimals)} points`;
  if (played.action === best.action) return `${capital(played.label)}: nothing did better`;
  if (costly) return `Better: ${best.label}, which gains ${gain}`;
  return `${capital(played.label)} was within the error of ${best.label}`;
}
