// The page must work alone, so this restates the model. A test in a browser holds it to `predict`.
(() => {
  "use strict";
  const form = document.getElementById("simulator");
  const model = JSON.parse(document.getElementById("simulator-data").textContent);
  const crowd = new Float32Array(Uint8Array.from(atob(model.crowd), (c) => c.charCodeAt(0)).buffer);
  const cards = [...form.querySelectorAll(".alternative")];
  const LARGEST_LOG_SCALE = 40;

  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  const mean = (numbers) => sum(numbers) / (numbers.length || 1);
  const sd = (numbers) => Math.sqrt(mean(numbers.map((n) => (n - mean(numbers)) ** 2)));
  const numberIn = (field) => (field.value === "" ? NaN : Number(field.value));

  function code({ name, values }) {
    return model.terms.map(({ alternative, factors }) =>
      factors.reduce((product, { attribute, codes }) => {
        const value = values[attribute];
        if (value === null) return 0;
        const level = model.attributes[attribute].options.findIndex((option) => option.value === value);
        return product * (codes ? codes[level] : value);
      }, alternative === null || alternative === name ? 1 : 0),
    );
  }

  function builtInMeasures(offered) {
    const counted = offered.filter((each) => !each.optOut).map((each) => each.values);
    const goodness = counted.map((values) =>
      model.attributes.map(({ range: [low, high], direction }, a) =>
        direction && values[a] !== null ? (direction > 0 ? values[a] - low : high - values[a]) / (high - low || 1) : NaN,
      ),
    );
    const wins = (one, other) => one.filter((g, a) => g > other[a]).length;
    const pairs = goodness.flatMap((one, j) => goodness.slice(0, j).map((other) => wins(one, other) * wins(other, one)));
    const spreads = goodness.map((each) => sd(each.filter((g) => !Number.isNaN(g))));
    const differs = (_, a) => new Set(counted.map((values) => values[a]).filter((value) => value !== null)).size > 1;
    return {
      tradeoffs: mean(pairs),
      dispersion: mean(spreads),
      dispersion_spread: sd(spreads),
      alternatives: counted.length,
      differing_attributes: model.attributes.filter(differs).length,
    };
  }

  function logSum(utilities) {
    const best = Math.max(...utilities);
    return best + Math.log(sum(utilities.map((v) => Math.exp(v - best))));
  }

  function shares(offered, typed) {
    const builtIn = builtInMeasures(offered);
    const c = model.measures.map((measure, m) => (measure.typed ? typed[m] : builtIn[measure.name]) - measure.centre);
    const x = offered.map(code);
    // Alternatives in no nest share a last one, whose λ is 1.
    const nests = [...model.nesting, 1]
      .map((lambda, g) => ({ lambda, members: offered.flatMap((each, j) => (each.nest === g ? [j] : [])) }))
      .filter((nest) => nest.members.length);
    const tastes = model.terms.length, size = tastes + c.length;
    const dot = (row, start) => row.reduce((total, value, k) => total + value * crowd[start + k], 0);
    const totals = offered.map(() => 0);
    for (let person = 0; person < crowd.length; person += size) {
      const scale = Math.exp(Math.min(dot(c, person + tastes), LARGEST_LOG_SCALE));
      const within = nests.map(({ lambda, members }) => members.map((j) => (scale * dot(x[j], person)) / lambda));
      const inclusive = within.map(logSum);
      const overall = logSum(nests.map(({ lambda }, g) => lambda * inclusive[g]));
      nests.forEach(({ lambda, members }, g) => {
        const nestShare = Math.exp(lambda * inclusive[g] - overall);
        members.forEach((j, i) => (totals[j] += nestShare * Math.exp(within[g][i] - inclusive[g])));
      });
    }
    return totals.map((total) => total / sum(totals));
  }

  function scenario() {
    return model.alternatives.map((alternative, j) => {
      const values = [...alternative.values];
      for (const field of cards[j].querySelectorAll("[data-attribute]")) values[field.dataset.attribute] = numberIn(field);
      return { ...alternative, values, offered: cards[j].querySelector("[type=checkbox]").checked };
    });
  }

  function caution(offered, typed) {
    if (!offered.length) return "Tick at least one alternative.";
    if ([...offered.flatMap((each) => each.values), ...typed].some(Number.isNaN)) return "Give a number in every box.";
    const beyond = model.attributes.filter(({ seen: [low, high], options }, a) =>
      !options.length && offered.some(({ values }) => values[a] !== null && (values[a] < low || values[a] > high)),
    );
    return beyond.map(({ label, seen: [low, high] }) => `${label} is outside the range studied, ${low} to ${high}.`).join(" ");
  }

  let base = null;
  function update() {
    const all = scenario(), offered = all.filter((each) => each.offered), typed = [];
    for (const field of form.querySelectorAll("[data-measure]")) typed[field.dataset.measure] = numberIn(field);
    const found = shares(offered, typed);
    const now = all.map((each) => (each.offered ? found[offered.indexOf(each)] : 0));
    base ??= now;
    form.querySelectorAll(".result").forEach((row, j) => {
      const known = Number.isFinite(now[j]), change = 100 * (now[j] - base[j]);
      cards[j].classList.toggle("off", !all[j].offered);
      row.hidden = !all[j].offered;
      row.dataset.share = now[j];
      row.querySelector(".bar").style.width = `${known ? 100 * now[j] : 0}%`;
      row.querySelector("output").textContent = known ? `${(100 * now[j]).toFixed(1)}%` : "";
      row.querySelector("small").textContent = Math.abs(change) >= 0.05 ? (change > 0 ? "+" : "−") + Math.abs(change).toFixed(1) : "";
    });
    form.querySelector("[role=status]").textContent = caution(offered, typed);
  }

  function rebase() {
    base = null;
    update();
  }

  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  // The fields return to their first values only after the event.
  form.addEventListener("reset", () => setTimeout(rebase));
  form.elements.base.addEventListener("click", rebase);
  update();
})();
