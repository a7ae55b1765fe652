// Making elements. Texts only ever become text nodes, so a name cannot turn into markup.

/** h("button.primary", { onclick, "--x": 3 }, "Play"). Children that are null or false are left out. */
export function h(spec, ...content) {
  const [tag, ...classes] = spec.split(".");
  return filled(document.createElement(tag || "div"), classes, content);
}

export function svg(spec, ...content) {
  const [tag, ...classes] = spec.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, content);
}

/** Replace the children. One with the `data-key` of an old one takes over its focus, scrolling and half-typed text. */
export function fill(element, ...children) {
  const keyed = () => [...element.querySelectorAll("[data-key]")], focused = document.activeElement;
  const before = new Map(keyed().map((old) => [old.dataset.key, { old, scrolled: old.scrollTop }]));
  element.replaceChildren(...present(children));
  for (const child of keyed()) {
    const { old, scrolled } = before.get(child.dataset.key) ?? {};
    if (old === focused) child.focus({ preventScroll: true });
    if (scrolled) child.scrollTop = scrolled;
    if (old?.type !== "text" || old.defaultValue !== child.defaultValue) continue;
    child.value = old.value;
    child.setSelectionRange(old.selectionStart, old.selectionEnd);
  }
  return element;
}

const drawn = new WeakMap(); // by element: what it was last filled from

/** Fill the element only if its `source` has changed. A button that is replaced under a finger loses the tap. */
export function refill(element, source, content) {
  const key = JSON.stringify(source);
  if (key !== drawn.get(element)) fill(element, content());
  drawn.set(element, key);
}

export function button(label, onclick, kind = "", options = {}) {
  return h("button", { type: "button", class: kind, onclick, "data-key": label, ...options }, label);
}

/** `options` are pairs of a value and its label. */
export function select(label, options, chosen, onpick) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  const onchange = (event) => onpick(options[event.target.selectedIndex][0]);
  return h("select", { "aria-label": label, "data-key": label, onchange }, items);
}

/** Without a `share`, it does not know how far the work has got. */
export function progress(work, share) {
  return h(".progress", { role: "status" }, h("span.spinner"), h("span", `${work} …`),
    share !== undefined && h("progress", { value: Math.max(share, 0.04) }));
}

export const problem = (reason) => h("p.problem", { role: "alert" }, capital(reason));

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function bar(title, ...rest) {
  const home = h("a.home", { href: "#", "aria-label": "Lobby" }, h("img", { src: "icon.svg", alt: "" }));
  return h("header.bar", home, h("h1", title), rest);
}

/** Whether a key belongs to a field or to the browser, and so is no shortcut. */
export function isTaken(event) {
  return event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea");
}

function filled(element, classes, content) {
  const options = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(options)) {
    if (value === false || value === undefined || value === null) continue;
    if (name === "class") classes.push(...present([value]).flatMap((names) => names.split(" ")));
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes);
  element.append(...present(content));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}
