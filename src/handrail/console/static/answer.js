// Showing the source of a figure beside it. Without this script, its link opens as a page.

import { $, request, toast } from "./server.js";

const GAP = 8;
let latest = 0;

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a.figure");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const turn = ++latest;
  const { body } = await request(link.href).catch(() => ({}));
  if (turn !== latest) return;
  const source = body instanceof Document && $("#source", body);
  if (source) show(source, link);
  else toast(body ? "This source can no longer be opened. Reload the page." : "The server cannot be reached. Try again.");
});

function show(source, link) {
  const dialog = Object.assign(document.createElement("dialog"), { className: "beside", ariaLabel: `Source of ${link.textContent}` });
  const close = Object.assign(document.createElement("button"), { className: "plain", textContent: "Close" });
  dialog.append(close, source);
  dialog.addEventListener("click", ({ target }) => (target === dialog || target === close) && dialog.close());
  const follow = () => place(dialog, link.getBoundingClientRect());
  addEventListener("resize", follow);
  dialog.addEventListener("close", () => {
    removeEventListener("resize", follow);
    dialog.remove();
  });
  document.body.append(dialog);
  link.focus({ preventScroll: true }); // the dialog gives the focus back when it closes
  dialog.showModal();
  follow();
  $("mark", dialog)?.scrollIntoView({ block: "nearest" });
}

/** Below the figure or above it, wherever there is more room. */
function place(dialog, figure) {
  const inView = (y) => Math.max(0, Math.min(y, innerHeight));
  const [above, below] = [inView(figure.top), innerHeight - inView(figure.bottom)];
  dialog.removeAttribute("style");
  const isBelow = below >= Math.min(above, dialog.offsetHeight + 2 * GAP);
  dialog.style.maxHeight = `${(isBelow ? below : above) - 2 * GAP}px`;
  dialog.style[isBelow ? "top" : "bottom"] = `${innerHeight - (isBelow ? below : above) + GAP}px`;
  const furthest = document.documentElement.clientWidth - dialog.offsetWidth - GAP;
  dialog.style.left = `${Math.max(GAP, Math.min(figure.left, furthest))}px`;
}
