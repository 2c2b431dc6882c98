// The model's state, its inputs and its batches.

const MAX_BATCH_ROWS = 500;
const MAX_LABEL_BUTTONS = 6;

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
