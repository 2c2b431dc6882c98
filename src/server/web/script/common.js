// What all parts of the page's script share. The daemon serves them as one file,
// with this one first. Whatever comes from a document or a model is put into the
// page as text nodes, never as markup.
"use strict";

/**
 * @typedef {Record<string, number>} Counts
 * @typedef {{name: string, last: string, lessons: Counts, automatic?: boolean, unlabelled?: number,
 *   disputed?: number, personal?: number}} Group A batch or a user.
 * @typedef {"users" | "batches"} ListName
 * @typedef {{name: string, kind?: string, profile?: string, ready?: boolean,
 *   reason?: string, read_only?: string, warnings?: string[], lessons?: Counts,
 *   features?: number, memory_bytes?: number, recent_accuracy?: number | null,
 *   threshold?: number, expected_flagged_share?: number,
 *   recent?: {verdicts: number, flagged_share: number},
 *   options?: {labels: string[], numeric: string[], categorical: string[], max_memory: number,
 *     multi_label?: boolean, feature_columns?: string[]},
 *   cutoffs?: Record<string, Cutoff>, guessing?: {documents: number},
 *   columns?: Record<string, string>, categories?: Record<string, string[]>,
 *   batches?: Group[], users?: Group[]}} Model
 * @typedef {{feature: string, weight: number}} Contribution
 * @typedef {{threshold: number, precision?: number | null, recall?: number | null}} Cutoff
 * @typedef {{label?: string, labels?: string[], probability?: number, status: string,
 *   reason?: string, flagged?: boolean, rule?: string, why?: string, trusted?: boolean,
 *   probabilities?: Counts, rival?: string, contributions: Contribution[],
 *   warnings?: string[], text?: string}} Explanation
 * @typedef {{outcome: string, label?: string, labels?: string[], previous?: string[],
 *   probability_before?: number | null, probability_after?: number | null}} Receipt
 * @typedef {{document?: string, text?: string, message_base64?: string,
 *   row?: Record<string, string | number>}} Subject
 * @typedef {Subject & {id: string, key: string, probabilities?: Counts, batch?: string}} Suggestion
 * @typedef {{pick: Suggestion, labels?: string[]}} Step Without labels, it is a skip.
 * @typedef {{model: string, name: string, reading: Record<string, string>, done: Step[]}} Progress
 * @typedef {Progress & {bytes: string, waiting: Suggestion[], shown?: Suggestion, documents?: number,
 *   notes?: string[], advised?: HTMLElement, finished?: boolean, unsaved?: boolean, busy?: boolean}} Queue
 * @typedef {{name: string, share: number, value: string, against?: boolean}} Bar
 */

/** @type {Model[]} */
let models = [];
/** The message that was opened, in base64. */
let message = "";
/**
 * The file that is being labelled. The first of `waiting` is the one on show.
 * @type {Queue | null}
 */
let queue = null;
/** Whether what is shown has to be loaded afresh, as after the daemon was away. */
let lost = true;
/**
 * The chosen model's labels.
 * @type {string[]}
 */
let labels = [];
/**
 * Columns that were added here, and may not have been taught yet.
 * @type {string[]}
 */
let addedColumns = [];
/** @type {{total: number, time: number, rates: number[]} | null} */
let traffic = null;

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

/** @type {(share: number | null | undefined, digits?: number) => string} */
const percent = (share, digits = 1) => typeof share === "number" ? `${(100 * share).toFixed(digits)}%` : "unknown";
/** @type {(bytes: number) => string} */
const mebibytes = (bytes) => `${(bytes / 2 ** 20).toLocaleString("en", { maximumFractionDigits: 1 })} MiB`;
/** @type {(count: number, noun: string) => string} */
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** @type {(names: string[]) => string} */
const nameLabels = (names) => names.join(", ") || "no label";
/** @type {() => Model} */
const current = () => models.find((model) => model.name === chooser.value) ?? { name: "" };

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
