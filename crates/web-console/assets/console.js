// Keeps a page up to date by fetching it again and changing only what differs. An element that
// stays is never replaced, so it keeps the focus, its tick and whatever has been typed into it.

const PAUSE_MS = 3000;
const PATIENCE_MS = 15000;
/** More than any token has. */
const DECIMALS = 255;

/**
 * An element with an id is only ever itself, so a tick cannot pass to another payment.
 * @param {Node} node
 * @returns {string}
 */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName;
}

/**
 * Makes `old` look like `fresh`, which has the same key.
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    // The reader opens and closes a disclosure.
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }

  const spare = [...old.childNodes];
  const pairs = [...fresh.childNodes].map((child) => {
    const place = spare.findIndex((node) => keyOf(node) === keyOf(child));
    return { child, kept: place < 0 ? undefined : spare.splice(place, 1)[0] };
  });
  // First, so that what stays need not be moved, which would cost it the focus.
  for (const node of spare) node.remove();
  pairs.forEach(({ child, kept }, place) => {
    const there = old.childNodes[place] ?? null;
    if (kept !== there) old.insertBefore(kept ?? child, there);
    if (kept) update(kept, child);
  });
}

/** @returns {HTMLInputElement[]} */
function checkboxes() {
  return [...document.querySelectorAll("input")].filter((it) => it.type === "checkbox");
}

/** Says how many payments are ticked, and what they come to, with no digit lost. */
function showTicked() {
  const [output, ticked] = [
    document.getElementById("ticked"),
    checkboxes().filter((it) => it.checked),
  ];
  if (!output) return;
  /** @type {Map<string, bigint>} */
  const sums = new Map();
  for (const amount of ticked.flatMap((box) => box.dataset["amounts"]?.split(";") ?? [])) {
    const [, whole = "0", fraction = "", unit = ""] = /^(\d+)\.?(\d*) (.*)$/.exec(amount) ?? [];
    sums.set(unit, (sums.get(unit) ?? 0n) + BigInt(whole + fraction.padEnd(DECIMALS, "0")));
  }
  const totals = [...sums].map(([unit, sum]) => {
    const digits = sum.toString().padStart(DECIMALS + 1, "0");
    const fraction = digits.slice(-DECIMALS).replace(/0+$/, "").padEnd(2, "0");
    return `${BigInt(digits.slice(0, -DECIMALS)).toLocaleString("en")}.${fraction} ${unit}`;
  });
  const count = ticked.reduce((sum, box) => sum + Number(box.dataset["count"]), 0);
  output.textContent = count ? `${String(count)} ticked, for ${totals.join(" and ")}` : "";
}

/** @returns {Promise<boolean>} Whether the page is now up to date. */
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.status === 401) location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const [page, next] = [document.getElementById("page"), fresh.getElementById("page")];
  if (!page || !next) return false;
  document.title = fresh.title;
  update(page, next);
  showTicked();
  return true;
}

async function keepRefreshing() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    if (document.hidden) continue;
    const isCurrent = await refresh().catch(() => false);
    document.getElementById("offline")?.toggleAttribute("hidden", isCurrent);
  }
}

// It ticks what is there now. What arrives later is not selected.
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element) || target.id !== "select-all") return;
  const tick = checkboxes().some((box) => !box.checked);
  for (const box of checkboxes()) box.checked = tick;
  showTicked();
});
document.addEventListener("change", showTicked);

// Over plain HTTP a sign-in holds under a secret path. This port's storage remembers it, so that a
// link from a message or a bookmark finds the sign-in.
const scope = /^\/s\/[0-9a-f]{32}(?=\/)/.exec(location.pathname)?.[0];

if (document.getElementById("sign-in")) {
  const known = localStorage.getItem("scope");
  if (known && !scope) location.replace(`${known}/sign-in${location.search}`);
} else {
  document.documentElement.classList.add("has-script");
  void keepRefreshing();
  if (scope) localStorage.setItem("scope", scope);
}
