// The files that are being labelled, kept in the browser so that one can come
// back to them. The lessons themselves are in the model.

/**
 * Makes one request of a table. "files" holds each file in base64, and
 * "progress" its Progress, both under the model's name and the file's.
 * @type {(table: "files" | "progress", ask: (store: IDBObjectStore) => IDBRequest) => Promise<any>}
 */
const useStorage = (table, ask) => new Promise((resolve, reject) => {
  const opening = indexedDB.open("tamis");
  opening.onupgradeneeded = () => ["files", "progress"].forEach((name) => opening.result.createObjectStore(name));
  opening.onerror = () => reject(opening.error);
  opening.onsuccess = () => {
    const transaction = opening.result.transaction(table, "readwrite");
    const asked = ask(transaction.objectStore(table));
    transaction.oncomplete = () => resolve(asked.result);
    transaction.onabort = () => reject(transaction.error);
    opening.result.close();
  };
});

/**
 * Gives nothing if it is not there, or the browser keeps nothing.
 * @type {(table: "files" | "progress", name: string) => Promise<any>}
 */
const recall = (table, name) => useStorage(table, (store) => store.get([chooser.value, name])).catch(() => undefined);

/**
 * Exports often share a name. A file must not take over the undo history of
 * another, so it then gets a number.
 * @type {(name: string, bytes: string) => Promise<string>}
 */
async function nameToKeep(name, bytes) {
  for (let number = 1; ; ++number) {
    const numbered = number === 1 ? name : name.replace(/\.|$/, ` (${number})$&`);
    if ((await recall("files", numbered) ?? bytes) === bytes) return numbered;
  }
}

/**
 * Labelling goes on if the browser has no room, but the page says so.
 * @type {(table: "files" | "progress", open: Queue, value: unknown) => Promise<void>}
 */
async function remember(table, open, value) {
  await useStorage(table, (store) => store.put(value, [open.model, open.name])).catch(() => { open.unsaved = true; });
}

/** @type {(progress: Progress) => HTMLElement} */
function unfinishedFile({ model, name, done }) {
  const discard = button("Discard", async () => {
    await useStorage("files", (store) => store.delete([model, name]));
    await useStorage("progress", (store) => store.delete([model, name]));
    showUnfinished();
  });
  discard.title = "Removes the browser's copy of the file. The model keeps its lessons.";
  const count = done.filter((step) => step.labels).length;
  const row = make("p", button(`Go on with ${name} (${count} labelled)`, () => resumeQueue(name)), discard);
  row.className = "row";
  return row;
}

/** @type {() => Promise<void>} */
async function showUnfinished() {
  /** @type {Progress[]} */
  const all = await useStorage("progress", (store) => store.getAll()).catch(() => []);
  part("unfinished").replaceChildren(...all.filter(({ model }) => model === chooser.value).map(unfinishedFile));
}
