// Reads the lists of numbers that src/export/packed.h describes.

const BASE = 26;
const FIRST_LEADING_DIGIT = "a".charCodeAt(0);
const FIRST_FINAL_DIGIT = "A".charCodeAt(0);

/**
 * @template {Int32Array | Float64Array} Numbers
 * @param {string} text
 * @param {new (length: number) => Numbers} Type
 */
export function unpack(text, Type) {
  const numbers = new Type(text.length);
  let count = 0;
  let leading = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code >= FIRST_LEADING_DIGIT) {
      leading = (leading + code - FIRST_LEADING_DIGIT) * BASE;
      continue;
    }
    const isRepeat = code < FIRST_FINAL_DIGIT;
    numbers[count] = isRepeat ? numbers[count - 1] : leading + code - FIRST_FINAL_DIGIT;
    count++;
    leading = 0;
  }
  return /** @type {Numbers} */ (numbers.slice(0, count));
}
