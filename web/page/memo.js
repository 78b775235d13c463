// Doing work again only when what it depends on has changed.

/**
 * @template {unknown[]} Inputs
 * @template Result
 * @param {() => [...Inputs]} readInputs
 * @param {(...inputs: Inputs) => Result} run
 * @returns {() => Result} It gives the last result, unless an input is no longer the same value.
 */
export function memo(readInputs, run) {
  /** @type {{inputs: Inputs, result: Result} | undefined} */
  let last;
  return () => {
    const inputs = readInputs();
    if (!last?.inputs.every((input, index) => input === inputs[index]))
      last = { inputs, result: run(...inputs) };
    return last.result;
  };
}
