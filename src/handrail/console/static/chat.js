// The Ask page: sending a message with its files, stopping, and keeping the end in view.

import { actions, forms } from "./console.js";
import { refresh } from "./live.js";
import { $, call, part } from "./server.js";

const form = $(".composer");
const box = form.elements.prompt;
const chat = () => $("#chat").dataset;
const say = (text) => $(".error", form).replaceChildren(text);
const BUSY = "Wait for this answer, or stop it.";

let files = [];
let unsent = {};
let mustStop = false;

forms.ask = async () => {
  const { run, end, status } = chat();
  if (status === "running") throw new Error(BUSY);
  const [prompt, sent] = [box.value, files];
  if (!prompt.trim()) throw new Error("Write a message first.");
  if ([...prompt].length > form.dataset.characters) {
    throw new Error(`A message can have ${Number(form.dataset.characters).toLocaleString("en")} characters. Attach a longer text as a file.`);
  }
  // The box is emptied at once, so that whatever is typed next is a new message.
  write("");
  list([]);
  [mustStop, form.dataset.sending] = [false, ""];
  try {
    const body = JSON.stringify({ prompt, continuing: run || null, files: await Promise.all(sent.map(encoded)) });
    // A key gives one run at most. A retry after a lost reply therefore starts no second run,
    // and two devices cannot both go on from the same turn.
    if (unsent.body !== body) unsent = { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    const started = await call("/api/runs", body, { headers: { "Idempotency-Key": end ? `after ${end}` : unsent.key } });
    unsent = {};
    if (mustStop) await call(`/api/runs/${part(started.id)}/cancel`).catch((error) => say(error.message));
    await refresh(`?run=${started.id}`);
    write(box.value);
    toEnd();
  } catch (error) {
    write([prompt, box.value].filter(Boolean).join("\n"));
    list([...sent, ...files]);
    if (error.status !== 409) throw error;
    await refresh();
    throw new Error("This conversation has gone on elsewhere. Read its end, and then send again.");
  } finally {
    delete form.dataset.sending;
  }
};

actions.stop = async () => {
  mustStop = true;
  if (chat().status === "running") await actions.cancel(chat());
};

// Files

actions.attach = () => form.elements.files.click();

function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Attach it again.`));
    reader.readAsDataURL(new Blob([file]));
  });
}

function attach(more) {
  const all = [...files, ...more];
  const fits = all.length <= form.dataset.files && all.reduce((sum, file) => sum + file.size, 0) <= form.dataset.bytes;
  say(fits ? "" : `A message can have ${form.dataset.files} files, of ${form.dataset.bytes / 1e6} MB in all.`);
  if (fits) list(all);
  box.focus();
}

function list(chosen) {
  files = chosen;
  const items = files.map((file) => {
    const [item, remove] = [document.createElement("li"), document.createElement("button")];
    Object.assign(remove, { type: "button", className: "plain", textContent: "×", ariaLabel: `Remove ${file.name}` });
    remove.onclick = () => (list(files.filter((each) => each !== file)), box.focus());
    item.append(file.name, remove);
    return item;
  });
  $(".files", form).replaceChildren(...items);
}

form.elements.files.addEventListener("change", ({ target }) => {
  attach(target.files);
  target.value = "";
});
box.addEventListener("paste", ({ clipboardData: pasted }) => pasted.getData("text") || attach(pasted.files));
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  attach(event.dataTransfer.files);
});

// A draft outlives a reload and a look at another page, but not its tab.

let draftKey;

function write(text) {
  if (box.value !== text) box.value = text;
  sessionStorage.removeItem(draftKey);
  draftKey = `draft ${form.dataset.owner} ${chat().id}`;
  if (text) sessionStorage.setItem(draftKey, text);
}

box.addEventListener("input", () => write(box.value));
box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  "sending" in form.dataset ? say(BUSY) : form.requestSubmit();
});

// The page follows new text only for a reader who is already at its end.

const toEnd = () => scrollTo(0, document.body.scrollHeight);
let follows = false;

document.addEventListener("refreshing", () => {
  follows = innerHeight + scrollY > document.body.scrollHeight - 80 && !document.activeElement.closest(".decision");
});
document.addEventListener("refreshed", () => {
  if (follows) toEnd();
  if (chat().status !== "running" && $(".error", form).textContent === BUSY) say("");
});

write(box.value || (sessionStorage.getItem(`draft ${form.dataset.owner} ${chat().id}`) ?? ""));
// After Back, the browser returns to where the reader was.
if (!location.hash && performance.getEntriesByType("navigation")[0]?.type !== "back_forward") toEnd();
