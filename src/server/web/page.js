// The daemon's page. Whatever comes from a document or a model is put into the
// page as text nodes, never as markup.
"use strict";

/**
 * @typedef {Record<string, number>} Counts
 * @typedef {{name: string, last: string, lessons: Counts, automatic: boolean}} Batch
 * @typedef {{name: string, kind?: string, profile?: string, ready?: boolean,
 *   reason?: string, warnings?: string[], lessons?: Counts, features?: number,
 *   memory_bytes?: number, recent_accuracy?: number | null,
 *   threshold?: number, expected_flagged_share?: number,
 *   recent?: {verdicts: number, flagged_share: number},
 *   options?: {labels: string[], numeric: string[], categorical: string[], max_memory: number},
 *   columns?: Record<string, string>, categories?: Record<string, string[]>,
 *   batches?: Batch[]}} Model
 * @typedef {{feature: string, weight: number}} Contribution
 * @typedef {{label?: string, probability?: number, status: string, reason?: string,
 *   probabilities?: Counts, rival?: string, contributions: Contribution[],
 *   warnings?: string[], text?: string}} Explanation
 * @typedef {{outcome: string, label?: string, probability_before?: number | null,
 *   probability_after?: number | null}} Receipt
 * @typedef {{document?: string, text?: string, message_base64?: string,
 *   row?: Record<string, string | number>}} Subject
 * @typedef {Subject & {id: string, probabilities?: Counts}} Suggestion
 * @typedef {{name: string, bytes: string, waiting: Suggestion[], skipped: Set<string>,
 *   taught: {pick: Suggestion, batch: string}[], refusals: string, busy: boolean}} Queue
 * @typedef {{name: string, share: number, value: string, against?: boolean}} Bar
 */

const POLL_MS = 2000;
const TYPING_MS = 120;
const STALE_MS = 1500;
const READ_TIMEOUT_MS = 30000;
const PICKS_AT_ONCE = 10;
const MAX_PICKS = 1000;
const MAX_CHOICES = 9;
const MANY_DOCUMENTS = /\.(csv|tsv|tab|jsonl?|ndjson|txt|mbox)$/i;
const MAX_BATCH_ROWS = 500;
const RATE_POINTS = 60;
const MAX_LABEL_BUTTONS = 6;
const MAX_FILE_BYTES = 64 << 20;
// Words as the tokenizer sees them: each character of an unspaced script is one.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}";
const TOKEN = new RegExp(
  `[${UNSPACED}]|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}\\p{Cf}])+|[!-/:-@[-\`{-~]+|\\S`, "gu");

/** @type {Model[]} */
let models = [];
/** The message that was opened, in base64. */
let message = "";
/**
 * The file that is being labelled. The first of `waiting` is the one on show.
 * @type {Queue | null}
 */
let queue = null;
/** Answers can overtake each other; only the latest question's is shown. */
let question = 0;
/**
 * The verdict that is shown.
 * @type {Explanation | null}
 */
let shown = null;
/** Whether what is shown has to be loaded afresh, as after the daemon was away. */
let lost = true;
/** Changes are made one at a time, in the order of the clicks. */
let changes = Promise.resolve();
/** @type {(() => Promise<string>) | null} */
let undoLast = null;
/**
 * The chosen model's labels, in the order of their buttons.
 * @type {string[]}
 */
let labels = [];
/**
 * Columns that were added here, and may not have been taught yet.
 * @type {string[]}
 */
let addedColumns = [];
/**
 * What became of each Undo of a batch. An undone batch keeps its row, so that
 * no other moves under the pointer.
 * @type {Map<string, {said: string, gone: boolean}>}
 */
const undos = new Map();
/** @type {{total: number, time: number, rates: number[]} | null} */
let traffic = null;
let lessonsSeen = "";

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/** @type {(id: string) => HTMLElement} */
const part = (id) => find(id, HTMLElement);
const chooser = find("model", HTMLSelectElement);
const tokenField = find("token", HTMLInputElement);
const textField = find("text", HTMLTextAreaElement);
const fileField = find("file", HTMLInputElement);
const labelField = find("other", HTMLInputElement);
const manyField = find("many", HTMLInputElement);
const columnField = find("text-column", HTMLInputElement);
const searchField = find("search", HTMLInputElement);

/** @type {(tag: string, ...children: (Node | string)[]) => HTMLElement} */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** @type {(error: unknown) => string} */
const reasonFor = (error) => error instanceof Error ? error.message : String(error);

/** @type {(label: string, action: (event: MouseEvent) => void) => HTMLElement} */
function button(label, action) {
  const element = make("button", label);
  element.setAttribute("type", "button");
  element.addEventListener("click", action);
  return element;
}

/** @type {(share: number | null | undefined) => string} */
const percent = (share) => typeof share === "number" ? `${(100 * share).toFixed(1)}%` : "unknown";
/** @type {(bytes: number) => string} */
const mebibytes = (bytes) => `${(bytes / 2 ** 20).toLocaleString("en", { maximumFractionDigits: 1 })} MiB`;
/** @type {() => Model} */
const current = () => models.find((model) => model.name === chooser.value) ?? { name: "" };

/** @type {(id: string, bars: Bar[]) => void} */
function showBars(id, bars) {
  part(id).replaceChildren(...bars.map(({ name, share, value, against }) => {
    const bar = make("i");
    bar.className = against ? "against" : "for";
    bar.style.width = `${100 * share}%`;
    return make("tr", make("th", name), make("td", bar), make("td", value));
  }));
}

/** @type {(id: string, warnings?: string[]) => void} */
function showWarnings(id, warnings = []) {
  rebuild(id, warnings, () => warnings.map((warning) => make("li", warning)));
}

// The daemon.

/** @type {(problem: string) => void} */
function showProblem(problem) {
  part("problem").textContent = problem;
  part("problem").hidden = !problem;
}

/**
 * Fails if the daemon cannot be reached, or does not answer in `timeout` ms.
 * @type {(path: string, init?: RequestInit, timeout?: number) => Promise<{status: number, text: string}>}
 */
async function request(path, init = {}, timeout = READ_TIMEOUT_MS) {
  const abort = new AbortController();
  const timer = Number.isFinite(timeout) ? setTimeout(() => abort.abort(), timeout) : undefined;
  try {
    const response = await fetch(path, { ...init, signal: abort.signal });
    return { status: response.status, text: await response.text() };
  } catch {
    lost = true;
    showProblem("The daemon does not answer. This page will go on when it is back.");
    throw new Error("the daemon does not answer");
  } finally {
    clearTimeout(timer);
  }
}

/** @type {(op: string, fields: object) => Promise<any>} */
async function call(op, fields) {
  // The daemon's link has one token for each model, in their order.
  const tokens = tokenField.value.split(",");
  const token = (tokens[chooser.selectedIndex] ?? tokens[0] ?? "").trim();
  const { status, text } = await request(`v1/${op}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ model: chooser.value, token, ...fields }),
  }, op === "learn" || op === "forget" ? Infinity : READ_TIMEOUT_MS);
  if (status === 401) {
    throw new Error(token
      ? "the token is wrong for this model; the right one is in its file MODEL/token"
      : "this needs the token; open the link that the daemon printed, or fill in Token at the top");
  }
  // A proxy in between has pages of its own.
  if (!text.startsWith("{")) throw new Error(`the answer has the HTTP status ${status}`);
  const answer = JSON.parse(text);
  if (answer.status === "error") throw new Error(answer.reason);
  return answer;
}

/**
 * Makes a change after the earlier ones, and then shows the model as it is.
 * `say` is told that it is under way, and then what `action` returns or throws.
 * @type {(action: () => Promise<string>, say: (said: string, failed?: boolean) => void) => void}
 */
function change(action, say) {
  say("Working\u2026");
  changes = changes.then(async () => {
    say("Working\u2026");
    try {
      say(await action());
    } catch (error) {
      say(`That did not work: ${reasonFor(error)}.`, true);
      return;
    }
    await refresh().catch(() => { lost = true; });
  });
}

/** @type {(fields: object) => Promise<{receipt: Receipt, batch: string}>} */
async function learn(fields) {
  // A batch of its own, so that undoing a relabelling brings back the old label.
  const batch = `page ${new Date().toISOString()}`;
  // With an id, the same text is the same document, however often it is taught.
  return { receipt: await call("learn", { ...fields, batch, id: "page" }), batch };
}

/** @type {(batch: string, model: string) => Promise<boolean>} */
const undoBatch = async (batch, model) => (await call("forget", { batch, model })).outcome === "forgotten";

// The playground.

/** @type {() => Subject | null} */
function subject() {
  const pick = queue?.waiting[0];
  if (pick) return { text: pick.text, message_base64: pick.message_base64, row: pick.row };
  if (current().kind === "table") {
    const cells = [...part("cells").querySelectorAll("input")].filter((cell) => cell.value);
    return cells.length ? { row: Object.fromEntries(cells.map((cell) => [cell.name, cell.value])) } : null;
  }
  if (message) return { message_base64: message };
  return textField.value.trim() ? { document: textField.value } : null;
}

/**
 * Shares each feature's weight among the tokens that it was made of.
 * @type {(words: string[], contributions: Contribution[]) => number[]}
 */
function weighWords(words, contributions) {
  /** @type {Map<string, number>} */
  const weights = new Map();
  for (const { feature, weight } of contributions) {
    const name = feature.replace(/^(subject|negated):/, "");
    weights.set(name, (weights.get(name) ?? 0) + weight);
  }
  return words.map((_, i) => {
    let sum = 0;
    for (let length = 1; length <= 3; length++) {
      for (let start = Math.max(0, i - length + 1); start <= i && start + length <= words.length; start++) {
        sum += (weights.get(words.slice(start, start + length).join(" ")) ?? 0) / length;
      }
    }
    return sum;
  });
}

/** @type {(contributions: Contribution[]) => void} */
function highlight(contributions) {
  const text = textField.value;
  const tokens = [...text.matchAll(TOKEN)];
  const weights = weighWords(
    tokens.map((token) => (token[0] ?? "").normalize("NFKC").toLowerCase().replace(/\p{Cf}/gu, "")),
    contributions);
  const strongest = weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), 1e-9);
  const marked = document.createDocumentFragment();
  let done = 0;
  tokens.forEach(({ 0: word = "", index = 0 }, i) => {
    const strength = (weights[i] ?? 0) / strongest;
    if (Math.abs(strength) < 0.08) return;
    const mark = make("mark", word);
    mark.className = strength > 0 ? "for" : "against";
    mark.style.setProperty("--strength", (0.1 + 0.45 * Math.abs(strength)).toFixed(2));
    marked.append(text.slice(done, index), mark);
    done = index + word.length;
  });
  part("highlights").replaceChildren(marked, `${text.slice(done)}\n`);
  part("highlights").scrollTop = textField.scrollTop;
}

/** @type {(answer: Explanation | null, whyNone?: string) => void} */
function showVerdict(answer, whyNone = "Give it something to score.") {
  shown = answer;
  const contributions = answer?.contributions ?? [];
  const badge = make("small", answer?.status ?? "");
  badge.className = answer?.status === "sure" ? "for" : "against";
  part("verdict").replaceChildren(
    ...answer ? [answer.label ? `${answer.label}, ${percent(answer.probability)}` : "No label", badge] : []);
  part("reason").textContent = answer ? answer.reason ?? "" : whyNone;
  showWarnings("cell-warnings", answer?.warnings);
  showBars("probabilities", Object.entries(answer?.probabilities ?? {})
    .sort((a, b) => b[1] - a[1]).slice(0, 5)
    .map(([name, share]) => ({ name, share, value: percent(share), against: name !== answer?.label })));
  part("why-title").hidden = contributions.length === 0;
  part("why-title").textContent = `What speaks for ${answer?.label} (+) or for ${answer?.rival} (\u2212)`;
  const strongest = Math.abs(contributions[0]?.weight ?? 1) || 1;
  showBars("why", contributions.slice(0, 8)
    .map(({ feature, weight }) => ({
      name: feature, share: Math.abs(weight) / strongest, against: weight < 0,
      value: (weight < 0 ? "\u2212" : "+") + Math.abs(weight).toFixed(2),
    })));
  if (message && answer) textField.value = (answer.text ?? "").replace(/\s*\n\s*\n\s*/g, "\n\n");
  if (!message) part("file-name").textContent = answer?.text === undefined ? "" : "read as a raw message";
  highlight(contributions);
}

/**
 * Asks for a verdict, unless another is asked for within `delay` ms.
 * @type {(delay?: number) => Promise<void>}
 */
async function explain(delay = 0) {
  const asked = ++question;
  const isLatest = () => asked === question;
  part("answer").setAttribute("aria-busy", "true");
  await new Promise((resolve) => setTimeout(resolve, delay));
  if (!isLatest()) return;
  const stale = setTimeout(() => isLatest() && showVerdict(null, "Waiting for the daemon\u2026"), STALE_MS);
  try {
    const fields = subject();
    const answer = fields && await call("explain", { ...fields, top: 2000 });
    if (isLatest()) showVerdict(answer);
  } catch (error) {
    if (isLatest()) showVerdict(null, `No verdict: ${reasonFor(error)}.`);
  }
  clearTimeout(stale);
  if (isLatest()) part("answer").setAttribute("aria-busy", "false");
}

/** @type {(said: string, failed?: boolean) => void} */
function showReceipt(said, failed = false) {
  part("receipt").textContent = said;
  part("receipt").className = failed ? "failed" : "";
  part("undo").hidden = !undoLast;
}

/**
 * What was said of the last document does not hold for this one.
 * @type {(delay?: number) => void}
 */
function startDocument(delay = 0) {
  undoLast = null;
  showReceipt("");
  highlight(shown?.contributions ?? []);
  explain(delay);
}

/**
 * Gives nothing for a file that is too large or cannot be read.
 * @type {(file: File) => Promise<string>}
 */
const readAsBase64 = (file) => new Promise((resolve) => {
  if (file.size > MAX_FILE_BYTES) return resolve("");
  const reader = new FileReader();
  reader.onload = () => resolve(String(reader.result).replace(/^.*?(base64,|$)/, ""));
  reader.onerror = () => resolve("");
  reader.readAsDataURL(file);
});

/** @type {(file: File) => void} */
const showUnreadable = (file) => showReceipt(`${file.name} is empty, unreadable or larger than 64 MiB.`, true);

/** @type {(file: File | undefined) => Promise<void>} */
async function openMessage(file) {
  closeQueue();
  message = file ? await readAsBase64(file) : "";
  textField.value = fileField.value = "";
  textField.readOnly = message !== "";
  part("file-name").textContent = file && message ? `${file.name}, shown as text` : "";
  startDocument();
  if (file && !message) showUnreadable(file);
}

/** @type {(label: string) => void} */
function teach(label) {
  const fields = subject();
  if (!fields || !label) return showReceipt("Give a document and a label first.", true);
  if (queue?.waiting[0]) return teachPick(label);
  const model = chooser.value;
  const isCurrent = () => model === chooser.value && JSON.stringify(fields) === JSON.stringify(subject());
  change(async () => {
    const { receipt, batch } = await learn({ ...fields, model, label });
    const name = receipt.label ?? label;
    if (!isCurrent()) return "";
    if (receipt.outcome === "known") return `known as ${name} already`;
    undoLast = async () => {
      if (!await undoBatch(batch, model)) return "That lesson had been undone already.";
      const now = (await call("score", { ...fields, model })).probabilities?.[name];
      return `Undone. ${name}: ${percent(receipt.probability_after)} \u2192 ${percent(now)}`;
    };
    return `${receipt.outcome} as ${name}: ` +
      `${percent(receipt.probability_before)} \u2192 ${percent(receipt.probability_after)}`;
  }, showReceipt);
}

/** @type {(typed: string) => void} */
function teachTyped(typed) {
  const isNew = !labels.some((label) => label.toLowerCase() === typed.toLowerCase());
  const some = labels.slice(0, 10).join(", ") + (labels.length > 10 ? ", \u2026" : "");
  if (typed && subject() && isNew && labels.length > 0 &&
      !confirm(`The model has no label "${typed}", only ${some}. Make it a new label?`)) return;
  teach(typed);
}

/** @type {() => void} */
function undoLesson() {
  const undo = undoLast;
  if (!undo) return;
  undoLast = null;
  labelField.focus();
  change(() => undo().catch((error) => {
    undoLast = undo;
    throw error;
  }), showReceipt);
}

// Labelling a file. The daemon reads it, and picks what is most worth a label.

/** @type {(state: string, failed?: boolean) => void} */
function showQueue(state, failed = false) {
  part("queue-state").textContent = state;
  part("queue-state").className = failed ? "failed" : "";
}

/** @type {(open: Queue) => void} */
function showPick(open) {
  const pick = open.waiting[0];
  message = pick?.message_base64 ?? "";
  textField.value = pick?.text ?? "";
  const cells = new Map(Object.entries(pick?.row ?? {}).map(([name, value]) => [name.trim().toLowerCase(), value]));
  addedColumns = [...cells.keys()];
  showCells(current());
  for (const cell of part("cells").querySelectorAll("input")) {
    Object.assign(cell, { value: cells.get(cell.name) ?? "", readOnly: true });
  }
  const likely = Object.entries(pick?.probabilities ?? {}).sort((a, b) => b[1] - a[1]).map(([label]) => label);
  const choices = (labels.length > MAX_CHOICES ? likely : labels).slice(0, MAX_CHOICES);
  rebuild("choices", choices, () => choices.map((label, i) => {
    const choice = button(` ${label}`, () => teachPick(label));
    choice.prepend(make("kbd", String(i + 1)));
    return choice;
  }));
  startDocument();
  showQueue(`${open.name}: ${open.taught.length} labelled${open.refusals}. ` +
    (pick ? `This is ${pick.id}.` : "Nothing is left to label."));
}

/**
 * Does `step`, and then shows the next pick. Keys that come meanwhile are
 * dropped, since they were not meant for a document that is yet to be seen.
 * @type {(step: (open: Queue) => Promise<void>) => Promise<void>}
 */
async function advance(step) {
  const open = queue;
  if (!open || open.busy) return;
  open.busy = true;
  showQueue("Working\u2026");
  try {
    await step(open);
    if (open.waiting.length === 0) await fetchPicks(open);
    // A new label needs its key. Loading all batches would take too long here.
    showInputs(await loadState());
    if (queue === open) showPick(open);
  } catch (error) {
    if (queue === open) showQueue(`That did not work: ${reasonFor(error)}.`, true);
  }
  part("text-column").hidden = current().kind === "table" || open.waiting.length + open.taught.length > 0;
  open.busy = false;
}

/** @type {(open: Queue) => Promise<void>} */
async function fetchPicks(open) {
  /** @type {{suggestions: Suggestion[], refused: number, first_refusal?: string}} */
  const answer = await call("suggest", {
    file_base64: open.bytes, file_name: open.name, text_column: columnField.value.trim(),
    top: Math.min(PICKS_AT_ONCE + open.skipped.size, MAX_PICKS),
  });
  open.waiting = answer.suggestions.filter(({ id }) => !open.skipped.has(id)).slice(0, PICKS_AT_ONCE);
  open.refusals = answer.refused ? `, ${answer.refused} unreadable (${answer.first_refusal})` : "";
}

/** @type {(label: string) => void} */
function teachPick(label) {
  advance(async (open) => {
    const pick = open.waiting[0];
    if (!pick) return;
    open.taught.push({ pick, batch: (await learn({ ...subject(), label })).batch });
    open.waiting.shift();
    labelField.value = "";
    labelField.blur();
  });
}

const skipPick = () => advance(async (open) => {
  const pick = open.waiting.shift();
  if (pick) open.skipped.add(pick.id);
});

const undoPick = () => advance(async (open) => {
  const last = open.taught[open.taught.length - 1];
  if (!last) return;
  await undoBatch(last.batch, chooser.value);
  open.taught.pop();
  open.waiting.unshift(last.pick);
});

/** @type {(file: File | undefined) => Promise<void>} */
async function openQueue(file) {
  if (!file) return;
  const bytes = await readAsBase64(file);
  await openMessage(undefined);
  manyField.value = columnField.value = "";
  if (!bytes) return showUnreadable(file);
  queue = { name: file.name, bytes, waiting: [], skipped: new Set(), taught: [], refusals: "", busy: false };
  part("queue").hidden = false;
  textField.readOnly = true;
  await advance(async () => {});
}

/** @type {() => void} */
function closeQueue() {
  if (!queue) return;
  queue = null;
  part("queue").hidden = true;
  message = textField.value = "";
  textField.readOnly = false;
  for (const cell of part("cells").querySelectorAll("input")) Object.assign(cell, { value: "", readOnly: false });
}

/** @type {(event: KeyboardEvent) => void} */
function pressKey(event) {
  const { target, key } = event;
  const typing = target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && !target.readOnly);
  if (!queue || typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = /^[1-9]$/.test(key) ? part("choices").children[Number(key) - 1]
    : document.getElementById({ s: "skip", u: "back", escape: "stop" }[key.toLowerCase()] ?? "");
  if (control instanceof HTMLElement) control.click();
}

// The model.

/**
 * Replaces an element's children only when `key` has changed, so that polling
 * takes away neither the focus nor what has been typed.
 * @type {(id: string, key: unknown, children: () => HTMLElement[]) => void}
 */
function rebuild(id, key, children) {
  const text = JSON.stringify([chooser.value, key]);
  if (part(id).dataset.key === text) return;
  part(id).dataset.key = text;
  part(id).replaceChildren(...children());
}

/** @type {(model: Model) => void} */
function showCells(model) {
  const declared = [...model.options?.numeric ?? [], ...model.options?.categorical ?? []];
  const names = [...new Set([...declared.map((name) => name.toLowerCase()),
    ...Object.keys(model.columns ?? {}), ...addedColumns])];
  const types = new Map(Object.entries(model.columns ?? {}));
  const categories = new Map(Object.entries(model.categories ?? {}));
  const typed = new Map(Object.entries(subject()?.row ?? {}));
  rebuild("cells", [names, model.columns, model.categories], () => names.map((name, i) => {
    const cell = Object.assign(document.createElement("input"),
      { name, placeholder: types.get(name) ?? "", value: typed.get(name) ?? "", autocomplete: "off", readOnly: !!queue });
    if (types.get(name) === "numeric") cell.inputMode = "decimal";
    const known = make("datalist", ...(categories.get(name) ?? []).map((value) => new Option(value, value)));
    known.id = `categories-${i}`;
    if (known.hasChildNodes()) cell.setAttribute("list", known.id);
    return make("label", name, cell, known);
  }));
}

/** @type {(model: Model) => void} */
function showInputs(model) {
  part("text-input").hidden = model.kind === "table";
  part("row-input").hidden = model.kind !== "table";
  showCells(model);
  const present = new Set([...model.options?.labels ?? [], ...Object.keys(model.lessons ?? {})]);
  if (model.profile === "mail" && [...present].every((label) => label === "ham" || label === "spam")) {
    present.add("ham").add("spam");
  }
  // A new label goes last, so that no button moves.
  labels = [...new Set([...labels.filter((label) => present.has(label)), ...[...present].sort()])];
  rebuild("labels", labels, () => labels.length > MAX_LABEL_BUTTONS ? []
    : labels.map((label) => button(`This is ${label}`, () => teach(label))));
  rebuild("known", labels, () => labels.map((label) => new Option(label)));
}

/** @type {(model: Model) => void} */
function showState(model) {
  const facts = [
    ["Readiness", model.ready ? "ready" : `not ready: ${model.reason}`],
    ["Kind", model.kind && (model.kind === "table" ? "table" : `${model.kind}, ${model.profile}`)],
    ["Threshold", model.threshold === undefined ? "" : `a spam probability of ${Number(model.threshold.toFixed(6))}`],
    ["Expected to flag", model.expected_flagged_share === undefined ? "" : `${percent(model.expected_flagged_share)} of spam`],
    ["Recently flagged", model.recent &&
      `${percent(model.recent.flagged_share)} of ${model.recent.verdicts.toLocaleString("en")} verdicts`],
    ["Recent accuracy", percent(model.recent_accuracy)],
    ["Features", model.features?.toLocaleString("en")],
    ["Memory", model.options && `${mebibytes(model.memory_bytes ?? 0)} of ${mebibytes(model.options.max_memory)}`],
  ];
  showWarnings("warnings", model.warnings);
  rebuild("state", facts, () =>
    facts.flatMap(([name = "", value]) => value ? [make("dt", name), make("dd", value)] : []));
  const lessons = Object.entries(model.lessons ?? {});
  const most = Math.max(1, ...lessons.map(([, count]) => count));
  showBars("lessons", lessons.map(([name, count]) => (
    { name, share: count / most, value: count.toLocaleString("en") })));
}

/**
 * The local time, as in "2027-01-31 09:30".
 * @type {(time: string) => string}
 */
function localTime(time) {
  const date = new Date(time);
  return new Date(date.getTime() - 60000 * date.getTimezoneOffset()).toISOString().slice(0, 16).replace("T", " ");
}

/** @type {(batch: Batch, total: number) => void} */
function askToUndo(batch, total) {
  if (total > 1 && !confirm(`Undo the ${total} lessons of "${batch.name}"?`)) return;
  const model = chooser.value;
  const undo = { said: "", gone: true };
  undos.set(batch.name, undo);
  change(async () => await undoBatch(batch.name, model) ? "Undone." : "It had been undone already.",
    (said, failed = false) => {
      Object.assign(undo, { said, gone: !failed });
      showBatches();
    });
}

/** @type {(batch: Batch) => HTMLElement} */
function batchRow(batch) {
  const counts = Object.entries(batch.lessons);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const undo = undos.get(batch.name);
  const action = make("td");
  if (undo) {
    const said = make("span", undo.said);
    said.setAttribute("role", "status");
    said.className = undo.gone ? "" : "failed";
    action.append(said);
  }
  if (!undo?.gone) {
    // The second click of a double one was not aimed at this row.
    const control = button("Undo", (event) => event.detail <= 1 && askToUndo(batch, total));
    control.setAttribute("aria-label", `Undo the batch ${batch.name}`);
    action.append(control);
  }
  const lessons = counts.length > MAX_LABEL_BUTTONS ? `${total} of ${counts.length} labels`
    : counts.map(([label, count]) => `${count} ${label}`).join(", ");
  return make("tr", make("td", batch.name), make("td", localTime(batch.last)),
    make("td", lessons + (batch.automatic ? " (automatic)" : "")), action);
}

/** @type {() => void} */
function showBatches() {
  const wanted = searchField.value.trim().toLowerCase();
  const found = (current().batches ?? []).filter(({ name, last, lessons }) => !wanted ||
    [name, localTime(last), ...Object.keys(lessons)].join(" ").toLowerCase().includes(wanted));
  const count = found.length.toLocaleString("en");
  part("batch-count").textContent = found.length > MAX_BATCH_ROWS
    ? `the newest ${MAX_BATCH_ROWS} of ${count}` : wanted && `${count} found`;
  const listed = found.slice(-MAX_BATCH_ROWS).reverse();
  rebuild("batches", [listed, [...undos]], () => listed.map(batchRow));
}

/** @type {() => void} */
function showModel() {
  const model = current();
  showInputs(model);
  showState(model);
  showBatches();
}

/**
 * Puts the batches that were undone here back among `batches`.
 * @type {(batches: Batch[]) => void}
 */
function keepUndoneRows(batches) {
  current().batches?.forEach((old, place) => {
    const undo = undos.get(old.name);
    const live = undo && batches.find(({ name }) => name === old.name);
    if (undo && !live) batches.splice(place, 0, old);
    if (live && live.last !== old.last) undos.delete(old.name);  // The name is in use again.
  });
}

/** @type {() => Promise<void>} */
async function loadModels() {
  /** @type {Model[]} */
  const loaded = JSON.parse((await request("v1/models")).text).models;
  const names = loaded.map(({ name }) => name);
  keepUndoneRows(loaded[names.indexOf(chooser.value)]?.batches ?? []);
  models = loaded;
  if (JSON.stringify(names) !== JSON.stringify([...chooser.options].map(({ value }) => value))) {
    chooser.replaceChildren(...names.map((name) => new Option(name, name)));
    chooser.selectedIndex = Math.max(0, names.indexOf(sessionStorage.getItem("model") ?? ""));
  }
  showModel();
}

/** @type {() => Promise<void>} */
async function refresh() {
  await loadModels();
  await explain();
}

// The traffic.

/** @type {(seconds: number) => string} */
const duration = (seconds) => seconds < 1e-3 ? `${Math.round(seconds * 1e6)} \u00b5s` : `${seconds * 1e3} ms`;

/** @type {() => Promise<void>} */
async function loadTraffic() {
  const lines = (await request("metrics")).text.split("\n");
  const own = `{model=${JSON.stringify(chooser.value)},`;
  const buckets = lines.filter((line) => line.startsWith(`tamis_score_seconds_bucket${own}`))
    .map((line) => ({ bound: Number(/le="(.*)"/.exec(line)?.[1]), count: Number(line.split(" ").pop()) }));
  const total = buckets[buckets.length - 1]?.count ?? 0;
  const bands = buckets.map(({ bound, count }, i) => ({
    name: Number.isNaN(bound) ? "longer" : `up to ${duration(bound)}`,
    count: count - (buckets[i - 1]?.count ?? 0),
  })).filter(({ count }) => count > 0);
  showBars("latency", bands.map(({ name, count }) => (
    { name, share: count / total, value: count.toLocaleString("en") })));

  const time = performance.now();
  const rate = traffic ? Math.max(0, total - traffic.total) * 1000 / (time - traffic.time) : 0;
  const rates = [...traffic?.rates ?? Array(RATE_POINTS).fill(0), rate].slice(-RATE_POINTS);
  traffic = { total, time, rates };
  const peak = Math.max(...rates);
  part("rate-title").textContent = `${total.toLocaleString("en")} verdicts; ${rate.toFixed(1)} a second now, ` +
    `and at most ${peak.toFixed(1)} in the last two minutes`;
  const points = rates.map((each, i) => `${300 * i / (RATE_POINTS - 1)},${60 - 56 * each / (peak || 1)}`);
  find("rate", SVGElement).firstElementChild?.setAttribute("d", `M0,61L${points.join("L")}L300,61Z`);

  // Describing the models is costly, so it waits until their lessons change.
  const lessons = lines.filter((line) => /^tamis_(lessons|model_healthy)\{/.test(line)).join();
  if (lessonsSeen && lessons !== lessonsSeen) await refresh();
  lessonsSeen = lessons;
}

/**
 * The share of mail that is flagged, and the warnings, change without a lesson.
 * @type {() => Promise<Model>}
 */
async function loadState() {
  /** @type {Model[]} */
  const brief = JSON.parse((await request("v1/models?brief=1")).text).models;
  const model = brief.find(({ name }) => name === chooser.value) ?? current();
  showState(model);
  return model;
}

/** @type {() => Promise<void>} */
async function poll() {
  try {
    if (lost) {
      await loadModels();
      lost = false;
      explain();
    }
    if (!document.hidden) await Promise.all([loadTraffic(), loadState()]);
    if (!lost) showProblem("");
  } catch (error) {
    if (!lost) showProblem(`The daemon's state cannot be read: ${reasonFor(error)}.`);
    lost = true;
  }
  setTimeout(poll, POLL_MS);
}

// The events.

/** The token leaves the address bar at once, and lasts as long as the tab. */
function takeToken() {
  tokenField.value = new URLSearchParams(location.hash.slice(1)).get("token") ?? sessionStorage.getItem("token") ?? "";
  sessionStorage.setItem("token", tokenField.value);
  history.replaceState(null, "", location.pathname);
}

window.addEventListener("hashchange", takeToken);
tokenField.addEventListener("input", () => sessionStorage.setItem("token", tokenField.value));
chooser.addEventListener("change", () => {
  sessionStorage.setItem("model", chooser.value);
  closeQueue();
  traffic = null;
  labels = [];
  addedColumns = [];
  lost = lost || undos.size > 0;  // The rows of undone batches have to go.
  undos.clear();
  showModel();
  showVerdict(null);
  startDocument();
});
for (const id of ["text", "cells"]) part(id).addEventListener("input", () => startDocument(TYPING_MS));
searchField.addEventListener("input", showBatches);
textField.addEventListener("scroll", () => { part("highlights").scrollTop = textField.scrollTop; });
part("choose").addEventListener("click", () => fileField.click());
part("clear").addEventListener("click", () => openMessage(undefined));
fileField.addEventListener("change", () => openMessage(fileField.files?.[0]));
// A file that the browser opened itself would be rendered.
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  const file = event.dataTransfer?.files[0];
  if (!file) return;
  event.preventDefault();
  (MANY_DOCUMENTS.test(file.name) ? openQueue : openMessage)(file);
});
part("teach").addEventListener("submit", (event) => {
  event.preventDefault();
  teachTyped(labelField.value.trim());
});
part("add-column").addEventListener("submit", (event) => {
  event.preventDefault();
  const field = find("column", HTMLInputElement);
  const name = field.value.trim().toLowerCase();
  if (name) addedColumns.push(name);
  field.value = "";
  showCells(current());
  [...part("cells").querySelectorAll("input")].find((cell) => cell.name === name)?.focus();
});
part("undo").addEventListener("click", undoLesson);
part("choose-many").addEventListener("click", () => manyField.click());
manyField.addEventListener("change", () => openQueue(manyField.files?.[0]));
columnField.addEventListener("change", () => advance(async () => columnField.blur()));
part("skip").addEventListener("click", skipPick);
part("back").addEventListener("click", undoPick);
part("stop").addEventListener("click", () => openMessage(undefined));
document.addEventListener("keydown", pressKey);

takeToken();
showVerdict(null);
poll();
