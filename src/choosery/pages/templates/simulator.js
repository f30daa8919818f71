// The page must work alone, so this restates the model. A test in a browser holds it to `predict`.
(() => {
  "use strict";
  const form = document.getElementById("simulator");
  const model = JSON.parse(document.getElementById("simulator-data").textContent);
  const members = new Float32Array(Uint8Array.from(atob(model.members), (c) => c.charCodeAt(0)).buffer);
  const cards = [...form.querySelectorAll(".alternative")];
  const LARGEST_LOG_SCALE = 40;

  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  const mean = (numbers) => sum(numbers) / (numbers.length || 1);
  const sd = (numbers) => Math.sqrt(mean(numbers.map((n) => (n - mean(numbers)) ** 2)));
  const numberIn = (field) => (field.value === "" ? NaN : Number(field.value));

  // Variables are numbered: the attributes, the label, the parameters, then the person's covariates.
  function column({ alternative, formula, reads, factors }, { name, values }, facts) {
    const all = [...values, name, ...model.parameters, ...facts];
    if (alternative !== null && alternative !== name) return 0;
    if (!formula) {
      const code = ({ variable: n, codes }) => (codes ? (codes.find(([value]) => value === all[n])?.[1] ?? 0) : (all[n] ?? 0));
      return factors.reduce((product, factor) => product * code(factor), 1);
    }
    if (reads.length && reads.every((a) => values[a] === null)) return 0;
    return evaluate(formula, (n) => {
      const levels = model.attributes[n]?.levels ?? model.facts[n - all.length + facts.length];
      if (levels) return all[n] === null ? { levels: ["", ...levels], position: 0 } : { levels, position: all[n] };
      return all[n] ?? 0;
    });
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
    return best === -Infinity ? best : best + Math.log(sum(utilities.map((v) => Math.exp(v - best))));
  }

  // The nodes are the alternatives, then the nests from the innermost out. A logit has only the root.
  function probabilities(utilities) {
    const values = [...utilities];
    const sharpened = ({ lambda }, [node, allocation]) => (values[node] + Math.log(allocation)) / lambda;
    for (const nest of model.nests) values.push(nest.lambda * logSum(nest.members.map((each) => sharpened(nest, each))));
    const flows = values.map((_, node) => Number(node === values.length - 1));
    for (let node = values.length - 1; node >= utilities.length; node--) {
      const nest = model.nests[node - utilities.length];
      for (const member of flows[node] ? nest.members : []) {
        flows[member[0]] += flows[node] * Math.exp(sharpened(nest, member) - values[node] / nest.lambda);
      }
    }
    return flows.slice(0, utilities.length);
  }

  function shares(all, typed) {
    // A market is not a survey task, so complexity is held unless the reader says otherwise.
    const own = new Map(form.elements.own?.checked ? Object.entries(builtInMeasures(all.filter((each) => each.offered))) : []);
    const measures = model.measures.map(({ name, held, centre }, m) => (typed[m] ?? own.get(name) ?? held) - centre);
    const [first, size] = model.scale;
    // The scale's other coefficients are already multiplied by each person's own values.
    const c = [...Array(size - first - measures.length).fill(1), ...measures];
    const x = all.map((each) => model.terms.map((term) => (term.varying ? 0 : column(term, each, []))));
    const varying = model.terms.flatMap((term, k) => (term.varying ? [k] : []));
    const dot = (row, start) => row.reduce((total, value, k) => total + value * members[start + k], 0);
    const totals = all.map(() => 0);
    for (let person = 0; person < members.length; person += size + model.facts.length) {
      const facts = members.subarray(person + size, person + size + model.facts.length);
      for (const k of person && !facts.length ? [] : varying) all.forEach((each, j) => (x[j][k] = column(model.terms[k], each, facts)));
      const scale = Math.exp(Math.min(dot(c, person + first), LARGEST_LOG_SCALE));
      const utilities = all.map((each, j) => (each.offered ? scale * dot(x[j], person) : -Infinity));
      probabilities(utilities).forEach((p, j) => (totals[j] += p));
    }
    return totals.map((total) => total / sum(totals));
  }

  // Variables are numbered: the attributes, then the task's columns.
  const lookupIn = (values, columns) => (n) => {
    const value = n < values.length ? (values[n] ?? NaN) : columns[n - values.length];
    return model.attributes[n]?.levels ? { levels: model.attributes[n].levels, position: value } : value;
  };

  function scenario() {
    const columns = [...form.querySelectorAll("[data-column]")].map(numberIn);
    return model.alternatives.map((alternative, j) => {
      const values = [...alternative.values];
      for (const field of cards[j].querySelectorAll("[data-attribute]")) values[field.dataset.attribute] = numberIn(field);
      for (const { attribute, tree } of alternative.formulas) values[attribute] = evaluate(tree, lookupIn(values, columns));
      return { ...alternative, values, offered: cards[j].querySelector("[type=checkbox]").checked };
    });
  }

  function extrapolations({ values, kind, rules }) {
    const broken = rules.filter(({ tree }) => evaluate(tree, lookupIn(values, [])) === 0);
    const found = broken.map(({ text }) => `it breaks the constraint ${text}`);
    if (kind === null) return found;
    const { steps, gaps } = model.kinds[kind];
    const named = (a) => {
      const { label, options } = model.attributes[a];
      return `${label} ${options.find((option) => option.value === values[a])?.text ?? values[a]}`;
    };
    for (const [a, seen] of Object.entries(steps).filter(([a]) => values[a] !== null)) {
      const [low, high] = [seen[0], seen.at(-1)];
      if (!model.attributes[a].continuous) {
        if (!seen.includes(values[a])) found.push(`${named(a)} was never shown for it`);
      } else if (values[a] < low || values[a] > high) {
        found.push(`${named(a)} is outside the range that people saw for it, ${low} to ${high}`);
      }
    }
    const cell = (a) => (values[a] === null ? 0 : sum(steps[a].map((step) => (step < values[a]) + (step <= values[a]))));
    const gap = gaps.find(({ pair: [a, b], width, cells }) => cells.includes(cell(a) * width + cell(b)));
    return found.length || !gap ? found : [gap.pair.map(named).join(" was never shown with ")];
  }

  function caution(offered, typed) {
    if (!offered.length) return "Tick at least one alternative.";
    const numbers = [...offered.flatMap((each) => each.values), ...typed];
    if (numbers.some((n) => typeof n === "number" && !Number.isFinite(n))) return "Give a possible number in every box.";
    const lines = offered.map((each) => [each.label, extrapolations(each).join("; ")]).filter(([, text]) => text);
    return lines.map(([label, text]) => `${label} is extrapolated: ${text}.`).join("\n");
  }

  let base = null;
  function update() {
    const all = scenario(), offered = all.filter((each) => each.offered), typed = [];
    for (const field of form.querySelectorAll("[data-measure]")) {
      // Its first value is the centre, rounded.
      if (field.value !== field.defaultValue) typed[field.dataset.measure] = numberIn(field);
    }
    const now = shares(all, typed);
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
    const undefinedTerm = offered.length && !now.every(Number.isFinite) && "The model has no value at these numbers.";
    form.querySelector("[role=status]").textContent = caution(offered, typed) || undefinedTerm || "";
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
