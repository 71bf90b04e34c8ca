// The step view, and the self-test.

import { actions, forms } from "./console.js";
import { refresh } from "./live.js";
import { $, $$, call, part, toast } from "./server.js";

const PACE = 2200;
let playing = null;
let settled = null;

const links = () => $$("[data-step]");
// The move is read from the page, not the address, so presses that got no answer do not add up.
const current = () => links().findIndex((link) => link.hasAttribute("aria-current"));
const isGrowing = () => document.body.dataset.pace === "waiting";

async function go(link) {
  const wasFocused = document.activeElement.matches("[data-step]");
  if ((await refresh(link.href)) && wasFocused) links()[current()].focus({ preventScroll: true });
}

/** Opens another scenario in place, so that the self-test keeps its answers. */
function visit(address) {
  stop();
  history.pushState(null, "", address);
  return refresh();
}

/** Brings a new move into view. A refresh of the same move leaves the scrolling to the reader. */
function settle() {
  if ($("#format")) $("#format").value = $("#format").dataset.format;
  const move = $("#stepper")?.dataset.move;
  if (!move || move === settled) return;
  settled = move;
  const list = $(".lanes ol");
  const row = links()[current()].parentElement;
  const lowest = row.offsetTop + 2 * row.offsetHeight - list.clientHeight;
  list.scrollTop = Math.max(lowest, Math.min(list.scrollTop, row.offsetTop - row.offsetHeight));
  // What is new in a request is at the end of its history.
  const json = $(".detail pre");
  if (json) json.scrollTop = ($$(".pair", json).at(-1)?.offsetTop ?? 0) - json.clientHeight / 2;
}

function step(by) {
  const link = links()[current() + by];
  if (link) go(link);
}

function play() {
  if (playing) return stop();
  const advance = () => {
    if (current() + 2 >= links().length && !isGrowing()) stop();
    step(1);
  };
  mark((playing = setInterval(advance, PACE)));
  current() + 1 < links().length || isGrowing() ? advance() : go(links()[0]);
}

function stop() {
  clearInterval(playing);
  mark((playing = null));
}

function mark(isPlaying) {
  const button = $("[data-action=play]");
  button.textContent = isPlaying ? "Pause" : "Play";
}

function light(id) {
  for (const each of $$("[data-pair]")) each.classList.toggle("lit", each.dataset.pair === id);
}

function answer(form) {
  const isRight = form.elements.choice.value === form.dataset.answer;
  const explained = $(".explained", form);
  const right = $$(".choice", form)[form.dataset.answer].textContent;
  $("b", explained).textContent = isRight ? "Right." : `Not quite. The answer is “${right}”.`;
  explained.classList.toggle("wrong", !isRight);
  [explained.hidden, $("button", form).hidden, $("fieldset", form).disabled] = [false, true, true];
  explained.focus();
  const given = $$(".explained:not([hidden])").length;
  $("#score").textContent = `${given - $$(".explained.wrong").length} right, of ${given} answered.`;
  if (given === $$(".explained").length) toast($("#score").textContent);
}

forms.quiz = answer;
actions.play = play;
actions.step = ({ by }) => (stop(), step(Number(by)));
actions.simulate = async ({ name }) => visit(`?scenario=${part((await call("/api/simulations", { scenario: name })).id)}`);
actions["stop-simulation"] = async ({ id }) => {
  await call(`/api/simulations/${part(id)}/cancel`);
  await refresh();
};

// Run turns into Stop, and Stop into Run again, so the second half of a double click is dropped.
$("#main").addEventListener("click", (event) => event.detail > 1 && event.target.id === "simulate" && event.stopPropagation());
document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-step], [data-scenario]");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  stop();
  link.matches("[data-step]") ? go(link) : visit(link.href);
});
document.addEventListener("keydown", ({ key, target, altKey, ctrlKey, metaKey, shiftKey }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by && !(altKey || ctrlKey || metaKey || shiftKey || target.closest("select, #self-test"))) actions.step({ by });
});
document.addEventListener("input", ({ target }) => {
  if (target.id !== "format") return;
  const address = new URL(links()[current()].href);
  address.searchParams.set("format", target.value);
  refresh(address);
});
document.addEventListener("mouseover", ({ target }) => light(target.dataset?.pair));
document.addEventListener("refreshed", settle);
matchMedia("(max-width: 860px)").addEventListener("change", () => ((settled = null), settle())); // the list is redrawn
addEventListener("popstate", () => refresh());

settle();
$(".chips [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
