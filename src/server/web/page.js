// The daemon's page. Whatever comes from a document or a model is put into the
// page as text nodes, never as markup.
"use strict";

/**
 * @typedef {Record<string, number>} Counts
 * @typedef {{name: string, last: string, lessons: Counts, automatic: boolean}} Batch
 * @typedef {{name: string, kind?: string, profile?: string, ready?: boolean,
 *   reason?: string, warning?: string, lessons?: Counts, features?: number,
 *   memory_bytes?: number, recent_accuracy?: number | null,
 *   options?: {labels: string[], max_memory: number},
 *   columns?: Record<string, string>, batches?: Batch[]}} Model
 * @typedef {{feature: string, weight: number}} Contribution
 * @typedef {{label?: string, probability?: number, status: string, reason?: string,
 *   probabilities?: Counts, rival?: string, contributions: Contribution[],
 *   text?: string}} Explanation
 * @typedef {{outcome: string, label?: string, probability_before?: number | null,
 *   probability_after?: number | null}} Receipt
 * @typedef {{text?: string, message_base64?: string, row?: Record<string, string>}} Subject
 * @typedef {{name: string, share: number, value: string, against?: boolean}} Bar
 */

const POLL_MS = 2000;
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
/** Answers can overtake each other; only the latest question's is shown. */
let question = 0;
/** @type {(() => Promise<void>) | null} */
let undoLast = null;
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

/** @type {(tag: string, ...children: (Node | string)[]) => HTMLElement} */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** @type {(action: () => Promise<void>) => Promise<void>} */
async function attempt(action) {
  try {
    await action();
  } catch (error) {
    part("problem").textContent = error instanceof Error ? error.message : String(error);
    part("problem").hidden = false;
  }
}

/** @type {(label: string, action: () => Promise<void>) => HTMLElement} */
function button(label, action) {
  const element = make("button", label);
  element.setAttribute("type", "button");
  element.addEventListener("click", () => attempt(action));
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

/** @type {(op: string, fields: object) => Promise<any>} */
async function call(op, fields) {
  // The daemon's link has one token for each model, in their order.
  const tokens = tokenField.value.split(",");
  const token = (tokens[chooser.selectedIndex] ?? tokens[0] ?? "").trim();
  const response = await fetch(`v1/${op}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ model: chooser.value, token, ...fields }),
  });
  const answer = await response.json();
  if (response.status === 401) tokenField.focus();
  if (answer.status === "error") throw new Error(`That did not work: ${answer.reason}.`);
  part("problem").hidden = true;
  return answer;
}

// The playground.

/** @type {() => Subject | null} */
function subject() {
  if (current().kind === "table") {
    const cells = [...part("row-input").querySelectorAll("input")].filter((cell) => cell.value);
    return cells.length ? { row: Object.fromEntries(cells.map((cell) => [cell.name, cell.value])) } : null;
  }
  if (message) return { message_base64: message };
  return textField.value.trim() ? { text: textField.value } : null;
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

/** @type {(answer: Explanation | null) => void} */
function showVerdict(answer) {
  const contributions = answer?.contributions ?? [];
  const badge = make("small", answer?.status ?? "");
  badge.className = answer?.status === "sure" ? "for" : "against";
  part("verdict").replaceChildren(
    ...answer ? [answer.label ? `${answer.label}, ${percent(answer.probability)}` : "No label", badge] : []);
  part("reason").textContent = answer ? answer.reason ?? "" : "Give it something to score.";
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
  highlight(contributions);
}

/** @type {() => Promise<void>} */
async function explain() {
  const asked = ++question;
  const fields = subject();
  const answer = fields && await call("explain", { ...fields, top: 2000 });
  if (asked === question) showVerdict(answer);
}

/** @type {(file: File | undefined) => Promise<void>} */
async function openMessage(file) {
  if (file && file.size > MAX_FILE_BYTES) throw new Error("That file is larger than 64 MiB.");
  message = !file ? "" : await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^.*?base64,/, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
  textField.value = fileField.value = "";
  textField.readOnly = message !== "";
  part("file-name").textContent = file ? `${file.name}, shown as text` : "";
  await explain();
}

/** @type {(said: string, undo: typeof undoLast) => Promise<void>} */
async function showChange(said, undo) {
  undoLast = undo;
  part("receipt").textContent = said;
  part("undo").hidden = !undo;
  await Promise.all([explain(), loadModels()]);
}

/** @type {(label: string) => Promise<void>} */
async function teach(label) {
  const fields = subject();
  if (!fields || !label) throw new Error("Give a document and a label first.");
  // A batch of its own, so that undoing a relabelling brings back the old label.
  const batch = `page ${new Date().toISOString()}`;
  /** @type {Receipt} */
  const receipt = await call("learn", { ...fields, label, batch });
  const name = receipt.label ?? label;
  const undo = async () => {
    await call("forget", { batch });
    const now = (await call("score", fields)).probabilities?.[name];
    await showChange(`Undone. ${name}: ${percent(receipt.probability_after)} \u2192 ${percent(now)}`, null);
  };
  await showChange(
    `${receipt.outcome} as ${name}: ${percent(receipt.probability_before)} \u2192 ${percent(receipt.probability_after)}`,
    receipt.outcome === "known" ? null : undo);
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
function showInputs(model) {
  part("text-input").hidden = model.kind === "table";
  part("row-input").hidden = model.kind !== "table";
  rebuild("row-input", model.columns, () => Object.entries(model.columns ?? {}).map(([name, type]) => {
    const cell = Object.assign(document.createElement("input"), { name, placeholder: type });
    if (type === "numeric") cell.inputMode = "decimal";
    return make("label", name, cell);
  }));
  const labels = [...new Set([
    ...model.options?.labels ?? [], ...Object.keys(model.lessons ?? {})])].sort();
  if (labels.length < 2 && model.profile === "mail") labels.splice(0, 1, ...new Set([...labels, "ham", "spam"]));
  rebuild("labels", labels, () => labels.length > MAX_LABEL_BUTTONS ? []
    : labels.map((label) => button(`This is ${label}`, () => teach(label))));
  rebuild("known", labels, () => labels.map((label) => new Option(label)));
}

/** @type {(model: Model) => void} */
function showState(model) {
  const facts = [
    ["Readiness", model.ready ? "ready" : `not ready: ${model.reason}`],
    ["Kind", model.kind && (model.kind === "table" ? "table" : `${model.kind}, ${model.profile}`)],
    ["Warning", model.warning],
    ["Recent accuracy", percent(model.recent_accuracy)],
    ["Features", model.features?.toLocaleString("en")],
    ["Memory", model.options && `${mebibytes(model.memory_bytes ?? 0)} of ${mebibytes(model.options.max_memory)}`],
  ];
  part("state").replaceChildren(
    ...facts.flatMap(([name = "", value]) => value ? [make("dt", name), make("dd", value)] : []));
  const lessons = Object.entries(model.lessons ?? {});
  const most = Math.max(1, ...lessons.map(([, count]) => count));
  showBars("lessons", lessons.map(([name, count]) => (
    { name, share: count / most, value: count.toLocaleString("en") })));
}

/** @type {(batch: Batch) => HTMLElement} */
function batchRow(batch) {
  const counts = Object.entries(batch.lessons);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const undo = button("Undo", async () => {
    if (total > 1 && !confirm(`Undo the ${total} lessons of "${batch.name}"?`)) return;
    await call("forget", { batch: batch.name });
    await showChange(`Undid the batch ${batch.name}.`, null);
  });
  undo.setAttribute("aria-label", `Undo the batch ${batch.name}`);
  const lessons = counts.length > MAX_LABEL_BUTTONS ? `${total} of ${counts.length} labels`
    : counts.map(([label, count]) => `${count} ${label}`).join(", ");
  return make("tr", make("td", batch.name), make("td", new Date(batch.last).toLocaleString()),
    make("td", lessons + (batch.automatic ? " (automatic)" : "")), make("td", undo));
}

/** @type {() => void} */
function showModel() {
  const model = current();
  showInputs(model);
  showState(model);
  rebuild("batches", model.batches, () => (model.batches ?? []).slice(-500).reverse().map(batchRow));
}

/** @type {() => Promise<void>} */
async function loadModels() {
  models = (await (await fetch("v1/models")).json()).models;
  if (chooser.options.length === 0) chooser.append(...models.map(({ name }) => new Option(name, name)));
  showModel();
}

/** @type {(seconds: number) => string} */
const duration = (seconds) => seconds < 1e-3 ? `${Math.round(seconds * 1e6)} \u00b5s` : `${seconds * 1e3} ms`;

/** @type {() => Promise<void>} */
async function loadTraffic() {
  const lines = (await (await fetch("metrics")).text()).split("\n");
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
  if (lessonsSeen && lessons !== lessonsSeen) await loadModels();
  lessonsSeen = lessons;
}

/** @type {() => Promise<void>} */
async function poll() {
  if (!document.hidden) await attempt(loadTraffic);
  setTimeout(poll, POLL_MS);
}

// The token leaves the address bar at once, and lasts as long as the tab.
tokenField.value = new URLSearchParams(location.hash.slice(1)).get("token") ?? sessionStorage.getItem("token") ?? "";
sessionStorage.setItem("token", tokenField.value);
history.replaceState(null, "", location.pathname);
tokenField.addEventListener("change", () => sessionStorage.setItem("token", tokenField.value));

chooser.addEventListener("change", () => attempt(async () => {
  traffic = null;
  showModel();
  await Promise.all([showChange("", null), loadTraffic()]);
}));
part("playground").addEventListener("input", (event) => {
  if (event.target !== fileField && event.target !== part("other")) attempt(explain);
});
textField.addEventListener("scroll", () => { part("highlights").scrollTop = textField.scrollTop; });
part("choose").addEventListener("click", () => fileField.click());
part("clear").addEventListener("click", () => attempt(() => openMessage(undefined)));
fileField.addEventListener("change", () => attempt(() => openMessage(fileField.files?.[0])));
// A file that the browser opened itself would be rendered.
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  const file = event.dataTransfer?.files[0];
  if (!file) return;
  event.preventDefault();
  attempt(() => openMessage(file));
});
part("teach").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(() => teach(find("other", HTMLInputElement).value.trim()));
});
part("undo").addEventListener("click", () => attempt(async () => {
  await undoLast?.();
  part("other").focus();
}));

showVerdict(null);
attempt(loadModels).then(poll);
