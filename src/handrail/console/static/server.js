// Talking to the server. All markup comes from its templates; text is only ever set as text.

export const base = document.documentElement.dataset.base;
export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

async function send(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached. Try again in a moment.");
  });
  const text = await response.text();
  const isJson = response.headers.get("content-type")?.includes("json");
  const body = isJson ? JSON.parse(text || "null") : new DOMParser().parseFromString(text, "text/html");
  if (response.ok) return body;
  const said = response.status === 401 && !url.endsWith("/session") && "You are signed out. Reload the page.";
  const message = said || (isJson ? body.detail : $("#problem", body)?.textContent) || `Error ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

/** A `body` that is text is JSON already, which is how a number keeps its digits. */
export function call(path, body = {}, { method = "POST", headers = {} } = {}) {
  body = typeof body === "string" ? body : JSON.stringify(body);
  return send(base + path, { method, body, headers: { "Content-Type": "application/json", ...headers } });
}

let latest = 0;

/** Fetches this page again, and brings the elements of these ids up to date. */
export async function refresh(...ids) {
  const turn = ++latest;
  const page = await send(location.href);
  if (turn !== latest) return false;
  document.title = page.title;
  for (const id of ids) patch(document.getElementById(id), page.getElementById(id));
  localise();
  return true;
}

/** A child whose key has not changed stays, with its focus and whatever was typed into it. */
export function patch(target, source) {
  for (const name of Object.keys(target.dataset)) if (!(name in source.dataset)) delete target.dataset[name];
  Object.assign(target.dataset, source.dataset);
  const old = new Map([...target.children].map((child) => [child.dataset.key, child]));
  const wanted = [...source.children].map((child) => {
    const kept = child.dataset.key && old.get(child.dataset.key);
    if (kept && "deep" in child.dataset) patch(kept, child);
    return kept || child;
  });
  const places = $$(":scope > .decision", target).map((form) => [form, form.offsetTop]);
  for (const child of [...target.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, at) => target.children[at] === child || target.insertBefore(child, target.children[at] ?? null));
  const before = places.map(([form]) => form);
  const gone = before.filter((form) => !form.isConnected);
  for (const form of $$(":scope > .decision", target)) {
    if (!before.includes(form)) form.dispatchEvent(new CustomEvent("replaced", { bubbles: true, detail: gone }));
  }
  // A click that was meant for one call must not land on another that has just taken its place.
  const stayed = places.filter(([form, top]) => form.isConnected && form.offsetTop === top).map(([form]) => form);
  if (stayed.length < places.length) {
    for (const form of $$(":scope > .decision", target)) if (!stayed.includes(form)) pause(form);
  }
}

function pause(form) {
  const set = (isOff) => $$("button", form).forEach((button) => (button.disabled = isOff));
  set(true);
  setTimeout(set, 800, false);
}

export function localise() {
  for (const time of $$("time[data-kind]")) {
    const style = time.dataset.kind === "time" ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" };
    time.textContent = new Date(time.dateTime).toLocaleString([], { ...style, hourCycle: "h23" });
    delete time.dataset.kind;
  }
}

let hiding;

export function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(hiding);
  hiding = setTimeout(() => ($("#toast").textContent = ""), 5000);
}
