// The safety checklist, and the checker of pasted text.

import { forms } from "./console.js";
import { $, $$, call } from "./server.js";

forms.check = async (form) => {
  $("#checked").replaceChildren();
  const page = await call("/tools/check", { text: form.elements.text.value });
  $("#checked").replaceChildren(...$("#checked", page).children);
};

/** The ticks stay in this browser, for as long as the evidence is the same. */
function countTicks(changed) {
  if (changed) localStorage.setItem(`handrail ${changed.dataset.tick}`, changed.checked || "");
  const boxes = $$("[data-tick]");
  for (const box of boxes) box.checked = Boolean(localStorage.getItem(`handrail ${box.dataset.tick}`));
  $("#ticked").textContent = `${boxes.filter((box) => box.checked).length} of ${boxes.length} ticked.`;
}

document.addEventListener("input", ({ target }) => target.matches("[data-tick]") && countTicks(target));
countTicks();
