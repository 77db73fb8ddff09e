// Builds and updates elements. Text is only ever put in as text, and the content security policy holds that.

/** @typedef {Node | string | number | null | undefined | false} Piece */
/** @typedef {Piece | Piece[] | (Piece | Piece[])[]} Child */
/** @typedef {Record<string, any>} Attributes A function is a handler, and `style` maps properties to values. */

const SVG_TAGS = new Set(["svg", "path", "line", "rect", "circle"]);

/** @type {WeakMap<Element, string[]>} */
const handlerNames = new WeakMap();

/**
 * `h("a.button", { href }, "Open")`
 * @template {HTMLElement} [E=HTMLElement]
 * @param {string} selector
 * @param {Attributes} [attributes]
 * @param {...Child} children
 * @returns {E}
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  /** @type {any} */
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element[name] = value;
      handlerNames.set(element, [...(handlerNames.get(element) ?? []), name]);
    } else if (name === "style") {
      for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
    } else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  if (classes.length) element.classList.add(...classes);
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/** @param {Child[]} children */
function nodesOf(children) {
  const pieces = children.flat(2).filter((piece) => piece != null && piece !== false && piece !== "");
  return pieces.map((piece) => (piece instanceof Node ? piece : new Text(String(piece))));
}

/**
 * Gives `parent` these children, changing only what differs, so that focus, selection and open details survive.
 * The new nodes may be thrown away, so none may be one that the caller keeps.
 * @param {Element} parent
 * @param {...Child} children
 */
export function redraw(parent, ...children) {
  reconcile(parent, nodesOf(children));
}

/** @param {Element} parent @param {Node[]} wanted */
function reconcile(parent, wanted) {
  const present = [...parent.childNodes];
  wanted.forEach((node, index) => {
    const old = present[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof Element) update(old, node);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  });
  for (const extra of present.slice(wanted.length)) extra.remove();
}

/** @param {any} old @param {any} fresh */
function update(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const names = handlerNames.get(fresh) ?? [];
  for (const name of [...(handlerNames.get(old) ?? []), ...names]) old[name] = fresh[name];
  handlerNames.set(old, names);
  reconcile(old, [...fresh.childNodes]);
}

/**
 * Commands in backticks become code.
 * @param {string | null | undefined} text
 */
export function prose(text) {
  return (text ?? "").split("`").map((piece, index) => (index % 2 ? h("code", {}, piece) : piece));
}

/**
 * Marks each place where `text` holds `wanted`, in any case.
 * @param {string} text @param {string} wanted
 */
export function marked(text, wanted) {
  if (!wanted) return [text];
  const pattern = new RegExp(`(${wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
  return text.split(pattern).map((piece, index) => (index % 2 ? h("mark", {}, piece) : piece));
}

/**
 * Anything but a web address stays text.
 * @param {string} url
 */
export function outsideLink(url) {
  return /^https?:\/\//.test(url) ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, url) : url;
}
