// Making elements. Text only ever enters the page as text nodes, so no name can become markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} id
 * @param {string} text Empty to hide the element.
 */
export function showText(id, text) {
  byId(id).hidden = !text;
  byId(id).textContent = text;
}

/**
 * Clears a canvas and gives it the screen's resolution. Drawing is then in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Copies, and says so for a moment. navigator.clipboard is not there for a page served by plain HTTP.
 * @param {string} text
 */
export function copyText(text) {
  /** @param {ClipboardEvent} event */
  const fill = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const notice = element("div", "notice", document.execCommand("copy") ? "Copied" : "Cannot copy");
  document.removeEventListener("copy", fill);
  notice.role = "status";
  notice.onanimationend = () => notice.remove();
  (document.querySelector("dialog[open]") ?? document.body).append(notice);
}

/** @param {string} name One of the style sheet's variables, without its dashes. */
export function styleValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}
