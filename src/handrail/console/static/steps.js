// The step view, and the self-test.

import { actions, forms } from "./console.js";
import { refresh } from "./live.js";
import { $, $$, call, toast } from "./server.js";

const PACE = 2200;
let playing = null;

const links = () => $$("[data-step]");
const current = () => Number(new URLSearchParams(location.search).get("step") || 1) - 1;

async function go(link) {
  const wasFocused = document.activeElement.matches("[data-step]");
  if (!(await refresh(link.href))) return;
  if (wasFocused) $("[data-step][aria-current]").focus({ preventScroll: true });
  settle();
}

/** What is new in a request is at the end of its history. */
function settle() {
  const last = $$(".detail pre .pair").at(-1);
  if (last) last.parentElement.scrollTop = last.offsetTop - last.parentElement.clientHeight / 2;
}

async function step(by) {
  const link = links()[current() + by];
  if (link) await go(link);
}

function play() {
  if (playing) return stop();
  const advance = () => {
    if (current() + 2 >= links().length) stop();
    step(1).catch((error) => toast(error.message));
  };
  mark((playing = setInterval(advance, PACE)));
  return current() + 1 < links().length ? advance() : go(links()[0]);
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
actions.step = ({ by }) => (stop(), void step(Number(by)));
actions.simulate = async ({ scenario }) => {
  location.search = `?scenario=${(await call("/api/simulations", { scenario })).id}`;
};

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-step]");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  stop();
  go(link);
});
document.addEventListener("keydown", ({ key, target, altKey, ctrlKey, metaKey, shiftKey }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by && !(altKey || ctrlKey || metaKey || shiftKey || target.matches("input, select, textarea"))) actions.step({ by });
});
document.addEventListener("input", ({ target }) => target.matches("[data-submits]") && target.form.submit());
document.addEventListener("mouseover", ({ target }) => light(target.dataset?.pair));

settle();
$(".chips [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
