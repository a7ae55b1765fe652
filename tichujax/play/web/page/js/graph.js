// The points that a seat could expect at each of its decisions, and what each choice gave away.

import { capital, svg } from "./dom.js";
import { signed } from "./scores.js";

const WIDTH = 440, HEIGHT = 170, LEFT = 44, MARGIN = 12;

/** `last` is the number of the round's end, and `now` that of the move in view. */
export function graph({ lessons, result, last, now, onpick }) {
  const ends = result === null ? [] : [[last, result]];
  const top = ({ choices, played, costly }) => (costly ? choices[0] : played).value; // a gap within its error is not drawn
  const values = [0, ...lessons.flatMap((lesson) => [top(lesson), lesson.played.value]), ...ends.map(([, value]) => value)];
  const step = roundStep((Math.max(...values) - Math.min(...values)) / 4 || 1);
  const low = Math.floor(Math.min(...values) / step), high = Math.max(Math.ceil(Math.max(...values) / step), low + 1);
  const x = (move) => LEFT + ((move - 1) / Math.max(last - 1, 1)) * (WIDTH - LEFT - MARGIN);
  const y = (value) => HEIGHT - MARGIN - ((value / step - low) / (high - low)) * (HEIGHT - 2 * MARGIN);
  const levels = Array.from({ length: high - low + 1 }, (_, n) => (low + n) * step);
  const corners = [...lessons.flatMap((lesson) => [[lesson.move, top(lesson)], [lesson.move, lesson.played.value]]), ...ends];
  const mark = ({ move, moment, choices, played, costly, decimals }) =>
    svg("g.mark", { class: [costly && "costly", move === now && "now"], onclick: () => onpick(move) },
      svg("title", `${capital(moment)}: ${played.label}, ${signed(played.value, decimals)}`),
      svg("rect", { x: x(move) - 6, width: 12, y: 0, height: HEIGHT }),
      svg("line", { x1: x(move), x2: x(move), y1: y(top({ choices, played, costly })), y2: y(played.value) }),
      svg("circle", { cx: x(move), cy: y(played.value), r: costly ? 5 : 3.5 }));
  return svg("svg.graph", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Expected points, move by move" },
    levels.map((level) => [
      svg("line.level", { class: !level && "zero", x1: LEFT, x2: WIDTH - MARGIN, y1: y(level), y2: y(level) }),
      svg("text", { x: LEFT - 6, y: y(level) + 4 }, signed(level)),
    ]),
    svg("line.cursor", { x1: x(now), x2: x(now), y1: 0, y2: HEIGHT }),
    svg("polyline", { points: corners.map(([move, value]) => `${x(move)},${y(value)}`).join(" ") }),
    ends.map(([move, value]) => svg("circle.end", { cx: x(move), cy: y(value), r: 4 }, svg("title", `The result: ${signed(value)}`))),
    lessons.map(mark));
}

function roundStep(least) {
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * [1, 2, 5, 10].find((factor) => factor * unit >= least);
}
