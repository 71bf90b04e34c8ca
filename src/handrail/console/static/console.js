// What each form and button does.

import * as chat from "./chat.js";
import * as decisions from "./decisions.js";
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
  decision: decisions.decide,
  batch: decisions.decideAll,
};

const actions = {
  play: steps.play,
  step({ by }) {
    steps.stop();
    return steps.step(Number(by));
  },
  cancel: ({ run }) => act(run, "cancel"),
  resume: ({ run }) => act(run, "resume"),
  async revoke({ grant }) {
    await call(`/api/grants/${part(grant)}`, {}, { method: "DELETE" });
    toast("Revoked.");
    await refresh("live");
  },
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
    if (form.matches(".decision")) report(error); // its card may be about to go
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
