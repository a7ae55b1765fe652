// What this browser keeps between visits. Where it may keep nothing, the page works all the same.

const MOST_TABLES = 12;

export function recall(name, otherwise) {
  try {
    return JSON.parse(localStorage.getItem(`tichujax-1-${name}`)) ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function keep(name, value) {
  try {
    localStorage.setItem(`tichujax-1-${name}`, JSON.stringify(value));
  } catch {
    // storage is switched off, or full
  }
}

export function forgetTable(link) {
  keep("tables", recall("tables", []).filter((table) => table.link !== link));
}

export function keepTable(table) {
  forgetTable(table.link);
  keep("tables", [table, ...recall("tables", [])].slice(0, MOST_TABLES));
}
