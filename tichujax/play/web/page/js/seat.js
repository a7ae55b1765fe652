// The page of a seat at a live table.

import { Line } from "./api.js";
import { invitations, nameForm, options } from "./company.js";
import { Controls } from "./controls.js";
import { bar, button, fill, h, isTaken, problem, progress, refill } from "./dom.js";
import { Felt } from "./felt.js";
import { forgetTable, keepTable } from "./memory.js";
import { Par } from "./par.js";
import { result, sheet, standing, tricks } from "./scores.js";
import { dropSecondTaps } from "./taps.js";

const TABS = ["Tricks", "Score", "Options"];
const WIDE = matchMedia("(min-width: 1100px)"); // there the side panel is always open

export function seatPage(menu, signal, link) {
  const page = h(".room", bar("tichujax"), h("main.waiting", progress("Connecting")));
  const notice = (...content) => fill(page, bar("tichujax"), h("main.waiting", content));
  const hasMoved = dropSecondTaps(signal);
  const send = (request) => {
    if (!["check", "name", "pace"].includes(request.do)) hasMoved();
    line.send(request);
  };
  let table = null;
  const line = new Line(link, (message) => {
    if (message.type === "view") {
      table ??= new Table(page, menu, link, message, send);
      table.show(message);
    } else if (message.type === "closed") {
      table = null;
      if (message.reason.includes("no seat")) forgetTable(link);
      notice(problem(message.reason), h("a.button", { href: "#" }, "To the lobby"));
    } else if (message.type === "busy" || message.type === "dropped") {
      const work = message.work ?? "The connection is lost. Trying again";
      if (table) table.interrupt(work);
      else notice(progress(work, message.share), message.work && h("p.faint", "The first table of a game takes longest."));
    } else {
      table?.warn(message.type === "slow" && "Waiting for the server");
      table?.controls.hear(message);
    }
  }, signal);
  addEventListener("keydown", (event) => table?.key(event), { signal });
  WIDE.addEventListener("change", () => table?.openTab(), { signal });
  signal.addEventListener("abort", () => table?.interrupt(""));
  return page;
}

class Table {
  #menu; #link; #game; #send; #view; #felt; #par;
  #banner = h(".banner"); #notices = h(".notices"); #overlay = h(".overlay"); #tabs = h("nav.tabs"); #side = h("aside.side");
  #main; #tab = WIDE.matches ? TABS[0] : null;
  #isResultHidden = false; #wasInterrupted = false;
  #asksName = true; #isShared = false; // the notices, which the person can close

  constructor(page, menu, link, view, send) {
    this.#menu = menu;
    this.#link = link;
    this.#send = send;
    this.#game = menu.games.find(({ game }) => game === view.game);
    this.#felt = new Felt(this.#game.faces);
    this.#par = new Par(link, this.#game);
    this.controls = new Controls(this.#game, send);
    this.#main = h("main.table", { class: this.#game.style }, this.#felt.element, this.controls.element, this.controls.hand.element, this.#overlay);
    this.#main.addEventListener("pointerdown", () => WIDE.matches || this.openTab(null));
    fill(page, bar([this.#game.title, h("small", this.#game.variant)], this.#tabs), h(".strips", this.#banner, this.#notices), this.#main, this.#side);
  }

  show(view) {
    const isLive = this.#view && !this.#view.hands;
    if (view.turn !== this.#view?.turn) {
      this.#isResultHidden = false;
      this.#overlay.classList.toggle("late", Boolean(isLive && view.hands && view.pace.move)); // the last move is seen first
    }
    // After a lost connection, the other page may be this one's old socket.
    this.#isShared ||= !view.alone && !this.#wasInterrupted && view.pages > (this.#view?.pages ?? 1);
    this.#view = view;
    this.#felt.show(view);
    this.#par.show(view);
    this.controls.show(view, this.#wasInterrupted);
    this.#main.inert = this.#wasInterrupted = false;
    this.warn();
    this.#drawPanels();
    document.title = `${view.choices ? "● Your turn · " : ""}${this.#game.title}`;
    keepTable({ link: this.#link, title: `${this.#game.title}, ${this.#game.variant}`, players: standing(view), time: Date.now() });
  }

  openTab(name = WIDE.matches ? TABS[0] : null) {
    this.#tab = name;
    this.#drawPanels();
  }

  interrupt(work) {
    this.#main.inert = this.#wasInterrupted = true;
    this.warn(work);
  }

  /** Shows what the page waits for, or else any trouble at the server. */
  warn(work) {
    fill(this.#banner, work ? progress(work) : this.#view.trouble && problem(this.#view.trouble));
  }

  key(event) {
    const control = event.target.closest("button:not(.place), a");
    if (isTaken(event) || this.#main.inert || (event.key === "Enter" && (control || event.repeat))) return;
    if (this.#view.hands && event.key === "Enter") this.#overlay.querySelector(".next")?.click();
    else if (!this.controls.key(event.key)) return;
    else if (control === document.activeElement && !control.closest(".options")) control.blur(); // so that Enter plays
    event.preventDefault();
  }

  #drawPanels() {
    const view = this.#view, tab = this.#tab;
    const open = (name) => () => this.openTab(name === tab && !WIDE.matches ? null : name);
    const label = (name) => (name === "Tricks" && this.#game.style === "betting" ? "Moves" : name);
    refill(this.#tabs, tab, () => TABS.map((name) => button(label(name), open(name), "quiet", { "aria-pressed": String(name === tab) })));
    this.#side.hidden = !tab;
    const sources = { Tricks: view.tricks, Score: view.sheet, Options: [view.name, view.pace, view.finished] };
    const people = view.seats.map(({ name, side, away, ready }) => [name, side, away, ready]);
    refill(this.#side, [tab, sources[tab], tab !== "Options" && people], () => this.#sideContent());
    refill(this.#overlay, [people, view.hands && view.turn, this.#isResultHidden], () => this.#overlayContent());
    refill(this.#notices, [view.name, this.#asksName, this.#isShared], () => this.#noticesContent());
  }

  #noticesContent() {
    const notice = (kind, content, onclose) =>
      h(`.notice.${kind}`, content, button("×", () => (onclose(), this.#drawPanels()), "quiet", { "aria-label": "Close" }));
    return [
      this.#isShared && notice("shared", h("p", { role: "alert" }, "Your seat has been opened in another page, which sees your cards."), () => (this.#isShared = false)),
      this.#asksName && !this.#view.name && !this.#view.alone && notice("naming", nameForm("", this.#menu, this.#send), () => (this.#asksName = false)),
    ];
  }

  #sideContent() {
    const view = this.#view;
    if (this.#tab === "Options") return options(view, this.#menu, this.#link, this.#send);
    if (this.#tab === "Score") return sheet(view, this.#coachOf);
    const totals = view.sheet.rows.length > 0 && h(".standing", sheet({ ...view, sheet: { ...view.sheet, rows: [] } }));
    return this.#tab && [totals, tricks(view, this.#game.faces)];
  }

  #overlayContent() {
    const view = this.#view;
    const hide = (hidden) => () => {
      this.#isResultHidden = hidden;
      this.#overlay.classList.remove("late");
      this.#drawPanels();
    };
    if (!view.hands) return invitations(view, this.#menu);
    if (this.#isResultHidden) return button("Show the result", hide(false), "primary");
    return [invitations(view, this.#menu), result(view, {
      onnext: () => this.#send({ do: "next", turn: view.turn }),
      onundo: () => this.controls.undo(),
      onhide: hide(true),
      coach: this.#coachOf?.(view.sheet.rows.length - 1),
      isMatch: this.#game.match,
      faces: this.#game.faces,
      par: this.#par.element,
    })];
  }

  get #coachOf() {
    return this.#game.coached ? (row) => `#coach/${this.#link}/${row}` : null;
  }
}
