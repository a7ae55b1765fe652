// Choosing a game and who sits where, or going back to a table.

import { ask } from "./api.js";
import { fan } from "./cards.js";
import { bar, button, capital, fill, h, problem, select } from "./dom.js";
import { forgetTable, keep, recall } from "./memory.js";
import { standings } from "./par.js";

const ME = "me", FRIEND = "friend"; // any other sitter is "agent NAME"

export function lobbyPage(menu) {
  const form = h("form.setup.panel", { onsubmit }), tiles = h(".tiles"), earlier = h("section.earlier"), trouble = h(".trouble");
  const name = h("input", { value: recall("name", ""), maxlength: menu.limits.name, placeholder: "Your name", autocomplete: "nickname" });
  const deal = h("button.primary.deal", "Deal");
  let game, sitters = recall("sitters"), pace = recall("pace", "normal");

  function choose(chosen) {
    const seats = chosen.teams.flat().length, before = sitters?.length === seats ? sitters : [ME];
    const known = new Set(optionsOf(chosen).map(([value]) => value));
    game = chosen;
    sitters = Array.from({ length: seats }, (_, n) => (known.has(before[n]) ? before[n] : `agent ${game.agents[0]}`));
    draw();
  }

  /** The host has one seat: giving it up, or taking another, swaps the two. */
  function seat(number, sitter) {
    if (sitter === ME) sitters[sitters.indexOf(ME)] = sitters[number];
    else if (sitters[number] === ME) sitters[(number + 1) % sitters.length] = ME;
    sitters[number] = sitter;
    draw();
  }

  function draw() {
    const titles = new Map(menu.games.map(({ title }) => [title, menu.games.filter((other) => other.title === title)]));
    const variants = titles.get(game.title), own = game.teams.find((team) => team.includes(sitters.indexOf(ME)));
    const role = (n) => (sitters[n] === ME || own.length < 2 ? "" : own.includes(n) ? "partner" : "opponent");
    fill(tiles, [...titles].map(([title, [first]]) =>
      h("button.tile", { type: "button", "data-key": title, "aria-pressed": String(title === game.title), onclick: () => choose(first) },
        fan(sampleOf(first.faces), { "aria-hidden": "true" }), h("b", title))));
    fill(form,
      h(".segments", variants.map((variant) => button(variant.variant, () => choose(variant), "", { "aria-pressed": String(variant === game) }))),
      h(".fields", sitters.map((sitter, n) =>
        h("label", h("span", `Seat ${n + 1} `, h("small", role(n))), select(`Seat ${n + 1}`, optionsOf(game), sitter, (value) => seat(n, value))))),
      h(".fields", h("label", h("span", "Your name"), name),
        h("label", h("span", "Pace"), select("Pace", menu.paces.map((x) => [x, capital(x)]), pace, (value) => (pace = value)))),
      trouble, deal);
  }

  function drawEarlier() {
    const tables = recall("tables", []);
    const row = ({ link, title, players, time }) => h("li",
      h("a", { href: `#seat/${link}` }, h("b", title), h("small", `${players} · ${new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`)),
      button("×", () => (forgetTable(link), drawEarlier()), "quiet", { "aria-label": "Forget this table" }));
    fill(earlier, tables.length > 0 && [h("h2", "Your tables"), h("ul", tables.map(row))]);
  }

  async function onsubmit(event) {
    event.preventDefault();
    const places = sitters.map((x) => (x === ME ? { name: name.value } : x === FRIEND ? { name: "" } : { agent: x.slice("agent ".length) }));
    for (const [key, value] of Object.entries({ name: name.value.trim(), pace, game: game.game, sitters })) keep(key, value);
    deal.disabled = true;
    try {
      location.hash = `seat/${(await ask("tables", { game: game.game, places, host: sitters.indexOf(ME), pace })).link}`;
    } catch (error) {
      deal.disabled = false;
      fill(trouble, problem(error.message));
    }
  }

  choose(menu.games.find((other) => other.game === recall("game")) ?? menu.games[0]);
  drawEarlier();
  const links = h("nav.tabs", h("a.button.quiet", { href: "#coach" }, "Coach"), menu.advised && h("a.button.quiet", { href: "#advice" }, "Advice"));
  return h(".page", bar("tichujax", links), h("main.lobby", h("h2", "A new table"), tiles, form, standings(menu), earlier));
}

function optionsOf(game) {
  return [[ME, "You"], [FRIEND, "A friend, by link"], ...game.agents.map((agent) => [`agent ${agent}`, `${capital(agent)} agent`])];
}

function sampleOf(faces) {
  const back = ["", "", ""];
  return faces.length ? [0.45, 0.7, 1].map((share) => faces[Math.floor(share * (faces.length - 1))]) : [back, back];
}
