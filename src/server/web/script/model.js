// The model's state, and the inputs that it takes.

/** @type {(model: Model) => void} */
function showCells(model) {
  const declared = [...model.options?.numeric ?? [], ...model.options?.categorical ?? [],
    ...model.options?.feature_columns ?? []];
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
  showCells(model);
  part("row-input").hidden = model.kind !== "table" && !part("cells").hasChildNodes();
  const present = new Set([...model.options?.labels ?? [], ...Object.keys(model.lessons ?? {})]);
  if (model.profile === "mail" && [...present].every((label) => label === "ham" || label === "spam")) {
    present.add("ham").add("spam");
  }
  // The model's description may be older than the last lesson.
  for (const step of queue?.done ?? []) step.labels?.forEach((label) => present.add(label));
  labels = [...present].sort();
  assignKeys();
  showPicker();
  part("teaching").hidden = part("files").hidden = part("token-label").hidden = !!model.read_only;
  showWarnings("read-only", model.read_only ? [`It cannot be taught here: ${model.read_only}.`] : []);
}

/** @type {(model: Model) => void} */
function showState(model) {
  const facts = [
    ["Readiness", model.ready ? "ready" : `not ready: ${model.reason}`],
    ["Kind", model.kind && (model.kind === "table" ? "table" : `${model.kind}, ${model.profile}`) +
      (model.options?.multi_label ? ", several labels" : "")],
    ["Threshold", model.threshold === undefined ? "" : `a spam probability of ${Number(model.threshold.toFixed(6))}`],
    ["Expected to flag", model.expected_flagged_share === undefined ? "" : `${percent(model.expected_flagged_share)} of spam`],
    ["Recently flagged", model.recent &&
      `${percent(model.recent.flagged_share)} of ${model.recent.verdicts.toLocaleString("en")} verdicts`],
    ["Recent accuracy", percent(model.recent_accuracy)],
    ["Unlabelled texts", model.guessing?.documents.toLocaleString("en")],
    ["Features", model.features?.toLocaleString("en")],
    ["Memory", model.options && `${mebibytes(model.memory_bytes ?? 0)} of ${mebibytes(model.options.max_memory)}`],
  ];
  showWarnings("warnings", model.warnings);
  rebuild("state", facts, () =>
    facts.flatMap(([name = "", value]) => value ? [make("dt", name), make("dd", value)] : []));
  const cutoffs = Object.entries(model.cutoffs ?? {});
  part("cutoffs").hidden = cutoffs.length === 0;
  rebuild("cutoff-rows", cutoffs, () => cutoffs.map(([label, { threshold, precision, recall }]) =>
    make("tr", make("th", label), ...[threshold > 1 ? "never" : percent(threshold), percent(precision), percent(recall)]
      .map((figure) => make("td", figure)))));
  const lessons = Object.entries(model.lessons ?? {});
  const most = Math.max(1, ...lessons.map(([, count]) => count));
  showBars("lessons", lessons.map(([name, count]) => (
    { name, share: count / most, value: count.toLocaleString("en") })));
}

/** @type {() => void} */
function showModel() {
  const model = current();
  showInputs(model);
  showState(model);
  showLists();
}

/** @type {() => Promise<void>} */
async function loadModels() {
  /** @type {Model[]} */
  const loaded = JSON.parse((await request("v1/models")).text).models;
  const names = loaded.map(({ name }) => name);
  keepUndoneRows(loaded[names.indexOf(chooser.value)]);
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
