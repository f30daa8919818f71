// A study's expressions, as nested lists of an operation and its operands. Truth is 1 or 0, and NaN if unknown.
function evaluate([operation, ...operands], lookup) {
  if (operation === "Constant") return operands[0];
  if (operation === "Name") return lookup(operands[0]);
  const values = operands.map((each) => evaluate(each, lookup));
  const [a, b, c] = values;
  const truth = (n) => Math.abs(Math.sign(n));
  const halfToEven = (n) => (Math.abs(n % 1) === 0.5 ? 2 * Math.round(n / 2) : Math.round(n));

  // A named level is { levels, position }, and is compared by its place among those levels.
  function compared(holds) {
    let [left, right] = [a, b];
    if (values.some((each) => typeof each !== "number")) {
      const name = (each) => (each.levels ? each.levels[each.position] : Number.isNaN(each) ? undefined : String(each));
      const levels = a.levels ?? b.levels ?? values.map(name);
      [left, right] = values.map((each) => (name(each) === undefined ? NaN : levels.indexOf(name(each))));
    }
    const gap = Math.abs(left - right) < 1e-15 * Math.abs(left) ? 0 : left - right;
    return Number.isNaN(gap) ? NaN : Number(holds(gap));
  }

  return {
    Add: () => a + b,
    Sub: () => a - b,
    Mult: () => a * b,
    Div: () => a / b,
    FloorDiv: () => Math.floor(a / b),
    Mod: () => a - b * Math.floor(a / b),
    Pow: () => a ** b,
    USub: () => -a,
    UAdd: () => a,
    Not: () => 1 - truth(a),
    And: () => (values.includes(0) ? 0 : Math.min(...values.map(truth))),
    Or: () => (values.map(truth).includes(1) ? 1 : Math.max(...values.map(truth))),
    IfExp: () => (Number.isNaN(a) ? NaN : a ? b : c),
    Eq: () => compared((gap) => gap === 0),
    NotEq: () => compared((gap) => gap !== 0),
    Lt: () => compared((gap) => gap < 0),
    LtE: () => compared((gap) => gap <= 0),
    Gt: () => compared((gap) => gap > 0),
    GtE: () => compared((gap) => gap >= 0),
    missing: () => Number(Number.isNaN(a.levels ? a.position : a)),
    boxcox: () => (b ? Math.expm1(b * Math.log(a)) / b : Math.log(a)),
    round: () => halfToEven(a),
  }[operation]?.() ?? Math[operation](...values);
}
