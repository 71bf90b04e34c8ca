// What every page does with its forms and buttons. Each page's own script adds to these tables.

import { refresh } from "./live.js";
import { $, base, call, part, toast } from "./server.js";

/** By a form's `data-form`. An error that one throws is shown in the form's `.error`. */
export const forms = {
  async "sign-in"(form) {
    await call("/api/session", { token: form.elements.token.value });
    location.pathname.endsWith("/signin") ? location.replace(`${base}/`) : location.reload();
  },
};

/** By a button's `data-action`. Each is given the button's data, and then the button. */
export const actions = {
  cancel: ({ run }) => act(run, "cancel"),
  resume: ({ run }) => act(run, "resume"),
  async "sign-out"() {
    await call("/api/session", {}, { method: "DELETE" });
    sessionStorage.clear();
    location.replace(`${base}/`);
  },
};

async function act(run, verb) {
  await call(`/api/runs/${part(run)}/${verb}`);
  await refresh();
}

const busy = new WeakSet();

/** A second press does nothing until the first has been dealt with. */
async function once(element, button, work, report) {
  if (busy.has(element) || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
  busy.add(element);
  try {
    await work();
  } catch (error) {
    report(error.message);
  } finally {
    busy.delete(element);
  }
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!form.dataset.form) return;
  event.preventDefault();
  const say = (text) => $(".error", form)?.replaceChildren(text);
  say("");
  once(form, submitter, () => forms[form.dataset.form](form, submitter), (text) => {
    say(text);
    if (form.matches(".decision")) toast(text); // its card may be about to go
  });
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (!button || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  once(button, button, () => actions[button.dataset.action](button.dataset, button), toast);
});
