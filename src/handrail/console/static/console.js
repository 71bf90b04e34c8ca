// What each form and button does.

import * as chat from "./chat.js";
import { $, $$, base, call, localise, patch, refresh, toast } from "./server.js";
import * as steps from "./steps.js";

const POLL = 1500;
const part = encodeURIComponent;

const forms = {
  ask: chat.ask,
  quiz: steps.answer,
  async "sign-in"(form) {
    await call("/api/session", { token: form.elements.token.value });
    location.pathname.endsWith("/signin") ? location.replace(`${base}/`) : location.reload();
  },
  async check(form) {
    $("#checked").replaceChildren();
    patch($("#checked"), $("#checked", await call("/tools/check", { text: form.elements.text.value })));
  },
  async decision(form, button) {
    const path = `/api/calls/${part(form.dataset.call)}`;
    const note = form.elements.note.value;
    const result = (button.value !== "retry" && form.elements.result?.value) || undefined;
    const done = await (button.value === "approve"
      ? call(`${path}/approve`, `{"note": ${JSON.stringify(note)}, "version": "${form.dataset.version}", "arguments": {${edits(form).map(written)}}}`)
      : button.value === "reject"
        ? call(`${path}/reject`, { note })
        : call(`${path}/settle`, { note, result, outcome: button.value, attempt: form.dataset.attempt }));
    const verb = button.dataset.said ?? { approve: "Approved", reject: "Rejected" }[button.value] ?? "Settled";
    const isLeft = !done.goes_on && done.status === "running";
    const more = done.needs.length ? " It still needs a second person." : isLeft ? " Its own program must resume the run." : "";
    if (isLeft || !$(".chat")) toast(`${verb}.${more}`);
    await refresh("live");
    $("main").focus({ preventScroll: true });
  },
};

const actions = {
  play: steps.play,
  step({ by }) {
    steps.stop();
    return steps.step(Number(by));
  },
  cancel: ({ run }) => act(run, "cancel"),
  resume: ({ run }) => act(run, "resume"),
  async simulate({ scenario }) {
    location.search = `?scenario=${(await call("/api/simulations", { scenario })).id}`;
  },
  async "sign-out"() {
    await call("/api/session", {}, { method: "DELETE" });
    location.replace(`${base}/`);
  },
};

async function act(run, verb) {
  await call(`/api/runs/${part(run)}/${verb}`);
  await refresh("live");
  if ($(".chat")) chat.follow();
}

function edits(form) {
  return $$("[data-argument]", form).filter((box) => box.value !== box.defaultValue.replace(/\r\n?/g, "\n"));
}

function written(box) {
  const isJson = "json" in box.dataset;
  try {
    if (isJson) JSON.parse(box.value);
  } catch {
    throw new Error(`${box.dataset.argument} must be JSON, such as 12.50 or true.`);
  }
  return `${JSON.stringify(box.dataset.argument)}: ${isJson ? box.value : JSON.stringify(box.value)}`;
}

/** The ticks stay in this browser, for as long as the evidence is the same. */
function countTicks(changed) {
  if (changed) localStorage.setItem(`handrail ${changed.dataset.tick}`, changed.checked || "");
  const boxes = $$("[data-tick]");
  for (const box of boxes) box.checked = Boolean(localStorage.getItem(`handrail ${box.dataset.tick}`));
  $("#ticked").textContent = `${boxes.filter((box) => box.checked).length} of ${boxes.length} ticked.`;
}

async function poll() {
  const also = $("#live")?.dataset.poll;
  if (also === undefined) return;
  try {
    await refresh("live", ...(also ? [also] : []));
  } catch (error) {
    if (error.status === 401) return location.reload();
    if (error.status === 404) return $("#live").replaceChildren("This is no longer yours to see. Someone else may have decided it.");
    toast(error.message);
  }
  setTimeout(poll, document.hidden ? 10 * POLL : POLL);
}

const isConfirmed = (button) => !button?.dataset.confirm || confirm(button.dataset.confirm);
const report = (error) => toast(error.message);
const busy = new WeakSet();

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.form) return;
  event.preventDefault();
  if (busy.has(form) || !isConfirmed(event.submitter)) return;
  busy.add(form);
  $(".error", form)?.replaceChildren();
  try {
    await forms[form.dataset.form](form, event.submitter);
  } catch (error) {
    $(".error", form).textContent = error.message;
    if (form.dataset.form === "decision") report(error); // its card may be about to go
  } finally {
    busy.delete(form);
  }
});

document.addEventListener("click", async (event) => {
  const target = event.target.closest("[data-action], [data-step], a.figure");
  if (!target || event.ctrlKey || event.metaKey || !isConfirmed(target)) return;
  if (target.matches("a.figure")) return chat.reveal(target, event);
  event.preventDefault();
  try {
    if (target.dataset.action) return await actions[target.dataset.action](target.dataset);
    steps.stop();
    await steps.go(target);
  } catch (error) {
    report(error);
  }
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.isComposing) return;
  if (key === "Enter" && target.name === "prompt") {
    event.preventDefault();
    target.form.requestSubmit();
  }
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by && $("#stepper") && !target.matches("input, select, textarea")) actions.step({ by }).catch(report);
});

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.submit();
  if (target.matches("[data-tick]")) countTicks(target);
  if (target.matches("[data-argument]")) {
    const yes = $("[value=approve]", target.form);
    yes.textContent = yes.textContent.split(" ")[0] + (edits(target.form).length ? " with changes" : "");
  }
});

document.addEventListener("mouseover", ({ target }) => steps.light(target.dataset?.pair));

localise();
setTimeout(poll, POLL);
steps.settle();
if ($("#ticked")) countTicks();
if ($(".chat")) {
  scrollTo(0, document.body.scrollHeight);
  chat.follow();
  chat.watchEarlier();
}
$(".chips [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
