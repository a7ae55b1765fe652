// The people at a table: invitations, one's own name, and the table's options.

import { button, capital, h, select } from "./dom.js";
import { keep } from "./memory.js";

const KEYS = [
  ["← →, Space", "go to a card, and pick it"],
  ["2 … 9, T, J, Q, K, A", "pick a card of that rank, or go to that wish or bid"],
  ["0 … 9", "type the amount of a bet"],
  ["Enter", "play the picked cards or the chosen amount, or follow the hint"],
  ["Esc", "put them back"],
  ["P, B", "pass, bomb"],
  ["H, U", "hint, undo"],
];

/** For whoever is missing. Only the host is given their links. */
export function invitations(view, menu) {
  const away = view.seats.filter((seat) => seat.away);
  const base = menu.address && isLocal() ? `http://${menu.address}/` : location.href.split("#")[0];
  const row = ({ name, link }) => {
    const field = h("input", { readonly: true, value: `${base}#seat/${link}`, "aria-label": `The link for ${name}`, onfocus: () => field.select() });
    const copy = ({ target }) => {
      field.select();
      if (document.execCommand("copy")) target.textContent = "Copied"; // the clipboard's own API needs HTTPS
    };
    return h(".line", h("b", name), field, button("Copy", copy));
  };
  const invited = away.filter((seat) => seat.link);
  return away.length > 0 && h(".invitations.panel", h("h2", `Waiting for ${away.map(({ name }) => name).join(" and ")}`),
    invited.length > 0 && [h("p.faint", "Send each friend the link to their seat."), invited.map(row),
      isLocal() && !menu.address && h("p.faint", "For a friend on another device, start the server with --host 0.0.0.0.")]);
}

export function nameForm(name, menu, send) {
  const field = h("input", { value: name, maxlength: menu.limits.name, placeholder: "Your name", "aria-label": "Your name", "data-key": "name", autocomplete: "nickname" });
  const onsubmit = (event) => {
    event.preventDefault();
    keep("name", field.value.trim());
    send({ do: "name", name: field.value });
  };
  return h("form.line", { onsubmit }, field, h("button", "Save"));
}

export function options(view, menu, link, send) {
  const paces = menu.paces.map((pace) => [pace, capital(pace)]);
  const agents = view.seats.filter((seat) => seat.agent);
  return [
    h("h3", "Your name"), nameForm(view.name, menu, send),
    view.hosting && [h("h3", "Pace"), select("Pace", paces, view.pace.name, (pace) => send({ do: "pace", pace }))],
    agents.length > 0 && [h("h3", "Agents"), h("dl", agents.map(({ name, agent }) => [h("dt", name), h("dd", agent)]))],
    h("h3", "Record"),
    view.finished ? h("a", { href: `api/seats/${link}/record` }, "Download the finished games") : h("p.faint", "It can be downloaded once the game is over, except after poker among people."),
    h("h3", "Keys"), h("dl", KEYS.map(([keys, meaning]) => [h("dt", keys), h("dd", meaning)])),
  ];
}

function isLocal() {
  return ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
}
