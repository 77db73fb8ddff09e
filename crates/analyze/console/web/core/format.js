// Numbers and times, for people.

/** @type {Record<string, number>} */
const SUFFIXES = { n: 1e-9, u: 1e-6, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 };

/**
 * A Kubernetes quantity, such as `250m` or `2Gi`.
 * @param {string | number | undefined} text
 */
export function quantity(text) {
  const [, number, suffix] = /^([-+.\d]+(?:[eE][-+]?\d+)?)(\w*)$/.exec(String(text)) ?? ["", "0", ""];
  const factor = suffix.endsWith("i") ? 1024 ** ("KMGTPE".indexOf(suffix[0]) + 1) : (SUFFIXES[suffix] ?? 1);
  return Number(number) * factor;
}

/** @param {number} value */
export function number(value) {
  const notation = Math.abs(value) >= 100_000 ? "compact" : "standard";
  const digits =
    Math.abs(value) >= 100 && notation === "standard" ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en", { notation, ...digits });
}

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(5, Math.max(0, Math.floor(Math.log2(value) / 10)));
  return `${number(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** @param {number} value */
export function cores(value) {
  return value > 0 && value < 1 ? `${number(value * 1000)} m` : number(value);
}

/** @param {number} share */
export function percent(share) {
  return `${number(share * 100)}%`;
}

/** @param {number} amount @param {string} noun */
export function count(amount, noun) {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${Math.max(0, Math.floor(seconds))}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

/**
 * The analyser writes a time without a year as `--03-04T05:06:07`.
 * @param {string | null | undefined} stamp
 */
export function time(stamp) {
  return (stamp ?? "").replace(/^--/, "").replace("T", " ").replace(/\.\d+/, "");
}
