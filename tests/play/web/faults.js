// Returns what is wrong with a table's layout: parts that overlap, leave the screen or are cut off.
() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)].filter((x) => x.getClientRects().length);
  const box = (x) => x.getBoundingClientRect(), called = (x) => `${x.className || x.tagName} "${x.textContent.slice(0, 24)}"`;
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  const holds = (a, b) => a.left - 1 <= b.left && b.right <= a.right + 1 && a.top - 1 <= b.top && b.bottom <= a.bottom + 1;
  const faults = [], screen = new DOMRect(0, 0, innerWidth, innerHeight);

  const toRead = ".taking .play .corner, .climbing .play:not(.beaten) .card, .pile .card";
  const parts = all(`${toRead}, .name, .label, .badge, .bubble, .held, .pile small, .report, .note, .prompt,
    .controls :is(button, input), .hand .card > .corner > :first-child, .banner > *, .notice, .bar`);
  parts.forEach((part, n) => {
    if (!holds(screen, box(part))) faults.push(`${called(part)} leaves the screen`);
    for (const other of parts.slice(n + 1)) {
      const isOne = part.contains(other) || [".fan", ".hand"].some((group) => part.closest(group)?.contains(other));
      if (!isOne && overlap(box(part), box(other))) faults.push(`${called(part)} overlaps ${called(other)}`);
    }
  });
  for (const corner of all(".taking .play .corner")) {
    const { x, y, width } = box(corner), found = document.elementsFromPoint(x + width / 2, y + width * 1.6); // its suit
    if (!found.find((x) => x.matches(".play .card"))?.contains(corner)) faults.push(`${called(corner)} lies under another card`);
  }
  for (const card of all(".play .card, .pile .card")) if (box(card).width < 26) faults.push(`${called(card)} is too small to read`);
  for (const place of all(".held.open .place")) if (box(place).width < 10) faults.push(`${called(place)} of an open hand is covered`);
  for (const seat of all(".seat")) {
    const [plate = seat] = all(".plate", seat);
    for (const badge of all(".badge", seat)) if (!holds(box(plate), box(badge))) faults.push(`${called(badge)} is not on its seat's plate`);
  }
  for (const x of all(".side, .result .scroll, .points td")) if (x.scrollWidth > x.clientWidth + 1) faults.push(`${called(x)} is cut off`);
  const table = document.querySelector(".table");
  if (table.scrollHeight > table.clientHeight + 1) faults.push(`the table needs ${table.scrollHeight - table.clientHeight} px more`);
  return faults;
}
