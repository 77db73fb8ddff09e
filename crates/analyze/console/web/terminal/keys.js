// What an xterm sends for the keys that type no text.

/** @type {Record<string, string>} */
const CURSOR = { ArrowUp: "A", ArrowDown: "B", ArrowRight: "C", ArrowLeft: "D", Home: "H", End: "F" };
/** @type {Record<string, string>} */
const FIXED = {
  Enter: "\r",
  Backspace: "\x7f",
  Tab: "\t",
  Escape: "\x1b",
  Insert: "\x1b[2~",
  Delete: "\x1b[3~",
  PageUp: "\x1b[5~",
  PageDown: "\x1b[6~",
};

/**
 * Nothing for a key that is left to the browser: text, pasting, and Shift+Tab, which leaves the terminal.
 * @param {KeyboardEvent} event @param {boolean} isApplicationMode
 */
export function sequenceOf({ key, ctrlKey, altKey, metaKey, shiftKey, isComposing }, isApplicationMode) {
  if (metaKey || isComposing || (shiftKey && (ctrlKey || key === "Tab" || key === "Insert"))) return undefined;
  if (key in CURSOR) return ctrlKey ? `\x1b[1;5${CURSOR[key]}` : `\x1b${isApplicationMode ? "O" : "["}${CURSOR[key]}`;
  if (key in FIXED) return FIXED[key];
  // AltGr comes as both Control and Alt.
  if (ctrlKey === altKey) return undefined;
  if (ctrlKey) return /^[a-uw-z[\\\] ]$/i.test(key) ? String.fromCharCode(key.charCodeAt(0) & 31) : undefined;
  return /^[a-z.]$/.test(key) ? `\x1b${key}` : undefined;
}
