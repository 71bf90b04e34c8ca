// The step view, and the self-test.

import { $, $$, refresh, toast } from "./server.js";

const PACE = 2200;
let playing = null;

const links = () => $$("[data-step]");
const current = () => Number(new URLSearchParams(location.search).get("step") || 1) - 1;

export async function go(link) {
  const wasFocused = document.activeElement.matches("[data-step]");
  history.replaceState(null, "", link.href);
  if (!(await refresh("stepper"))) return;
  if (wasFocused) $("[data-step][aria-current]").focus({ preventScroll: true });
  settle();
}

/** What is new in a request is at the end of its history. */
export function settle() {
  const last = $$(".detail pre .pair").at(-1);
  if (last) last.parentElement.scrollTop = last.offsetTop - last.parentElement.clientHeight / 2;
}

export async function step(by) {
  const link = links()[current() + by];
  if (link) await go(link);
}

export function play() {
  if (playing) return stop();
  const advance = () => {
    if (current() + 2 >= links().length) stop();
    step(1).catch((error) => toast(error.message));
  };
  mark((playing = setInterval(advance, PACE)));
  return current() + 1 < links().length ? advance() : go(links()[0]);
}

export function stop() {
  clearInterval(playing);
  mark((playing = null));
}

function mark(isPlaying) {
  const button = $("[data-action=play]");
  button.textContent = isPlaying ? "Pause" : "Play";
}

export function light(id) {
  for (const each of $$("[data-pair]")) each.classList.toggle("lit", each.dataset.pair === id);
}

export function answer(form) {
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
