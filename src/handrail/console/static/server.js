// Talking to the server. All markup comes from its templates; text is only ever set as text.

export const base = document.documentElement.dataset.base;
export const part = encodeURIComponent;
export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

const UNREACHABLE = "The server cannot be reached. Try again in a moment.";

/** Gives the status, and the body as JSON or as a page. A network failure has no status. */
export async function request(url, options) {
  try {
    const response = await fetch(url, options);
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json");
    return { status: response.status, body: isJson ? JSON.parse(text || "null") : new DOMParser().parseFromString(text, "text/html") };
  } catch {
    throw new Error(UNREACHABLE);
  }
}

/** A `body` that is text is JSON already, which is how a number keeps its digits. */
export async function call(path, body = {}, { method = "POST", headers = {} } = {}) {
  body = typeof body === "string" ? body : JSON.stringify(body);
  const { status, body: reply } = await request(base + path, { method, body, headers: { "Content-Type": "application/json", ...headers } });
  if (status < 300) return reply;
  const isSignedOut = status === 401 && !path.endsWith("/session");
  const said = reply instanceof Document ? $("#problem", reply)?.textContent : reply?.detail;
  throw Object.assign(new Error(isSignedOut ? "You are signed out. Reload the page." : said || UNREACHABLE), { status });
}

let hiding;

export function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(hiding);
  hiding = setTimeout(() => ($("#toast").textContent = ""), 8000);
}
