// Labelling a file. The daemon reads it, and picks what is most worth a label.

const PICKS_AT_ONCE = 10;
const MAX_PICKS = 1000;
const MAX_CHOICES = 9;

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
