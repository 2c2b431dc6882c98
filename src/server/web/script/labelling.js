// Labelling a file. The daemon reads it, and picks what is most worth a label.

const PICKS_AT_ONCE = 10;
const STEPS_SHOWN = 4;
const EXCERPT_LENGTH = 70;

const readingFields = [...part("reading").querySelectorAll("input")];

/**
 * The values of the fields that say how to read the file.
 * @type {() => Record<string, string>}
 */
const reading = () => Object.fromEntries(readingFields.map(({ name, type, checked, value }) =>
  [name, type === "checkbox" ? (checked ? "true" : "") : value.trim()]));

/** @type {(open: Queue) => object} */
const upload = (open) => ({ ...open.reading, model: open.model, file_base64: open.bytes, file_name: open.name });

/** @type {(pick: Suggestion) => string} */
function describePick(pick) {
  const text = [...(pick.text ?? Object.values(pick.row ?? {}).join(", ")).slice(0, 1000).replace(/\s+/g, " ")];
  const excerpt = text.slice(0, EXCERPT_LENGTH).join("") + (text.length > EXCERPT_LENGTH ? "\u2026" : "");
  return pick.message_base64 ? `message ${pick.id}` : `row ${pick.id}, \u201c${excerpt}\u201d`;
}

/** @type {(step: Step) => string} */
const describeStep = ({ pick, labels }) => `${labels ? nameLabels(labels) : "a skip"} for ${describePick(pick)}`;

/**
 * The daemon's advice names options of the command line. This puts the page's
 * fields in their place, and notes the first.
 * @type {(problem: string) => string}
 */
const withFields = (problem) => problem.replace(/--([a-z-]+)/g, (option, name) => {
  const field = readingFields.find((each) => each.name === name.replace(/-/g, "_"));
  if (!field) return option;
  if (queue) queue.advised ??= field;
  return `[${field.parentElement?.textContent?.trim()}]`;
});

/**
 * Puts the focus on what comes next, unless a field of the file is being filled in.
 * @type {(open: Queue) => void}
 */
function moveFocus(open) {
  if (part("reading").contains(document.activeElement)) return;
  (open.shown ? labelField : open.advised ?? part(open.finished ? "download" : "retry")).focus({ preventScroll: !!open.shown });
}

/**
 * Shows the first pick that is waiting, which is the one that a label is for.
 * @type {(open: Queue) => void}
 */
function showPick(open) {
  const pick = open.waiting[0];
  if (pick !== open.shown) {
    open.shown = pick;
    message = pick?.message_base64 ?? "";
    textField.value = pick?.text ?? "";
    textField.scrollTop = 0;
    const cells = new Map(Object.entries(pick?.row ?? {}).map(([name, value]) => [name.trim().toLowerCase(), value]));
    addedColumns = [...cells.keys()];
    showCells(current());
    for (const cell of part("cells").querySelectorAll("input")) {
      Object.assign(cell, { value: cells.get(cell.name) ?? "", readOnly: true });
    }
    showVerdict(null, "");
    explain();
  }
  showInputs(current());
  const skipped = open.done.filter((step) => !step.labels).length;
  const total = open.documents ? `, of ${open.documents.toLocaleString("en")}` : "";
  part("queue-state").textContent = `${open.done.length - skipped} labelled and ${skipped} skipped${total}. ` +
    (pick ? `This is ${pick.message_base64 ? "message" : "row"} ${pick.id}.`
      : open.finished ? "Nothing is left to label." : "");
  part("unskip").hidden = !open.finished || !!pick || skipped === 0;
  part("playground").classList.toggle("empty", !pick);
  part("retry").hidden = open.finished || !!pick;
  showWarnings("queue-warnings", [
    ...open.notes ?? [],
    ...open.unsaved ? ["The browser cannot keep this file, so skipped rows will return after a reload."] : []]);
  part("steps").replaceChildren(...open.done.slice(-STEPS_SHOWN).reverse().map((step) => make("li", describeStep(step))));
  if (open.advised && (!pick || open.done.length === 0)) find("reading", HTMLDetailsElement).open = true;
  moveFocus(open);
}

/**
 * Does `action`, says what it returns, and shows the next pick. Commands that
 * come meanwhile are dropped: they were not meant for a document yet to be seen.
 * @type {(action: (open: Queue) => Promise<string>) => Promise<void>}
 */
async function advance(action) {
  const open = queue;
  if (!open || open.busy) return;
  open.busy = true;
  part("playground").setAttribute("aria-busy", "true");
  let said = "";
  let problem = "";
  try {
    said = await action(open);
    const { model, name, reading, done } = open;
    await remember("progress", open, { model, name, reading, done });
    if (open.waiting.length === 0) await fetchPicks(open);
  } catch (error) {
    problem = `${said ? "There is no next row yet" : "That did not work"}: ${withFields(reasonFor(error))}.`;
  }
  open.busy = false;
  if (queue !== open) return;
  showPick(open);
  showReceipt(`${said} ${problem}`.trim(), problem !== "");
  part("playground").setAttribute("aria-busy", "false");
}

/** @type {(open: Queue) => Promise<void>} */
async function fetchPicks(open) {
  Object.assign(open, { finished: false, advised: undefined, notes: [] });
  /** @type {{suggestions: Suggestion[], documents: number, refused: number, first_refusal?: string,
   *   notes: string[]}} */
  const answer = await call("suggest", {
    ...upload(open), top: PICKS_AT_ONCE, labeller,
    skip: open.done.filter((step) => !step.labels).map(({ pick }) => pick.key),
  });
  open.waiting = answer.suggestions;
  open.finished = open.waiting.length === 0;
  open.documents = answer.documents;
  const refusals = answer.refused ? [`${answer.refused} cannot be read. The first is ${answer.first_refusal}`] : [];
  open.notes = [...refusals, ...answer.notes].map(withFields);
}

/** @type {(given: string[]) => Promise<void>} */
const teachPick = (given) => advance(async (open) => {
  const pick = open.waiting[0];
  if (!pick) return "";
  clearPicker();
  // A try whose reply was lost may have left a lesson, which one undo has to take too.
  const again = pick.batch !== undefined;
  const batch = pick.batch ??= newBatch();
  // With the row's id, `tamis learn` knows the same row when it meets it.
  const receipt = await learn({ ...subject(), id: pick.id, model: open.model, batch }, given).catch((error) => {
    if (takesSeveral()) clearPicker(given);
    throw error;
  });
  if (receipt.outcome === "skipped" || receipt.outcome === "blank") throw new Error("the model leaves such a lesson out");
  open.waiting.shift();
  const step = { pick: { ...pick, probabilities: undefined }, labels: labelsOf(receipt, given) };
  open.done.push(step);
  const other = again || receipt.outcome === "learned" ? ""
    : receipt.outcome === "known" ? " Somebody else had given it the same."
      : ` It replaces somebody else's ${nameLabels(receipt.previous ?? [])}, which Undo brings back.`;
  return `Saved ${describeStep(step)}.${other}`;
});

const skipPick = () => advance(async (open) => {
  const pick = open.waiting.shift();
  if (!pick) return "";
  clearPicker();
  open.done.push({ pick: { ...pick, probabilities: undefined } });
  return `Skipped ${describePick(pick)}.`;
});

const undoStep = () => advance(async (open) => {
  const last = open.done[open.done.length - 1];
  if (!last) return "There is nothing to undo.";
  const { batch, ...pick } = last.pick;
  const undone = !batch || await undoLessons({ batch, model: open.model });
  open.done.pop();
  open.waiting = [pick, ...open.waiting.filter(({ key }) => key !== pick.key)];
  clearPicker();
  return undone ? `Took back ${describeStep(last)}. It is shown again.`
    : `The model had no lesson of yours for ${describePick(pick)}. It is shown again.`;
});

const unskipAll = () => advance(async (open) => {
  open.done = open.done.filter((step) => step.labels);
  return "The skipped rows come again.";
});

const readAgain = () => advance(async (open) => {
  Object.assign(open, { reading: reading(), waiting: [] });
  return "";
});

const download = () => advance(async (open) => {
  /** @type {{csv: string, documents: number}} */
  const { csv, documents } = await call("labelled", upload(open));
  const link = document.createElement("a");
  // Without the byte-order mark, Excel does not read it as UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", csv], { type: "text/csv" }));
  link.download = `${open.name.replace(/\.[^.]*$/, "")}-labelled.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
  return `${link.download} has the ${plural(documents, "row")} of this file that anybody has labelled.`;
});

/** @type {(name: string, bytes: string, isNew: boolean) => Promise<void>} */
async function startQueue(name, bytes, isNew) {
  await openMessage(undefined);
  /** @type {Progress} */
  const progress = await recall("progress", name) ?? { model: chooser.value, name, reading: {}, done: [] };
  queue = { ...progress, bytes, waiting: [] };
  sessionStorage.setItem("file", name);
  for (const field of readingFields) {
    const value = progress.reading[field.name] ?? "";
    Object.assign(field, field.type === "checkbox" ? { checked: !!value } : { value });
  }
  showMode();
  await advance(async (open) => {
    if (isNew) await remember("files", open, bytes);
    // Lessons may have been undone elsewhere in the meantime.
    if (open.done.length > 0) await loadModels();
    const live = new Set(current().batches?.map((batch) => batch.name));
    open.done = open.done.filter(({ pick, labels }) => !labels || live.has(pick.batch ?? ""));
    return "";
  });
}

/** @type {(file: File | undefined) => Promise<void>} */
async function openQueue(file) {
  if (!file) return;
  if (current().read_only) return showReceipt(`${file.name} cannot be labelled for this model.`, true);
  const bytes = await readAsBase64(file);
  manyField.value = "";
  return bytes ? startQueue(await nameToKeep(file.name, bytes), bytes, true) : showUnreadable(file);
}

/** @type {(name: string) => Promise<void>} */
async function resumeQueue(name) {
  const bytes = await recall("files", name);
  if (bytes) return startQueue(name, bytes, false);
  showReceipt(`The browser no longer has ${name}. Open it again with \u201cLabel a file\u201d.`, true);
}

/** Shows the controls for labelling a file, or else those for trying a document. */
function showMode() {
  part("playground").className = queue ? "labelling empty" : "";
  part("playground").setAttribute("aria-busy", String(!!queue));
  part("try-title").textContent = queue ? `Labelling ${queue.name}` : "Try it";
  part("queue-state").textContent = "Reading the file\u2026";
  part("steps").replaceChildren();
  part("unskip").hidden = part("retry").hidden = true;
  showWarnings("queue-warnings");
  find("reading", HTMLDetailsElement).open = false;
  textField.readOnly = !!queue;
  clearPicker();
}

function closeQueue() {
  if (!queue) return;
  queue = null;
  sessionStorage.removeItem("file");
  message = textField.value = "";
  for (const cell of part("cells").querySelectorAll("input")) Object.assign(cell, { value: "", readOnly: false });
  showMode();
}

async function stopQueue() {
  const name = queue?.name;
  await openMessage(undefined);
  await showUnfinished();
  [...part("unfinished").querySelectorAll("button")].find((each) => each.textContent?.includes(` ${name} (`))?.focus();
}

/**
 * What a key does while a file is labelled, unless it is ordinary typing.
 * @type {(event: KeyboardEvent) => (() => void) | undefined}
 */
function queueCommand({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  if (altKey || shiftKey) return undefined;
  const empty = labelField.value === "";
  if (ctrlKey || metaKey) return key.toLowerCase() === "z" && empty ? undoStep : undefined;
  if (key === "PageDown" || key === "PageUp") {
    return () => textField.scrollBy(0, (key === "PageUp" ? -0.8 : 0.8) * textField.clientHeight);
  }
  return key === "Escape" ? stopQueue : key === "ArrowRight" && empty ? skipPick : undefined;
}
