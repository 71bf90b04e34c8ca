// What only the reader's browser knows: their time zone, and so on which day each thing happened.

import { refresh } from "./live.js";
import { $, $$ } from "./server.js";

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** Names the day above the first line of a timeline, and wherever it changes. */
function nameDays() {
  let before;
  for (const time of $$(".timeline time")) {
    const day = new Date(time.dateTime).toLocaleDateString([], { dateStyle: "full" });
    $(".day", time.closest("li")).textContent = day === before ? "" : day;
    before = day;
  }
}

// The list shows times in the reader's zone, so the filters' dates must be in it too.
document.addEventListener("formdata", ({ formData }) => {
  if (!formData.has("zone")) return;
  formData.set("zone", formData.get("since") || formData.get("until") ? zone : "");
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
}, true);

// An export takes the filters as they are typed, so the list is brought into line with it.
document.addEventListener("submit", ({ target, submitter }) => {
  if (submitter?.name === "format") setTimeout(refresh, 0, `${location.pathname}?${new URLSearchParams(new FormData(target))}`);
});

const query = new URLSearchParams(location.search);
if ((query.get("since") || query.get("until")) && query.get("zone") !== zone) {
  query.set("zone", zone);
  refresh(`?${query}`);
}
document.addEventListener("refreshed", nameDays);
nameDays();
