// The model's users and batches, and undoing their lessons.

const MAX_ROWS = 500;
const MAX_LABELS_LISTED = 6;

/**
 * What became of each Undo, by list and name. One that was undone keeps its
 * row, so that no other moves under the pointer.
 * @type {Record<ListName, Map<string, {said: string, failed: boolean, gone: boolean}>>}
 */
const undos = { users: new Map(), batches: new Map() };
/** @type {ListName[]} */
const LISTS = ["users", "batches"];

/**
 * The local time, as in "2027-01-31 09:30".
 * @type {(time: string) => string}
 */
function localTime(time) {
  const date = new Date(time);
  return new Date(date.getTime() - 60000 * date.getTimezoneOffset()).toISOString().slice(0, 16).replace("T", " ");
}

/** @type {(group: Group) => number} */
const lessonsOf = (group) => Object.values(group.lessons).reduce((sum, count) => sum + count, 0);

/** @type {(list: ListName, group: Group, disputed: boolean) => void} */
function askToUndo(list, group, disputed) {
  const { name } = group;
  const question = list === "users"
    ? `Undo ${disputed ? "the disputed" : "all"} lessons of the user "${name}"? Everybody else's stay.`
    : lessonsOf(group) + (group.unlabelled ?? 0) > 1 && `Undo all lessons of the batch "${name}", whoever taught them?`;
  if (question && !confirm(question)) return;
  const selector = { model: chooser.value, [list === "users" ? "user" : "batch"]: name, disputed };
  change(async () => await undoLessons(selector) ? "Undone." : "It had been undone already.",
    (said, failed = false) => {
      undos[list].set(name, { said, failed, gone: !failed && !disputed });
      showLists();
    });
}

/** @type {(list: ListName, group: Group) => HTMLElement} */
function listRow(list, group) {
  const undo = undos[list].get(group.name);
  const actions = make("td");
  if (undo) {
    const said = make("span", undo.said);
    said.setAttribute("role", "status");
    said.className = undo.failed ? "failed" : "";
    actions.append(said);
  }
  const offers = undo?.gone || current().read_only ? [] : group.disputed ? [true, false] : [false];
  for (const disputed of offers) {
    const action = disputed ? "Undo disputed" : list === "users" ? "Undo all" : "Undo";
    // The second click of a double one was not aimed at this row.
    const control = button(action, (event) => event.detail <= 1 && askToUndo(list, group, disputed));
    control.setAttribute("aria-label", `${action}: ${group.name}`);
    actions.append(control);
  }
  const counts = Object.entries(group.lessons);
  const lessons = counts.length > MAX_LABELS_LISTED ? `${lessonsOf(group)} of ${counts.length} labels`
    : counts.map(([label, count]) => `${count} ${label}`).join(", ");
  const content = [lessons, group.unlabelled && `${group.unlabelled} unlabelled`].filter(Boolean).join(", ");
  const figures = list === "users" ? [`${group.disputed} disputed`, `${group.personal ?? 0} personal`] : [];
  return make("tr", ...[group.name, localTime(group.last), content + (group.automatic ? " (automatic)" : ""), ...figures]
    .map((text) => make("td", text)), actions);
}

function showLists() {
  part("users-section").hidden = !current().users?.length;
  for (const list of LISTS) {
    const wanted = find(`${list}-search`, HTMLInputElement).value.trim().toLowerCase();
    const found = (current()[list] ?? []).filter(({ name, last, lessons }) => !wanted ||
      [name, localTime(last), ...Object.keys(lessons)].join(" ").toLowerCase().includes(wanted));
    if (list === "batches") found.reverse();
    const count = found.length.toLocaleString("en");
    part(`${list}-count`).textContent = found.length > MAX_ROWS
      ? `the ${list === "users" ? "most disputed" : "newest"} ${MAX_ROWS} of ${count}` : wanted && `${count} found`;
    const listed = found.slice(0, MAX_ROWS);
    rebuild(list, [listed, [...undos[list]], current().read_only], () => listed.map((group) => listRow(list, group)));
  }
}

/**
 * Puts the rows that were undone here back into the lists of `loaded`.
 * @type {(loaded: Model | undefined) => void}
 */
function keepUndoneRows(loaded) {
  for (const list of LISTS) {
    const groups = loaded?.[list] ?? [];
    current()[list]?.forEach((old, place) => {
      if (!undos[list].has(old.name)) return;
      const live = groups.find(({ name }) => name === old.name);
      if (!live) groups.splice(place, 0, old);
      else if (live.last > old.last) undos[list].delete(old.name);  // It has new lessons.
    });
  }
}
