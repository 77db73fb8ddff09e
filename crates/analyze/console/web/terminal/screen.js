// What an xterm would show: the control sequences that shells, editors and `top` use. It draws nothing itself.

/** @typedef {{ color?: string, background?: string, bold?: boolean, underline?: boolean, inverse?: boolean }} Pen */
/** @typedef {{ text: string, pen: Pen }} Cell */

/** @type {Cell} */
const BLANK = { text: " ", pen: {} };
/** A control sequence, a string such as a title, any other escape, or one character. */
const TOKEN =
  /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b[\]P^_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b([ -/]*[0-OQ-Z\\`-~])|([^\x1b])/uy;
const UNFINISHED = /^\x1b(\[[0-?]*[ -/]*|[\]P^_][^\x07\x1b]*\x1b?|[ -/]*)$/;
const LONGEST_SEQUENCE = 4096;
const WIDE = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\p{Emoji_Presentation}]/u;

export class Screen {
  /** @type {Cell[][]} */
  rows = [];
  /** Rows that have left the top, until the view takes them. @type {Cell[][]} */
  scrolledOff = [];
  x = 0;
  y = 0;
  width = 0;
  /** The private modes that are set: 1 is for the arrow keys, 7 wraps, 25 shows the cursor, and 2004 brackets a paste. */
  modes = new Set([7, 25]);

  /** @type {Pen} */
  #pen = {};
  #saved = { x: 0, y: 0 };
  #top = 0;
  #bottom = 0;
  #pending = "";
  /** The shell's screen, while a program has the other. @type {{ rows: Cell[][], x: number, y: number } | undefined} */
  #main;

  /** @param {number} width @param {number} height @param {(text: string) => void} reply */
  constructor(width, height, reply) {
    this.reply = reply;
    this.resize(width, height);
  }

  /** @param {number} width @param {number} height */
  resize(width, height) {
    const excess = Math.max(0, this.y + 1 - height);
    this.scrolledOff.push(...this.rows.splice(0, excess));
    this.width = width;
    this.rows = Array.from({ length: height }, (_, y) =>
      Array.from({ length: width }, (_, x) => this.rows[y]?.[x] ?? BLANK),
    );
    [this.#top, this.#bottom] = [0, height - 1];
    this.#move(this.x, this.y - excess);
  }

  /** A sequence may be cut between two calls. @param {string} output */
  write(output) {
    const text = this.#pending + output;
    this.#pending = "";
    for (let at = 0; at < text.length; ) {
      TOKEN.lastIndex = at;
      const found = TOKEN.exec(text);
      if (!found && text.length - at < LONGEST_SEQUENCE && UNFINISHED.test(text.slice(at))) {
        this.#pending = text.slice(at);
        return;
      }
      at += found?.[0].length ?? 1;
      const [, parameters, command, escape, character] = found ?? [];
      if (command) this.#control(command, parameters);
      else if (escape) this.#escape(escape);
      else if (character) this.#character(character);
    }
  }

  /** @param {string} character */
  #character(character) {
    if (character === "\r") this.x = 0;
    else if ("\n\v\f".includes(character)) this.#lineFeed();
    else if (character === "\b") this.#move(Math.min(this.x, this.width - 1) - 1, this.y);
    else if (character === "\t") this.#move((this.x | 7) + 1, this.y);
    else if (/\p{Mark}/u.test(character)) this.#combine(character);
    else if (!/\p{Cc}/u.test(character)) this.#print(character);
  }

  /** @param {string} text */
  #print(text) {
    const cells = WIDE.test(text) ? [text, ""] : [text];
    // The cursor rests past the last column until there is more to print.
    if (this.x + cells.length > this.width) {
      if (this.modes.has(7)) this.#escape("E");
      else this.x = this.width - cells.length;
    }
    for (const cell of cells) this.rows[this.y][this.x++] = { text: cell, pen: this.#pen };
  }

  /** @param {string} mark */
  #combine(mark) {
    const cell = this.rows[this.y][this.x - 1];
    if (cell && cell.text.length < 8) this.rows[this.y][this.x - 1] = { ...cell, text: cell.text + mark };
  }

  /** @param {string} escape */
  #escape(escape) {
    if (escape === "7") this.#saved = { x: this.x, y: this.y };
    if (escape === "8") this.#move(this.#saved.x, this.#saved.y);
    if (escape === "E") this.x = 0;
    if (escape === "D" || escape === "E") this.#lineFeed();
    if (escape === "M" && this.y === this.#top) this.#scroll(this.#top, -1);
    else if (escape === "M") this.#move(this.x, this.y - 1);
    if (escape === "c") {
      [this.#pen, this.modes, this.#main] = [{}, new Set([7, 25]), undefined];
      this.#control("r", "");
      this.#control("J", "2");
    }
  }

  /** @param {string} command @param {string} parameters */
  #control(command, parameters) {
    const numbers = parameters.replace("?", "").split(/[;:]/).map(Number);
    if (parameters.startsWith("?"))
      return "hl".includes(command) && numbers.forEach((mode) => this.#setMode(mode, command === "h"));
    if (numbers.some(Number.isNaN)) return;
    const { x, y, width } = this;
    const [row, n] = [this.rows[y], numbers[0] || 1];
    const blanks = () => Array(Math.min(n, width - x)).fill(this.#erased());
    const isInRegion = y >= this.#top && y <= this.#bottom;
    /** @type {Record<string, () => unknown>} */
    const commands = {
      A: () => this.#move(x, y - n),
      B: () => this.#move(x, y + n),
      C: () => this.#move(x + n, y),
      D: () => this.#move(x - n, y),
      E: () => this.#move(0, y + n),
      F: () => this.#move(0, y - n),
      G: () => this.#move(n - 1, y),
      H: () => this.#move((numbers[1] || 1) - 1, n - 1),
      f: () => commands.H(),
      d: () => this.#move(x, n - 1),
      J: () => this.#eraseScreen(numbers[0]),
      K: () => this.#eraseRow(numbers[0]),
      L: () => isInRegion && this.#scroll(y, -n),
      M: () => isInRegion && this.#scroll(y, n),
      S: () => this.#scroll(this.#top, n),
      T: () => this.#scroll(this.#top, -n),
      P: () => row.splice(x, width, ...row.slice(x + n), ...blanks()),
      X: () => row.fill(this.#erased(), x, x + n),
      "@": () => row.splice(x, width, ...[...blanks(), ...row.slice(x)].slice(0, width - x)),
      m: () => (this.#pen = restyled(this.#pen, numbers)),
      n: () => n === 6 && this.reply(`\x1b[${y + 1};${Math.min(x + 1, width)}R`),
      r: () => this.#setRegion(n - 1, Math.min(numbers[1] || Infinity, this.rows.length) - 1),
      s: () => this.#escape("7"),
      u: () => this.#escape("8"),
    };
    commands[command]?.();
  }

  /** @param {number} mode @param {boolean} isSet */
  #setMode(mode, isSet) {
    if (isSet) this.modes.add(mode);
    else this.modes.delete(mode);
    if (![47, 1047, 1049].includes(mode) || isSet === Boolean(this.#main)) return;
    const { rows, x, y } = this;
    Object.assign(this, this.#main ?? { rows: [] });
    this.#main = isSet ? { rows, x, y } : undefined;
    this.resize(this.width, rows.length);
  }

  /** @param {number} top @param {number} bottom */
  #setRegion(top, bottom) {
    if (top < bottom) [this.#top, this.#bottom] = [top, bottom];
    this.#move(0, 0);
  }

  /** @param {number} x @param {number} y */
  #move(x, y) {
    this.x = Math.max(0, Math.min(x, this.width - 1));
    this.y = Math.max(0, Math.min(y, this.rows.length - 1));
  }

  #lineFeed() {
    if (this.y !== this.#bottom) return this.#move(this.x, this.y + 1);
    if (this.#top === 0 && !this.#main) this.scrolledOff.push(this.rows[0]);
    this.#scroll(this.#top, 1);
  }

  /** Moves the rows from `top` to the region's end up, or down if `amount` is negative. @param {number} top @param {number} amount */
  #scroll(top, amount) {
    const region = this.rows.slice(top, this.#bottom + 1);
    region.forEach(
      (_, index) => (this.rows[top + index] = region[index + amount] ?? Array(this.width).fill(this.#erased())),
    );
  }

  /** @returns {Cell} */
  #erased() {
    return this.#pen.background ? { text: " ", pen: { background: this.#pen.background } } : BLANK;
  }

  /** @param {number} part 0 from the cursor, 1 up to it, 2 all. */
  #eraseRow(part) {
    this.rows[this.y].fill(this.#erased(), part === 0 ? this.x : 0, part === 1 ? this.x + 1 : this.width);
  }

  /** @param {number} part */
  #eraseScreen(part) {
    if (part > 2) return;
    const whole = this.rows.filter((_, y) => part === 2 || (part === 0 ? y > this.y : y < this.y));
    for (const row of whole) row.fill(this.#erased());
    this.#eraseRow(part);
  }
}

/** @param {Pen} pen @param {number[]} codes @returns {Pen} */
function restyled(pen, [code, ...rest]) {
  if (code === undefined) return pen;
  const part = Math.floor(code / 10) === 4 || code >= 100 ? "background" : "color";
  let next = { ...pen };
  if (code === 0) next = {};
  else if (code === 1 || code === 22) next.bold = code === 1;
  else if (code === 4 || code === 24) next.underline = code === 4;
  else if (code === 7 || code === 27) next.inverse = code === 7;
  else if (code === 38 || code === 48)
    next[part] = rest.shift() === 5 ? indexed(rest.shift() ?? 0) : `rgb(${rest.splice(0, 3)})`;
  else if (code === 39 || code === 49) delete next[part];
  else if (code >= 30 && code <= 47) next[part] = indexed(code % 10);
  else if (code >= 90 && code <= 107) next[part] = indexed((code % 10) + 8);
  return restyled(next, rest.slice(0, 32));
}

/** One of xterm's 256 colours. @param {number} index */
function indexed(index) {
  if (index < 16) return `var(--ansi-${index})`;
  if (index >= 232) return `rgb(${Array(3).fill(8 + (index - 232) * 10)})`;
  const levels = [36, 6, 1].map((unit) => Math.floor((index - 16) / unit) % 6);
  return `rgb(${levels.map((level) => (level ? 55 + level * 40 : 0))})`;
}
