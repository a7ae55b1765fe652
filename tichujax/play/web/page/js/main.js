// The address after "#" says which page is shown. So a seat's link is never sent on as a referrer.

import { advicePage } from "./advice.js";
import { ask } from "./api.js";
import { useEmblems } from "./cards.js";
import { coachPage } from "./coach.js";
import { fill, h, problem } from "./dom.js";
import { lobbyPage } from "./lobby.js";
import { seatPage } from "./seat.js";

const PAGES = new Map([["seat", seatPage], ["coach", coachPage], ["advice", advicePage]]);

let visit = new AbortController(); // ends whatever the page has started

function route(menu) {
  const [name, ...parts] = location.hash.slice(1).split("/").map((part) => part.replace(/[^\w-]/g, ""));
  visit.abort();
  visit = new AbortController();
  document.title = "tichujax";
  fill(document.body, (PAGES.get(name) ?? lobbyPage)(menu, visit.signal, ...parts));
}

try {
  const menu = await ask("menu");
  useEmblems(menu.emblems);
  addEventListener("hashchange", () => route(menu));
  route(menu);
} catch (error) {
  fill(document.body, h("main.waiting", problem(error.message)));
}
