// The coach's page: for a round at a table, or for a file that the person uploads.

import { follow } from "./api.js";
import { bar, capital, fill, h, problem, progress, select } from "./dom.js";
import { review } from "./review.js";

export function coachPage(menu, signal, link, row) {
  if (!link) return uploadPage(menu, signal);
  const back = h("nav.tabs", h("a.button.quiet", { href: `#seat/${link}` }, "Back to the table"));
  const paths = Array.from({ length: Math.min(Number(row), 1000) + 1 }, (_, n) => `seats/${link}/coach/${n}`);
  return h(".page", bar(["Coach", h("small", `Round ${Number(row) + 1}`)], back),
    h("main.study", review(menu, `seats/${link}/coach/${row}`, {}, signal, paths)));
}

function uploadPage(menu, signal) {
  const picker = h("input", { type: "file", "aria-label": "A log or a record", onchange: () => picker.files[0] && open(picker.files[0]) });
  const name = h("b"), menus = h(".line"), flaws = h("div"), shown = h("div");
  let looking = new AbortController();
  signal.addEventListener("abort", () => looking.abort());

  function startAfresh() {
    looking.abort();
    looking = new AbortController();
    return looking.signal;
  }

  async function open(chosen) {
    const own = startAfresh();
    picker.value = ""; // or the same file, once repaired, could not be chosen again
    fill(name, chosen.name);
    fill(menus);
    fill(flaws);
    try {
      if (chosen.size > menu.limits.upload) throw new Error(`a file may take ${menu.limits.upload.toLocaleString("en")} bytes at most`);
      const file = new Blob([await chosen.arrayBuffer()]); // a copy, since the person may edit the file meanwhile
      await follow("upload", file, own, ({ work, rounds }) => {
        if (work) return fill(shown, progress(work));
        const damaged = rounds.filter(({ damage }) => damage), first = rounds.findIndex(({ damage }) => !damage);
        fill(flaws, damaged.length > 0 && h(".problem.flaws", { role: "alert" },
          h("b", `${damaged.length} of ${rounds.length} round${rounds.length > 1 ? "s" : ""} cannot be reviewed`),
          h("ul", damaged.map(({ damage }) => h("li", capital(damage))))));
        if (first < 0) fill(shown);
        else look(file, rounds, first, rounds[first].seat);
      });
    } catch (error) {
      if (!own.aborted) fill(shown, problem(error.message));
    }
  }

  function look(file, rounds, number, wanted) {
    const { names = [], damage } = rounds[number], seat = wanted in names ? wanted : 0, own = startAfresh();
    const titles = rounds.map((round, n) => [n, `Round ${n + 1}${round.cut_off ? " (cut off)" : round.damage ? " (damaged)" : ""}`]);
    fill(menus, select("Round", titles, number, (n) => look(file, rounds, n, seat)),
      !damage && select("Seat", [...names.entries()], seat, (n) => look(file, rounds, number, n)));
    const paths = rounds.flatMap((round, n) => (round.names?.includes(names[seat]) ? `upload/${n + 1}/${round.names.indexOf(names[seat])}` : []));
    fill(shown, damage ? problem(damage) : review(menu, `upload/${number + 1}/${seat}`, file, own, paths));
  }

  fill(shown, h("p.faint", "The coach steps through a round from one seat, and says what each decision cost. It uses only what that seat knew."));
  return h(".page", bar("Coach"), h("main.study",
    h("section.panel.upload", h("label", h("span", "A record (.jsonl), a Brettspielwelt log (.tch) or a poker hand (.phh)"), h("span.line", picker, name)), menus),
    flaws, shown));
}
