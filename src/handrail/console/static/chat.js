// The Ask page: sending a message, and following its run.

import { $, base, call, refresh, toast } from "./server.js";

const POLL = 1500;

let stream;
let written = "";
let unsent = {};

export async function ask(form) {
  const box = form.elements.prompt;
  const { run, status } = $("#live").dataset;
  if (status === "running") throw new Error("Wait for this answer, or stop it.");
  const body = JSON.stringify({ prompt: box.value, continuing: run || null });
  // Sent again after a lost reply, it keeps its key, and so starts no second run.
  if (unsent.body !== body) unsent = { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const started = await call("/api/runs", body, { headers: { "Idempotency-Key": unsent.key } });
  [box.value, unsent] = ["", {}];
  history.replaceState(null, "", `?run=${started.id}`);
  await refresh("live");
  scrollTo(0, document.body.scrollHeight);
  follow();
}

export function follow() {
  stream?.close();
  written = "";
  const { run, status } = $("#live").dataset;
  if (!run || ["done", "cancelled"].includes(status)) return;
  const own = (stream = new EventSource(`${base}/api/runs/${encodeURIComponent(run)}/events`));
  const on = (name, handle) => own.addEventListener(name, (event) => handle(JSON.parse(event.data)));
  on("event", ({ kind }) => kind === "ModelReplied" && (written = ""));
  on("run", async () => {
    const wasAtEnd = isAtEnd();
    await refresh("live").catch((error) => toast(error.message));
    show(wasAtEnd, "Working");
  });
  on("delta", ({ text, offset }) => {
    written = (offset ? written : "") + text;
    show(isAtEnd());
  });
  on("progress", ({ label, done, total }) => show(false, total ? `${label}: ${Math.floor((100 * done) / total)}%` : label));
  on("end", () => own.close());
  own.onerror = () => toast(own.readyState === own.CLOSED ? "The connection has ended. Reload the page." : "Reconnecting…");
}

/** Only the last turn is streamed. An earlier one that is still open is looked at now and then. */
export async function watchEarlier() {
  if ("watched" in $("#live").dataset && !document.hidden) {
    const wasAtEnd = isAtEnd();
    await refresh("live").catch((error) => toast(error.message));
    show(wasAtEnd && !document.activeElement.closest(".decision") && !("watched" in $("#live").dataset));
  }
  setTimeout(watchEarlier, POLL);
}

function isAtEnd() {
  return innerHeight + scrollY > document.body.scrollHeight - 120;
}

function show(toEnd, progress) {
  if ($("#written")) $("#written").textContent = written;
  if ($("#progress") && progress) $("#progress").textContent = progress;
  if (toEnd) scrollTo(0, document.body.scrollHeight);
}

/** Opens the result that a figure came from, if it is on this page. */
export function reveal(link, event) {
  const result = document.getElementById(decodeURIComponent(link.hash.slice(1)));
  if (!result?.matches("details")) return;
  event.preventDefault();
  $(".shown")?.classList.remove("shown");
  result.classList.add("shown");
  result.open = true;
  $("summary", result).focus();
  result.scrollIntoView({ block: "center" });
}
