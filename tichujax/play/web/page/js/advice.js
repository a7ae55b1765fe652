// Advice on a real game of Tichu. The position is a text, which is typed or put together by taps.

import { follow } from "./api.js";
import { card, spoken, withChips } from "./cards.js";
import { bar, button, capital, fill, h, problem, progress } from "./dom.js";
import { Felt } from "./felt.js";
import { choices, explanation, hiddenCards, ownCards } from "./findings.js";
import { keep, recall } from "./memory.js";

const EXAMPLE = "hand: 4 9 9 k dr\ncards: 3 0 6\npartner: tichu\ngone: ph a a\nprevious: q";
const SEATS = ["me", "next", "partner", "previous"];
const MOVES = ["tichu", "grand", "pass", "wish", "bomb", "dragon to", ...SEATS];
const COUNTS = Array.from({ length: 15 }, (_, count) => String(count));
const RANKS = [...COUNTS.slice(2, 11), ..."JQKA"];
// By line: its help, the words on its keys, and whether it takes cards.
const LINES = {
  hand: ["The cards that you hold now.", [], true],
  cards: ["To start in mid-round: how many cards the next player, your partner and the previous player hold now.", COUNTS],
  out: ["If two players are out: who was first.", SEATS.slice(1)],
  gone: ["The cards of earlier plays that you remember. The others are sampled.", [], true],
  unplayed: ["Cards that you know another player still holds.", [], true],
  wish: ["A wish from an earlier trick that is still open.", RANKS],
  me: ["A call or a play of yours. Passes may be left out.", MOVES, true],
  next: ["A call or a play of the player after you.", MOVES, true],
  partner: ["A call or a play of your partner.", MOVES, true],
  previous: ["A call or a play of the player before you.", MOVES, true],
  gave: ["Your gifts: to the next player, your partner, the previous player.", [], true],
  got: ["The gifts from the next player, your partner, the previous player.", [], true],
  score: ["Type your team's points in the match, and the others'.", []],
};
const SHORT = { 1: "mahjong", ma: "mahjong", mj: "mahjong", hound: "dog", ph: "phoenix", dr: "dragon" };

const linesOf = (text) => text.split("\n").flatMap((line) => (line.includes("#") ? line : line.split(";")));
const wordsOf = (line) => line.split("#")[0].split(/[\s,:]+/).filter(Boolean);
const keyOf = (line) => wordsOf(line)[0]?.toLowerCase();

/** A typed card as the deck names it, in lower case. */
function nameOf(word) {
  const plain = word.toLowerCase().replace(/[=(].*/, "").replace(/^(10|[2-9tjqka])([rgbs])$/, "$2$1").replace(/^([rgbs])t$/, (_, suit) => `${suit}10`);
  return Object.hasOwn(SHORT, plain) ? SHORT[plain] : plain;
}

export function advicePage(menu, signal) {
  const faces = menu.games.find(({ game }) => game === menu.advised)?.faces ?? [];
  const text = h("textarea", { rows: 5, placeholder: EXAMPLE, "aria-label": "The position", spellcheck: "false", autocapitalize: "none" });
  const tabs = h(".segments"), help = h("p.faint"), keys = h(".keys"), entered = h("p.entered", { "aria-live": "polite" }), answer = h(".answer");
  const idea = h("input", { type: "text", placeholder: "such as 9 9, or pass", maxlength: 100, spellcheck: "false", autocapitalize: "none", oninput: () => draw() });
  let asking = new AbortController(), asked = null, at = 0; // `at` is the line that taps go to
  signal.addEventListener("abort", () => asking.abort());

  // Each suit ends with one of the special cards, so that it fills two rows of seven.
  const special = faces.filter(([, rank]) => rank.length > 2);
  const deck = [..."RGBS"].flatMap((suit, n) => [...faces.filter(([name, rank]) => name === suit + rank), special[n]]).filter(Boolean);
  const faceOf = (word) => faces.find(([name]) => name.toLowerCase() === nameOf(word));
  const lines = () => linesOf(text.value);
  const cardsOf = (line) => wordsOf(line.replace(/\b(wish|dragon to)\b.*/i, "")).slice(1);

  function write(all, next = all.length - 1) {
    text.value = all.map((line) => line.trim()).join("\n");
    at = next;
    text.scrollTop = (text.scrollHeight * at) / all.length - text.clientHeight / 2;
    draw();
  }

  /** Change the words that follow the current line's name. */
  function edit(change) {
    const [key = "hand", ...words] = wordsOf(lines()[at]), comment = /#.*/.exec(lines()[at]) ?? [];
    write(lines().with(at, [`${key}:`, ...change(words), ...comment].join(" ")), at);
  }

  function tap([name, rank]) {
    edit((words) => {
      const place = words.findIndex((word) => faceOf(word)?.[0] === name);
      if (words.at(-1) === "wish") return [...words, rank];
      return place < 0 ? [...words, name] : words.toSpliced(place, 1);
    });
  }

  /** Each move gets a new line. Any other line is there once, and is gone back to. */
  function begin(key) {
    const all = lines().filter((line) => wordsOf(line).length > 1 || line.includes("#"));
    const place = SEATS.includes(key) ? -1 : all.findIndex((line) => keyOf(line) === key);
    write(place < 0 ? [...all, `${key}:`] : all, place < 0 ? all.length : place);
  }

  function takeBack() {
    if (wordsOf(lines()[at]).length > 1) edit((words) => words.slice(0, -1));
    else write(lines().toSpliced(at, 1), Math.max(at - 1, 0));
  }

  function draw() {
    const line = lines()[at], key = keyOf(line) ?? "hand", own = cardsOf(line).map(nameOf), named = lines().flatMap(cardsOf).map(nameOf);
    const [hint, words, takesCards] = Object.hasOwn(LINES, key) ? LINES[key] : ["", [], true];
    const count = own.reduce((sum, word) => sum + (faceOf(word) ? 1 : (/^(10|[2-9tjqka])+$/.exec(word)?.[0].replaceAll("10", "t").length ?? 0)), 0);
    const cardKey = (face, name = face[0].toLowerCase()) => h("button", {
      type: "button", "data-key": face[0], "aria-label": spoken(face), "aria-pressed": String(own.includes(name)),
      class: !own.includes(name) && named.includes(name) && "named", onclick: () => tap(face),
    }, card(face));
    const offered = words.filter((word) => key === "out" || SEATS.includes(word) === /\bto\s*$/.test(line));
    keep("position", text.value);
    fill(tabs, Object.keys(LINES).map((name) => button(capital(name), () => begin(name), "", { "aria-pressed": String(name === key) })));
    fill(help, hint);
    fill(keys, offered.length > 0 && h(".segments", offered.map((word) => button(word, () => edit((before) => [...before, word])))),
      takesCards && h(".deck", deck.map((face) => cardKey(face))));
    fill(entered, h("b", capital(key), takesCards && count > 0 && `, ${count} card${count > 1 ? "s" : ""}`, ":"),
      wordsOf(line).slice(1).map((word) => h("span", withChips(word, faces))));
    answer.classList.toggle("stale", asked !== null && asked !== written());
  }

  const written = () => [...lines().map(wordsOf).filter((words) => words.length > 1), idea.value].join(";");

  async function onsubmit(event) {
    event.preventDefault();
    asking.abort();
    const { signal: own } = (asking = new AbortController()), waiting = progress("Thinking, which is slow the first time");
    const outdated = h("p.outdated", { role: "status" }, "The position has changed since this answer. Press Advise again.");
    asked = written();
    write(lines(), at);
    fill(answer, outdated, waiting).scrollIntoView({ block: "nearest" });
    try {
      await follow("advice", { position: text.value, idea: idea.value }, own, (message) => {
        if (message.type === "advice") waiting.before(adviceOn(message, faces, outdated.nextSibling === waiting));
      });
      waiting.remove();
      answer.scrollIntoView({ block: "nearest" });
    } catch (error) {
      if (own.aborted) return;
      const fault = problem(error.message), line = /^line (\d+)/.exec(error.message)?.[1];
      if (line && asked === written()) write(lines(), line - 1);
      fill(answer, outdated, fill(fault, withChips(fault.textContent, faces))).scrollIntoView({ block: "nearest" });
    }
  }

  function start(position) {
    idea.value = "";
    write(linesOf(position));
  }

  function toCaret() {
    at = linesOf(text.value.slice(0, text.selectionStart)).length - 1;
    draw();
  }

  for (const event of ["input", "click", "keyup"]) text.addEventListener(event, toCaret);
  write(linesOf(recall("position", "")));
  const form = h("form.panel.position", { onsubmit }, text, tabs, help, keys, h("label", h("span", "Your own idea, to be weighed too"), idea),
    h("footer", entered, button("Example", () => start(EXAMPLE), "quiet"), button("Clear", () => start(""), "quiet"),
      button("⌫", takeBack, "", { "aria-label": "Remove the last word" }), h("button.primary", "Advise")));
  return h(".page", bar(["Advice", h("small", "on a real game of Tichu")]), h("main.study.advice", form, answer));
}

function adviceOn(advice, faces, isFirst) {
  const felt = new Felt(faces), { table } = advice;
  felt.show(table);
  return h("section.panel.detail", h("h2.fine", `${isFirst ? "Best" : "Then"}: ${advice.choices[0].label}`), choices(advice, true), explanation(advice),
    advice.assumptions.length > 0 && [h("h3", "What was assumed"), h("ul.faint.assumed", advice.assumptions.map((sentence) => h("li", sentence)))],
    isFirst && [h(".board.small", felt.element, ownCards(table)), hiddenCards(advice, table.seats, faces)]);
}
