// The safety checklist, and the checker of pasted text.

import { forms } from "./console.js";
import { $, $$, call } from "./server.js";

forms.check = async (form) => {
  $("#checked").replaceChildren();
  const page = await call("/tools/check", { text: form.elements.text.value });
  $("#checked").replaceChildren(...$("#checked", page).children);
};

/** A tick is stored as the digest of what was ticked, so it lapses when that changes. */
function showTicks() {
  const boxes = $$("[data-tick]");
  for (const box of boxes) {
    const ticked = localStorage.getItem(keyOf(box));
    box.checked = ticked === box.value;
    $(".lapsed", box.closest("details")).hidden = !ticked || box.checked;
  }
  const said = `${boxes.filter((box) => box.checked).length} of ${boxes.length} ticked.`;
  if ($("#ticked").textContent !== said) $("#ticked").textContent = said;
}

const keyOf = (box) => `handrail tick ${box.dataset.tick}`;

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-tick]")) return;
  target.checked ? localStorage.setItem(keyOf(target), target.value) : localStorage.removeItem(keyOf(target));
  showTicks();
});
document.addEventListener("refreshed", showTicks);
addEventListener("storage", showTicks);
showTicks();
