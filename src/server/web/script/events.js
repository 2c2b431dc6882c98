// Connects the controls, and starts the page.

const TYPING_MS = 120;
const MANY_DOCUMENTS = /\.(csv|tsv|tab|jsonl?|ndjson|txt|mbox|xlsx)$/i;

/** The token leaves the address bar at once, and lasts as long as the tab. */
function takeToken() {
  tokenField.value = new URLSearchParams(location.hash.slice(1)).get("token") ?? sessionStorage.getItem("token") ?? "";
  sessionStorage.setItem("token", tokenField.value);
  history.replaceState(null, "", location.pathname);
}

/** @type {(event: KeyboardEvent) => void} */
function pressKey(event) {
  const { target, key } = event;
  const inOtherField = target !== labelField &&
    (target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && !target.readOnly));
  // In many scripts, Enter and the arrows first choose among spellings.
  if (inOtherField || event.isComposing) return;
  const plain = !event.ctrlKey && !event.metaKey && !event.altKey;
  // While a file is labelled, whatever is typed is a label.
  if (queue && plain && /^\S$/u.test(key)) labelField.focus({ preventScroll: true });
  const command = (plain && document.activeElement === labelField && pickerCommand(key)) ||
    (queue && queueCommand(event));
  if (!command) return;
  event.preventDefault();
  // A key that is held down may move about, but changes only one thing.
  if (!event.repeat || /Up|Down/.test(key)) command();
}

window.addEventListener("hashchange", takeToken);
tokenField.addEventListener("input", () => sessionStorage.setItem("token", tokenField.value));
chooser.addEventListener("change", () => {
  sessionStorage.setItem("model", chooser.value);
  closeQueue();
  traffic = null;
  labels = [];
  addedColumns = [];
  for (const list of LISTS) {
    lost = lost || undos[list].size > 0;  // The rows that were undone have to go.
    undos[list].clear();
  }
  clearPicker();
  showModel();
  showUnfinished();
  showVerdict(null);
  startDocument();
});
for (const id of ["text", "cells"]) part(id).addEventListener("input", () => startDocument(TYPING_MS));
for (const list of LISTS) part(`${list}-search`).addEventListener("input", showLists);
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
labelField.addEventListener("input", typeLabel);
part("save").addEventListener("click", () => teach(chosen));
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
part("reading").addEventListener("change", readAgain);
part("reading").addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target instanceof HTMLInputElement) {
    target.blur();
    readAgain();
  }
});
for (const [id, action] of Object.entries({ skip: skipPick, back: undoStep, retry: readAgain, unskip: unskipAll, download })) {
  part(id).addEventListener("click", (event) => event.detail <= 1 && action());
}
part("stop").addEventListener("click", stopQueue);
document.addEventListener("keydown", pressKey);

takeToken();
showVerdict(null);
poll();
