// Opening the source of a figure.

import { $ } from "./server.js";

document.addEventListener("click", (event) => {
  const link = event.target.closest("a.figure");
  const result = link && document.getElementById(decodeURIComponent(link.hash.slice(1)));
  if (!result?.matches("details") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  $(".shown")?.classList.remove("shown");
  result.classList.add("shown");
  result.open = true;
  $("summary", result).focus();
  result.scrollIntoView({ block: "center" });
});
