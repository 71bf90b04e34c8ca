// The Ask page: sending a message, and keeping the end of the chat in view.

import { forms } from "./console.js";
import { refresh } from "./live.js";
import { $, call } from "./server.js";

let unsent = {};

forms.ask = async (form) => {
  const box = form.elements.prompt;
  const { run, status } = $("#live").dataset;
  if (status === "running") throw new Error("Wait for this answer, or stop it.");
  const body = JSON.stringify({ prompt: box.value, continuing: run || null });
  // Sent again after a lost reply, it keeps its key, and so starts no second run.
  if (unsent.body !== body) unsent = { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const started = await call("/api/runs", body, { headers: { "Idempotency-Key": unsent.key } });
  [box.value, unsent] = ["", {}];
  await refresh(`?run=${started.id}`);
  scrollTo(0, document.body.scrollHeight);
};

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.target.name !== "prompt" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});

scrollTo(0, document.body.scrollHeight);
