// Matching regular expressions. One can run for years, so it runs in a worker that can be stopped.

const PATIENCE_SECONDS = 3;

/** @type {Record<string, string>} */
const POSIX_CLASSES = {
  alnum: "0-9A-Za-z",
  alpha: "A-Za-z",
  blank: " \\t",
  cntrl: "\\0-\\x1f\\x7f",
  digit: "0-9",
  graph: "!-~",
  lower: "a-z",
  print: " -~",
  punct: "!-/:-@\\[-`{-~",
  space: "\\s",
  upper: "A-Z",
  xdigit: "0-9A-Fa-f",
};

/**
 * Respells what means something else in JavaScript than on perch's command line.
 * @param {string} pattern
 */
function fromPosix(pattern) {
  return pattern.replace(/\\.|\[(\^?)(\]?(?:\[:\w+:\]|[^\]])*)\]/g, (piece, negation, members) => {
    if (members === undefined) return { "\\<": "\\b(?=\\w)", "\\>": "\\b(?!\\w)" }[piece] ?? piece;
    const respelled = String(members).replace(/\[:(\w+):\]|[\\\]]/g, (sign, name) =>
      name ? (POSIX_CLASSES[name] ?? sign) : `\\${sign}`,
    );
    return `[${negation}${respelled}]`;
  });
}

/** @param {MessageEvent<{pattern: RegExp, texts: string[]}>} message */
function answerInWorker({ data: { pattern, texts } }) {
  postMessage(undefined);
  postMessage(Uint8Array.from(texts, (text) => Number(pattern.test(text))));
}

const WORKER_URL = URL.createObjectURL(
  new Blob([`onmessage = ${answerInWorker}`], { type: "text/javascript" }),
);

/** Which of some texts the latest pattern is found in. */
export class PatternSearch {
  /** @type {Uint8Array | undefined} By text. The last answer stands until the next has come. */
  hits;
  /** Why there is no answer. */
  problem = "";
  isBusy = false;
  #pattern = "";
  #timer = 0;
  /** @type {Worker | undefined} */
  #worker;

  /**
   * @param {string[]} texts
   * @param {string} flags Those of a RegExp.
   * @param {() => void} onAnswer
   */
  constructor(texts, flags, onAnswer) {
    this.texts = texts;
    this.flags = flags;
    this.onAnswer = onAnswer;
  }

  /**
   * Gives up an earlier pattern, and starts on this one.
   * @param {string} pattern Empty for none.
   */
  ask(pattern) {
    if (pattern === this.#pattern) return this;
    this.#pattern = pattern;
    this.#stop();
    try {
      if (pattern) this.#start(new RegExp(fromPosix(pattern), this.flags));
      else this.#settle(undefined, "");
    } catch {
      this.#settle(undefined, "Not a pattern");
    }
    return this;
  }

  /** @param {RegExp} pattern */
  #start(pattern) {
    this.#worker ??= new Worker(WORKER_URL);
    // The worker's first word is that it has begun, so a slow machine does not use up the patience.
    this.#worker.onmessage = ({ data: hits }) => {
      if (hits) this.#answer(hits);
      else this.#timer = setTimeout(() => this.#answer(undefined), PATIENCE_SECONDS * 1000);
    };
    this.#worker.onerror = (event) => {
      event.preventDefault();
      this.#answer(undefined);
    };
    this.#worker.postMessage({ pattern, texts: this.texts });
    this.problem = "";
    this.isBusy = true;
  }

  #stop() {
    if (!this.isBusy || !this.#worker) return;
    this.#worker.onmessage = null;
    this.#worker.terminate();
    this.#worker = undefined;
  }

  /** @param {Uint8Array | undefined} hits */
  #answer(hits) {
    if (!hits) this.#stop();
    this.#settle(hits, hits ? "" : "Too slow a pattern");
    this.onAnswer();
  }

  /**
   * @param {Uint8Array | undefined} hits
   * @param {string} problem
   */
  #settle(hits, problem) {
    clearTimeout(this.#timer);
    this.hits = hits;
    this.problem = problem;
    this.isBusy = false;
  }
}
