// Advice on a real game of Tichu. The position is a text, which is typed or put together by taps.

import { follow } from "./api.js";
import { card, spoken } from "./cards.js";
import { bar, button, capital, fill, h, problem, progress } from "./dom.js";
import { Felt } from "./felt.js";
import { choices, hiddenCards, ownCards } from "./findings.js";
import { keep, recall } from "./memory.js";

const EXAMPLE = "hand: 2 2 5 6 7 8 9 10 q q k a ph dr\npartner: tichu\nprevious: 1 wish 9";
const LINES = {
  hand: "The cards that you hold now.",
  gave: "Your gifts: to the next player, your partner, the previous player.",
  got: "The gifts from the next player, your partner, the previous player.",
  me: "A call or a play of yours. Passes may be left out.",
  next: "A call or a play of the player after you.",
  partner: "A call or a play of your partner.",
  previous: "A call or a play of the player before you.",
  score: "Your team's points in the match, and the others'.",
};
const WORDS = ["tichu", "grand", "pass", "wish", "bomb"];

export function advicePage(menu, signal) {
  const faces = menu.games.find(({ game }) => game === menu.advised)?.faces ?? [];
  const text = h("textarea", { rows: 7, placeholder: EXAMPLE, "aria-label": "The position", spellcheck: "false", autocapitalize: "none" });
  const help = h("p.faint", "Enter only what you know, a line at a time and in the order of play. Suits matter only for bombs.");
  const deck = h(".deck"), answer = h(".answer");
  let asking = new AbortController();
  signal.addEventListener("abort", () => asking.abort());

  function write(position) {
    text.value = position;
    text.scrollTop = text.scrollHeight;
    changed();
  }

  function changed() {
    const named = new Set(text.value.toLowerCase().split(/\W+/));
    keep("position", text.value);
    for (const place of deck.children) place.classList.toggle("named", named.has(place.dataset.key.toLowerCase()));
  }

  const add = (word) => write(`${text.value.trimEnd() || "hand:"} ${word}`);
  const begin = (line) => () => {
    fill(help, LINES[line]);
    write(`${text.value.trimEnd()}\n${line}:`.trimStart());
  };

  async function onsubmit(event) {
    event.preventDefault();
    asking.abort();
    const { signal: own } = (asking = new AbortController()), waiting = progress("Thinking, which is slow the first time");
    fill(answer, waiting).scrollIntoView({ block: "nearest" });
    try {
      await follow("advice", { position: text.value }, own, (message) => {
        if (message.type === "advice") waiting.before(adviceOn(message, faces, answer.firstChild === waiting));
      });
      waiting.remove();
      answer.scrollIntoView({ block: "nearest" });
    } catch (error) {
      if (own.aborted) return;
      fill(answer, problem(error.message)).scrollIntoView({ block: "nearest" });
      selectLine(text, Number(/^line (\d+)/.exec(error.message)?.[1]));
    }
  }

  const suitOf = ([name, rank]) => (rank.length > 2 ? "z" : name[0]); // the special cards come last
  fill(deck, [...faces].sort((a, b) => suitOf(a).localeCompare(suitOf(b))).map((face) =>
    h("button", { type: "button", "data-key": face[0], "aria-label": spoken(face), onclick: () => add(/wish\s*$/i.test(text.value) ? face[1] : face[0]) }, card(face))));
  text.addEventListener("input", changed);
  write(recall("position", ""));
  const form = h("form.panel.position", { onsubmit }, text,
    h(".segments", Object.keys(LINES).map((line) => button(capital(line), begin(line), "", { title: LINES[line] }))), help, deck,
    h(".segments", WORDS.map((word) => button(word, () => add(word))),
      button("⌫", () => write(text.value.replace(/\s*\S+\s*$/, "")), "", { "aria-label": "Remove the last word" })),
    h("footer", button("Example", () => write(EXAMPLE), "quiet"), button("Clear", () => write(""), "quiet"), h("button.primary", "Advise")));
  return h(".page", bar(["Advice", h("small", "on a real game of Tichu")]), h("main.study.advice", form, answer));
}

function adviceOn(advice, faces, isFirst) {
  const felt = new Felt(faces), { table } = advice;
  felt.show(table);
  return h("section.panel.detail", h("h2.fine", `${isFirst ? "Best" : "Then"}: ${advice.choices[0].label}`), choices(advice, true),
    isFirst && [h(".board.small", felt.element, ownCards(table)), hiddenCards(advice, table.seats, faces)]);
}

function selectLine(field, number) {
  const lines = field.value.split("\n");
  if (!lines[number - 1]) return;
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  field.focus({ preventScroll: true });
  field.setSelectionRange(start, start + lines[number - 1].length);
}
