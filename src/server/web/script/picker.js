// Choosing labels, by typing a few letters of each. No letter is ever a command,
// so a label's name can do no harm wherever it is typed.

const NUMBER_KEYS = 9;
const MAX_CHOICES = 10;

/**
 * The label of each number key. The browser remembers them for each model.
 * @type {string[]}
 */
let keyedLabels = [];
/**
 * Those chosen so far, if the model takes several.
 * @type {string[]}
 */
let chosen = [];
/**
 * What is offered, in order. The label "" stands for none at all.
 * @type {string[]}
 */
let choices = [];
/**
 * The choice that Enter takes.
 * @type {string | undefined}
 */
let marked;

const takesSeveral = () => current().options?.multi_label ?? false;
// A digit is text if a label starts with one.
const hasNumberKeys = () => labels.length <= NUMBER_KEYS && !labels.some((label) => /^\d/.test(label));

/** Gives each new label the next number key. No key ever passes to another label. */
function assignKeys() {
  const item = `keys ${chooser.value}`;
  /** @type {string[]} */
  const before = JSON.parse(localStorage.getItem(item) ?? "[]");
  const added = labels.filter((label) => !before.includes(label));
  const isOtherModel = added.length > 0 && added.length === labels.length;
  keyedLabels = [...isOtherModel ? [] : before, ...added].slice(0, NUMBER_KEYS);
  localStorage.setItem(item, JSON.stringify(keyedLabels));
}

/** @type {(text: string) => string} */
const simplify = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_-]+/g, " ").trim();

/**
 * How well `label` fits what was typed: 0 is best, and -1 not at all.
 * @type {(label: string, typed: string) => number}
 */
function fit(label, typed) {
  const name = simplify(label);
  const words = simplify(typed).split(" ");
  return [
    label.toLowerCase() === typed.toLowerCase(),
    name === words.join(" "),
    name.startsWith(words.join(" ")),
    words.every((word) => ` ${name}`.includes(` ${word}`)),
    words.every((word) => name.includes(word)),
  ].indexOf(true);
}

/** @type {(typed: string) => string[]} */
function findChoices(typed) {
  const chances = new Map(Object.entries((queue?.shown ?? shown)?.probabilities ?? {}));
  /** @type {(label: string) => number} */
  const place = (label) => labels.length > NUMBER_KEYS ? -(chances.get(label) ?? 0)
    : [...keyedLabels, label].indexOf(label);
  const found = labels.map((label) => ({ label, rank: typed ? fit(label, typed) : 0 }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank || place(a.label) - place(b.label));
  const mayBeNew = typed && found[0]?.rank !== 0 && !current().options?.labels.length;
  const last = mayBeNew ? [typed] : !typed && takesSeveral() && chosen.length === 0 ? [""] : [];
  return [...found.slice(0, MAX_CHOICES - last.length).map(({ label }) => label), ...last];
}

/** @type {(label: string, place: number) => HTMLElement} */
function choiceButton(label, place) {
  const name = labels.includes(label) ? label : label ? `New label \u201c${label}\u201d` : "No label applies";
  // The second click of a double one was not meant for the next document.
  const choice = button(name, (event) => event.detail <= 1 && choose(label));
  Object.assign(choice, { id: `choice-${place}`, tabIndex: -1, title: name });
  choice.classList.toggle("chosen", chosen.includes(label));
  choice.setAttribute("role", "option");
  choice.setAttribute("aria-selected", String(label === marked));
  const key = hasNumberKeys() && !labelField.value ? keyedLabels.indexOf(label) + 1 : 0;
  if (key > 0) choice.prepend(make("kbd", String(key)), " ");
  return choice;
}

/** @type {(typed: string) => string} */
function hint(typed) {
  if (typed.includes(",") && !takesSeveral() && !choices.some((label) => labels.includes(label))) {
    return "This model takes one label for a document. For several, make one with tamis init --multi-label.";
  }
  if (marked === "") return "Enter saves it without a label.";
  if (marked !== undefined) {
    const verb = chosen.includes(marked) ? "removes" : takesSeveral() ? "adds" : "saves";
    return `Enter ${verb} ${labels.includes(marked) ? "" : "the new label "}\u201c${marked}\u201d. \u2191 and \u2193 mark another.`;
  }
  if (typed) return choices.length > 0 ? "No label matches. Enter twice makes it a new one." : "The model takes no such label.";
  if (chosen.length > 0) return "Add another label, or press Enter to save.";
  return labels.length === 0 ? "Type the first label."
    : `Type a few letters of a label${hasNumberKeys() ? " or its number" : ""}, or mark one with \u2193.`;
}

function showPicker() {
  const typed = labelField.value.trim();
  choices = findChoices(typed);
  if (marked !== undefined && !choices.includes(marked)) marked = undefined;
  part("choices").className = labels.length > NUMBER_KEYS ? "many" : "row";
  rebuild("choices", [choices, marked, chosen, labels, typed], () => choices.map(choiceButton));
  labelField.setAttribute("aria-activedescendant", marked === undefined ? "" : `choice-${choices.indexOf(marked)}`);
  rebuild("chosen", chosen, () => chosen.map((label) => button(`${label} \u00d7`, () => choose(label))));
  part("save").hidden = chosen.length === 0;

  part("hint").textContent = hint(typed);
}

/** Marks the best match. A new label has to be marked on purpose, as it may be a slip. */
function typeLabel() {
  const typed = labelField.value.trim();
  marked = typed ? findChoices(typed).find((label) => labels.includes(label)) : undefined;
  showPicker();
}

/** @type {(kept?: string[]) => void} */
function clearPicker(kept = []) {
  chosen = kept;
  labelField.value = "";
  typeLabel();
}

/** @type {(label: string) => void} */
function choose(label) {
  labelField.focus({ preventScroll: true });
  if (!takesSeveral() || !label) return teach(label ? [label] : []);
  clearPicker(chosen.includes(label) ? chosen.filter((other) => other !== label) : [...chosen, label]);
}

/** @type {(step: number) => void} */
function moveMark(step) {
  const from = marked === undefined ? Math.min(0, -step) : choices.indexOf(marked);
  marked = choices[(from + step + choices.length) % choices.length];
  showPicker();
}

/**
 * What a key does in the label's field, unless it is ordinary typing.
 * @type {(key: string) => (() => void) | undefined}
 */
function pickerCommand(key) {
  const empty = labelField.value === "";
  if (key === "ArrowDown" || key === "ArrowUp") return () => moveMark(key === "ArrowDown" ? 1 : -1);
  if (key === "Escape" && (!empty || chosen.length > 0)) return () => clearPicker(empty ? [] : chosen);
  if (key === "Backspace" && empty) return () => clearPicker(chosen.slice(0, -1));
  const keyed = empty && hasNumberKeys() && /^[1-9]$/.test(key) ? keyedLabels[Number(key) - 1] : undefined;
  if (keyed && labels.includes(keyed)) return () => choose(keyed);
  const endsName = key === "," && takesSeveral() && marked !== undefined;
  if (key !== "Enter" && !endsName) return undefined;
  return () => {
    if (marked !== undefined) choose(marked);
    else if (labelField.value.trim()) moveMark(1);
    else if (chosen.length > 0) teach(chosen);
  };
}
