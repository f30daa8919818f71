// Keys, response times, and trials without loading a page. The form works without any of it.
const trial = document.getElementById("trial");
const form = trial.closest("form");
const buttons = [...trial.querySelectorAll("button[name=choice]")];
const pause = 1000 * trial.dataset.pause;
const PATIENCE = 15000;
let shownAt = performance.now();
let readyAt = shownAt + (trial.classList.contains("resting") ? pause : 0);
let pressedAt = null;

function add(name, value) {
  form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
}

function show(page) {
  const next = page.getElementById("trial");
  if (next?.dataset.problem !== trial.dataset.problem) throw new Error("another page");
  for (const part of trial.querySelectorAll("[data-live]")) {
    part.replaceChildren(...page.getElementById(part.id).childNodes);
  }
  form.elements.page.value = page.querySelector("[name=page]").value;
  for (const old of document.querySelectorAll(".notice, .problem")) old.remove();
  if (next.classList.contains("over")) {
    trial.classList.add("over");
    for (const button of buttons) button.disabled = true;
    // Not at once, or the key that made the last choice could also leave its payoff unseen.
    setTimeout(() => document.getElementById("onward").focus({ preventScroll: true }), Math.max(pause, 500));
  }
}

form.addEventListener("submit", async (event) => {
  if (!buttons.includes(event.submitter)) return;
  event.preventDefault();
  const now = pressedAt ?? event.timeStamp;
  if (now < readyAt) return;
  readyAt = Infinity;
  trial.classList.add("waiting");
  const given = { choice: event.submitter.value, milliseconds: Math.round(now - shownAt) };
  try {
    const reply = await fetch(`${form.action}?in_place`, {
      method: "POST",
      body: new URLSearchParams({ page: form.elements.page.value, ...given }),
      signal: AbortSignal.timeout(PATIENCE),
    });
    if (!reply.ok) throw new Error("not taken");
    show(new DOMParser().parseFromString(await reply.text(), "text/html"));
  } catch {
    // The same form again counts once, and brings the page that says what happened.
    for (const [name, value] of Object.entries(given)) add(name, value);
    return form.submit();
  }
  trial.classList.remove("waiting");
  shownAt = performance.now();
  readyAt = shownAt + pause;
});

document.addEventListener("keydown", (event) => {
  // A key that is held down is one choice, Enter included.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || event.ctrlKey || event.altKey || event.metaKey) return;
  // By its place on the keyboard too, for layouts with other letters, or with digits only under Shift.
  const names = [event.key, event.code.replace(/^(Key|Digit)/, "")].map((name) => name.toLowerCase());
  const [button] = names.flatMap((name) => buttons.filter((each) => name && each.accessKey === name));
  if (!button) return;
  event.preventDefault();
  pressedAt = event.timeStamp;
  button.click();
  pressedAt = null;
});

// A page that the Back button brings out of memory has an old form, and may be waiting for ever.
addEventListener("pageshow", (event) => event.persisted && location.reload());
trial.classList.add("scripted");
