// Deciding on calls: one card, or a table of like calls.

import { actions, forms } from "./console.js";
import { refresh } from "./live.js";
import { $, $$, call, part, toast } from "./server.js";

forms.decision = decide;
forms.batch = decideAll;
forms.complete = async (form, button) => {
  await call(`/api/calls/${part(form.dataset.call)}/complete`, { [button.value]: form.elements.text.value });
  toast("Completed.");
  await refresh();
};
actions.revoke = async ({ grant }) => {
  await call(`/api/grants/${part(grant)}`, {}, { method: "DELETE" });
  toast("Revoked.");
  await refresh();
};

async function decide(form, button) {
  const path = `/api/calls/${part(form.dataset.call)}`;
  const note = form.elements.note.value;
  const result = (button.value !== "retry" && form.elements.result?.value) || undefined;
  const done = await (button.value === "approve"
    ? call(`${path}/approve`, approval(form))
    : button.value === "reject"
      ? call(`${path}/reject`, { note })
      : call(`${path}/settle`, { note, result, outcome: button.value, attempt: form.dataset.attempt }));
  await finish(form, button.dataset.said ?? "Settled", [done]);
}

async function decideAll(form, button) {
  const calls = ticked(form);
  if (!calls.length) throw new Error("Tick at least one row.");
  const done = await call(`/api/calls/${button.value}`, { calls, note: form.elements.note.value });
  await finish(form, `${button.dataset.said} ${calls.length}`, done);
}

async function finish(form, said, answers) {
  form.elements.note.value = "";
  const cards = $$(".decision");
  const before = new Set(cards.slice(0, cards.indexOf(form) + 1));
  const isLeft = answers.some((done) => !done.goes_on && done.status === "running");
  const more = answers.find((done) => done.progress)?.progress ?? (isLeft ? "Its own program must resume the run." : "");
  if (more || !$(".chat")) toast(`${said}. ${more}`.trim());
  await refresh();
  // The focus goes to a card and not to its button, so that a second Enter decides nothing.
  const next = $$(".decision").find((each) => each === form || !before.has(each)) ?? $(".decision");
  (next ?? $("[name=prompt]") ?? $("main")).focus({ preventScroll: !next });
}

/** Written out by hand, so that an edited number keeps its digits. */
function approval(form) {
  const { note, acknowledge } = form.elements;
  const rest = { note: note.value, version: form.dataset.version, acknowledge: acknowledge?.value, grant: grant(form) };
  return `{"arguments": {${edits(form).map(written)}}, ${JSON.stringify(rest).slice(1)}`;
}

function grant(form) {
  const { to_targets: toTargets, limit, of, hours } = form.elements;
  if (!toTargets?.checked && !limit?.value) return undefined;
  return {
    targets: toTargets?.checked ? JSON.parse(toTargets.value) : undefined,
    ...(limit?.value && { limit: limit.value, of: of.value }),
    until: hours.value ? new Date(Date.now() + hours.value * 3600_000) : undefined,
  };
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

const rows = (form) => $$("[name=row]", form);
const ticked = (form) => rows(form).flatMap((box) => (box.checked ? [box.value] : []));

function relabel(button, rest) {
  button.textContent = button.textContent.split(" ")[0] + rest;
}

/** Brings a table's buttons and totals into line with its ticks. */
function recount(form) {
  const [chosen, { all }] = [ticked(form), form.elements];
  if (!all) return;
  all.checked = chosen.length === rows(form).length;
  all.indeterminate = !all.checked && chosen.length > 0;
  for (const button of $$("button", form)) relabel(button, ` ${chosen.length}`);
  for (const total of $$("[data-parts]", form)) {
    const parts = JSON.parse(total.dataset.parts);
    total.textContent = sum(chosen.flatMap((id) => parts[id] ?? []));
  }
}

/** Adds decimals as whole numbers, since a float would round them. */
function sum(decimals) {
  const split = decimals.map((text) => text.split("."));
  const places = Math.max(0, ...split.map(([, fraction = ""]) => fraction.length));
  const total = split.reduce((rest, [whole, fraction = ""]) => rest + BigInt(whole + fraction.padEnd(places, "0")), 0n);
  const digits = String(total).padStart(places + 1, "0");
  return places ? `${digits.slice(0, -places)}.${digits.slice(-places)}` : digits;
}

// A card that someone is working in must not become a row of a table, which would drop their edit.
for (const kind of ["focusin", "input"]) {
  document.addEventListener(kind, ({ target }) => {
    const form = target.matches("summary, textarea, input") && target.closest(".decision[data-call]:not([data-keep])");
    if (!form) return;
    form.dataset.keep = form.dataset.call;
    refresh(); // an answer that is already on its way may hold the table
  });
}

const placeOf = (form) => Math.round(form.getBoundingClientRect().top);
let places = new Map();
let focused;

document.addEventListener("refreshing", () => {
  places = new Map($$(".decision").map((form) => [form, placeOf(form)]));
  focused = document.activeElement;
});
document.addEventListener("refreshed", () => {
  const gone = [...places.keys()].filter((form) => !form.isConnected);
  for (const form of $$(".decision")) if (!places.has(form)) inherit(form, gone);
  // A click that was meant for one call must not land on another that has just taken its place.
  const moved = $$(".decision").filter((form) => places.get(form) !== placeOf(form));
  if (gone.length || moved.some((form) => places.has(form))) moved.forEach(pause);
});

const pauses = new WeakMap();

function pause(form) {
  const set = (isOff) => $$("button", form).forEach((button) => (button.disabled = isOff));
  set(true);
  clearTimeout(pauses.get(form));
  pauses.set(form, setTimeout(set, 800, false));
}

const callsOf = (form) => (form.dataset.call ? [form.dataset.call] : rows(form).map((box) => box.value));

/** A form that is drawn again keeps its note, focus and ticks. A row that joins a table is not ticked, as nobody has read it. */
function inherit(form, gone) {
  const ids = new Set(callsOf(form));
  const before = gone.filter((old) => callsOf(old).some((id) => ids.has(id)));
  if (!before.length) return;
  const kept = new Set(before.flatMap((old) => old.dataset.call ?? ticked(old)));
  for (const box of rows(form)) box.checked = kept.has(box.value);
  recount(form);
  const [note, written] = [form, before[0]].map((each) => each.elements.note);
  if (note && written) note.value = written.value;
  if (!before.includes(focused.form)) return;
  const twin = $$("textarea, [type=checkbox]", form).find((each) => each.name && each.name === focused.name && each.value === focused.value);
  (twin ?? form).focus({ preventScroll: true });
  if (twin && twin === note) note.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}

document.addEventListener("input", ({ target }) => {
  const { form } = target;
  if (form?.dataset.form === "batch") {
    if (target.name === "all") for (const box of rows(form)) box.checked = target.checked;
    recount(form);
  } else if (target.matches("[data-argument], [data-grant-option]")) {
    relabel($("[value=approve]", form), (edits(form).length ? " with changes" : "") + (grant(form) ? " and grant" : ""));
  }
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!target.matches(".decision :is(input, select)")) return;
  const by = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (by && target.matches(".rows input")) {
    event.preventDefault();
    const boxes = $$(".rows input", target.form);
    boxes[boxes.indexOf(target) + by]?.focus();
  } else if (key === "Enter") {
    event.preventDefault(); // a browser would press the form's first button
    if (target.name === "acknowledge" && !event.isComposing) $("[value=approve]", target.form).click();
  }
});
