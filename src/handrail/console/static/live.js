// The one way in which a page stays current: it is fetched again, and what the server changed is
// applied. No connection is held open, so any number of tabs can work at once.
//
// The new page is compared with the one that the server sent before, not with the one on screen.
// Whatever the reader or a script has changed therefore stays: typing, focus, ticks and scrolling.

import { $, $$, request } from "./server.js";

/** Milliseconds between fetches, for each `data-pace` that the server gives the page. */
const PACES = { working: 200, waiting: 1000, idle: 2500 };
const HIDDEN = 15_000;
const PATIENCE = 10_000;

/** For each node of the page as it was served, the node on screen. */
const onScreen = new WeakMap();
let served = pair(document.body.cloneNode(true), document.body);
let latest = 0;
let timer;
let failures = 0;

/**
 * Brings the page up to date, after moving to the address `to` if one is given.
 * Resolves to whether that worked. If it did not, it is tried again until it does.
 */
export async function refresh(to) {
  if (to) history.replaceState(null, "", to);
  const turn = ++latest;
  clearTimeout(timer);
  const headers = {
    "Handrail-Has": $("[data-has]", served)?.dataset.has ?? "",
    // What the reader is working in, so that the server does not fold it into something else.
    "Handrail-Keep": $$("[data-keep]").map((each) => each.dataset.keep).join(" "),
  };
  const { status, body } = await request(location.href, { headers, signal: AbortSignal.timeout(PATIENCE) }).catch(() => ({}));
  if (turn !== latest) return false;
  // A proxy's error page is not ours, and a server that is busy or failing may recover.
  const isPage = body instanceof Document && $("#main", body) && status < 500 && status !== 429;
  failures = isPage ? 0 : failures + 1;
  $("#offline").textContent = failures > 1 ? "The server cannot be reached, so this page may be out of date. Trying again…" : "";
  if (isPage) apply(body);
  schedule();
  return Boolean(isPage);
}

function schedule() {
  const wait = failures ? Math.min(500 * failures, 3000) : PACES[document.body.dataset.pace];
  if (wait) timer = setTimeout(refresh, document.hidden ? HIDDEN : wait);
}

const assets = (page) => $$("script, link", page).map((each) => each.outerHTML).join();

function apply(page) {
  if (assets(page.head) !== assets(document.head)) return location.reload(); // it is another page now
  document.title = page.title;
  if (page.body.isEqualNode(served)) return;
  document.dispatchEvent(new Event("refreshing"));
  morph(served, page.body);
  served = page.body;
  localise();
  document.dispatchEvent(new Event("refreshed"));
}

function pair(node, shown) {
  onScreen.set(node, shown);
  node.childNodes.forEach((child, at) => pair(child, shown.childNodes[at]));
  return node;
}

/** Children are matched by `data-key` or `id`, and otherwise in order. A new key gives a new element. */
function keyOf(node) {
  return `${node.nodeName} ${node.dataset?.key ?? node.getAttribute?.("id") ?? node.classList?.[0] ?? ""}`;
}

function morph(old, fresh) {
  const shown = onScreen.get(old);
  onScreen.set(fresh, shown);
  if (fresh.nodeType !== Node.ELEMENT_NODE) return void (old.data === fresh.data || rewrite(shown, fresh.data));
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) shown.setAttribute(name, value);
  const unmatched = Map.groupBy(old.childNodes, keyOf);
  const wanted = [...fresh.childNodes].map((child) => {
    const match = unmatched.get(keyOf(child))?.shift();
    if (!match) return onScreen.get(pair(child, document.importNode(child, true)));
    // The server may leave out what the page already has, and put an element with `data-same` there.
    child.dataset?.same || match.isEqualNode(child) ? child.replaceWith(match) : morph(match, child);
    return onScreen.get(match);
  });
  for (const gone of [...unmatched.values()].flat()) onScreen.get(gone).remove();
  // Only what is out of place is moved, since moving an element takes its focus away.
  wanted.forEach((child, at) => shown.childNodes[at] === child || shown.insertBefore(child, shown.childNodes[at] ?? null));
}

/** The start that is unchanged is left alone, so that a selection in a growing answer stays. */
function rewrite(node, text) {
  const { data } = node;
  let same = 0;
  while (same < data.length && data[same] === text[same]) same++;
  node.replaceData(same, data.length, text.slice(same));
}

function localise() {
  for (const time of $$("time[data-kind]")) {
    const style = time.dataset.kind === "time" ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" };
    const text = new Date(time.dateTime).toLocaleString([], { ...style, hourCycle: "h23" });
    if (time.firstChild.data !== text) time.firstChild.data = text;
  }
}

const isLive = () => failures || document.body.dataset.pace;
addEventListener("online", () => isLive() && refresh());
document.addEventListener("visibilitychange", () => !document.hidden && isLive() && refresh());
localise();
schedule();
