// Writes recordings whose every sample is known, as pipe-mode perf.data. All frames are the
// kernel's, so a symbol list beside the file can name them.
import { writeFileSync } from "node:fs";

const RECORD = { MMAP: 1, LOST: 2, COMM: 3, SAMPLE: 9, ATTR: 64 };
const SAMPLE_FIELDS = 0x10127n; // identifier, ip, tid, time, period and call chain
const SOFTWARE = 1n;
const CONFIGS = { "cpu-clock": 0n, "page-faults": 2n };
const PERIODS = { "cpu-clock": 1e6, "page-faults": 1 };
const ATTR_SIZE = 64n;
const MISC_KERNEL = 1n;
const CONTEXT_KERNEL = -128n;
const KERNEL_START = 0xffffffff81000000n;
const FUNCTION_SIZE = 64n;
const PID = 100;

function words(...values) {
  return Buffer.from(new BigUint64Array(values).buffer);
}

function pair(low, high) {
  return BigInt.asUintN(32, BigInt(low)) | (BigInt(high) << 32n);
}

function padded(text) {
  const bytes = Buffer.from(text);
  return Buffer.concat([bytes], (bytes.length + 8) & ~7);
}

function record(type, ...parts) {
  const body = Buffer.concat(parts);
  const size = BigInt(body.length + 8);
  return Buffer.concat([words(BigInt(type) | (MISC_KERNEL << 32n) | (size << 48n)), body]);
}

/**
 * `threads` gives names by tid. A sample has a tid, a time in milliseconds, a stack from its root,
 * and perhaps an event and a period; and perhaps its thread's new name, or how many samples
 * were lost before it. Returns the flags with which perch reads the recording.
 */
export function writeRecording(path, threads, samples) {
  const events = Object.keys(CONFIGS);
  const parts = [Buffer.from("PERFILE2"), words(16n)];
  events.forEach((event, index) => {
    const attr = [pair(SOFTWARE, ATTR_SIZE), CONFIGS[event], 1n, SAMPLE_FIELDS, 0n, 0n, 0n, 0n];
    parts.push(record(RECORD.ATTR, words(...attr, BigInt(index + 1))));
  });
  const kernel = words(pair(-1, 0), KERNEL_START, 1n << 24n, KERNEL_START);
  parts.push(record(RECORD.MMAP, kernel, padded("[kernel.kallsyms]_text")));
  for (const [tid, name] of Object.entries(threads))
    parts.push(record(RECORD.COMM, words(pair(PID, tid)), padded(name)));

  const starts = new Map([["_text", KERNEL_START]]);
  const addressIn = (name) => {
    if (!starts.has(name)) starts.set(name, KERNEL_START + BigInt(starts.size) * FUNCTION_SIZE);
    return starts.get(name) + 8n;
  };
  for (const sample of samples) {
    const { tid, time, stack, event = "cpu-clock", period = PERIODS[event], name, lost } = sample;
    if (name) parts.push(record(RECORD.COMM, words(pair(PID, tid)), padded(name)));
    if (lost) parts.push(record(RECORD.LOST, words(1n, BigInt(lost))));
    const chain = [CONTEXT_KERNEL, ...stack.map(addressIn).reverse()];
    const id = BigInt(events.indexOf(event) + 1);

    const head = [id, chain[1], pair(PID, tid), BigInt(1e9 + time * 1e6), BigInt(period)];
    parts.push(record(RECORD.SAMPLE, words(...head, BigInt(chain.length), ...chain)));
  }
  addressIn("_etext");
  writeFileSync(path, Buffer.concat(parts));
  const symbols = [...starts].map(([name, start]) => `${start.toString(16)} T ${name}\n`);
  writeFileSync(`${path}.kallsyms`, symbols.join(""));
  return ["-i", path, "--kallsyms", `${path}.kallsyms`];
}
