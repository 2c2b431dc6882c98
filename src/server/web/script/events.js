// Connects the controls, and starts the page.

const TYPING_MS = 120;
const MANY_DOCUMENTS = /\.(csv|tsv|tab|jsonl?|ndjson|txt|mbox)$/i;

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
