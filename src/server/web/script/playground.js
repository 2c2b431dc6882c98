// The verdict on one document, and teaching it.

const STALE_MS = 1500;
const MAX_FILE_BYTES = 64 << 20;
// Words as the tokenizer sees them: each character of an unspaced script is one.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}";
const TOKEN = new RegExp(
  `[${UNSPACED}]|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}\\p{Cf}])+|[!-/:-@[-\`{-~]+|\\S`, "gu");

const RULES = new Map([
  ["headers", "Its headers decided, since its body may be padded."],
  ["unfamiliar", "It leans to spam, but is unlike the spam that was learned."],
  ["priors", "Nothing in it is familiar."],
]);

/** Answers can overtake each other; only the latest question's is shown. */
let question = 0;
/**
 * The verdict that is shown.
 * @type {Explanation | null}
 */
let shown = null;
/** @type {(() => Promise<string>) | null} */
let undoLast = null;

/** @type {() => Subject | null} */
function subject() {
  const pick = queue?.shown;
  if (pick) return { text: pick.text, message_base64: pick.message_base64, row: pick.row };
  const cells = [...part("cells").querySelectorAll("input")].filter((cell) => cell.value);
  const row = cells.length ? Object.fromEntries(cells.map((cell) => [cell.name, cell.value])) : undefined;
  if (current().kind === "table") return row ? { row } : null;
  if (message) return { message_base64: message };
  if (row) return { text: textField.value, row };
  return textField.value.trim() ? { document: textField.value } : null;
}

/**
 * Shares each feature's weight among the tokens that it was made of.
 * @type {(words: string[], contributions: Contribution[]) => number[]}
 */
function weighWords(words, contributions) {
  /** @type {Map<string, number>} */
  const weights = new Map();
  for (const { feature, weight } of contributions) {
    const name = feature.replace(/^(subject|negated):/, "");
    weights.set(name, (weights.get(name) ?? 0) + weight);
  }
  return words.map((_, i) => {
    let sum = 0;
    for (let length = 1; length <= 3; length++) {
      for (let start = Math.max(0, i - length + 1); start <= i && start + length <= words.length; start++) {
        sum += (weights.get(words.slice(start, start + length).join(" ")) ?? 0) / length;
      }
    }
    return sum;
  });
}

/** @type {(contributions: Contribution[]) => void} */
function highlight(contributions) {
  const text = textField.value;
  const tokens = [...text.matchAll(TOKEN)];
  const weights = weighWords(
    tokens.map((token) => (token[0] ?? "").normalize("NFKC").toLowerCase().replace(/\p{Cf}/gu, "")),
    contributions);
  const strongest = weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), 1e-9);
  const marked = document.createDocumentFragment();
  let done = 0;
  tokens.forEach(({ 0: word = "", index = 0 }, i) => {
    const strength = (weights[i] ?? 0) / strongest;
    if (Math.abs(strength) < 0.08) return;
    const mark = make("mark", word);
    mark.className = strength > 0 ? "for" : "against";
    mark.style.setProperty("--strength", (0.1 + 0.45 * Math.abs(strength)).toFixed(2));
    marked.append(text.slice(done, index), mark);
    done = index + word.length;
  });
  part("highlights").replaceChildren(marked, `${text.slice(done)}\n`);
  part("highlights").scrollTop = textField.scrollTop;
}

/**
 * Whether a spam filter would flag it, and why; nothing for another model.
 * @type {(answer: Explanation) => string}
 */
function describeFlag({ flagged, rule = "", probabilities, trusted, why }) {
  const { threshold } = current();
  if (flagged === undefined) return "";
  if (trusted) return `It would not be flagged, since ${why}. The probabilities are those of its content alone.`;
  if (threshold === undefined) return "It would not be flagged, since the model is not ready.";
  const spam = probabilities?.spam ?? 0;
  // With as many digits as it takes to tell the two apart.
  const digits = [1, 2, 3, 4].find((count) => percent(spam, count) !== percent(threshold, count)) ?? 1;
  return `It would ${flagged ? "" : "not "}be flagged. Its probability of spam is ${percent(spam, digits)}, ` +
    `and the threshold is ${percent(threshold, digits)}. ${RULES.get(rule) ?? ""}`;
}

/** @type {(answer: Explanation | null, whyNone?: string) => void} */
function showVerdict(answer, whyNone = "Give it something to score.") {
  shown = answer;
  const contributions = answer?.contributions ?? [];
  const badge = make("small", answer?.status ?? "");
  badge.className = answer?.status === "sure" ? "for" : "against";
  const given = answer?.labels ?? [answer?.label];
  const headline = answer?.labels ? answer.labels.join(", ")
    : answer?.label && `${answer.label}, ${percent(answer.probability)}`;
  part("verdict").replaceChildren(...answer ? [headline || "No label", badge] : []);
  part("flag").textContent = answer ? describeFlag(answer) : "";
  part("reason").textContent = answer ? answer.reason ?? "" : whyNone;
  showWarnings("cell-warnings", answer?.warnings);
  showBars("probabilities", Object.entries(answer?.probabilities ?? {})
    .sort((a, b) => b[1] - a[1]).slice(0, Math.max(5, given.length))
    .map(([name, share]) => ({ name, share, value: percent(share), against: !given.includes(name) })));
  part("why-title").hidden = contributions.length === 0;
  part("why-title").textContent = `What speaks for ${answer?.label} (+) or ` +
    `${answer?.rival ? `for ${answer.rival}` : "against it"} (\u2212)`;
  const strongest = Math.abs(contributions[0]?.weight ?? 1) || 1;
  showBars("why", contributions.slice(0, 8)
    .map(({ feature, weight }) => ({
      name: feature, share: Math.abs(weight) / strongest, against: weight < 0,
      value: (weight < 0 ? "\u2212" : "+") + Math.abs(weight).toFixed(2),
    })));
  if (message && answer) textField.value = (answer.text ?? "").replace(/\s*\n\s*\n\s*/g, "\n\n");
  if (!message) part("file-name").textContent = answer?.text === undefined ? "" : "read as a raw message";
  highlight(contributions);
  showPicker();
}

/**
 * Asks for a verdict, unless another is asked for within `delay` ms.
 * @type {(delay?: number) => Promise<void>}
 */
async function explain(delay = 0) {
  const asked = ++question;
  const isLatest = () => asked === question;
  part("answer").setAttribute("aria-busy", "true");
  await new Promise((resolve) => setTimeout(resolve, delay));
  if (!isLatest()) return;
  const stale = setTimeout(() => isLatest() && showVerdict(null, "Waiting for the daemon\u2026"), STALE_MS);
  try {
    const fields = subject();
    const answer = fields && await call("explain", { ...fields, top: 2000 });
    if (isLatest()) showVerdict(answer);
  } catch (error) {
    if (isLatest()) showVerdict(null, `No verdict: ${reasonFor(error)}.`);
  }
  clearTimeout(stale);
  if (isLatest()) part("answer").setAttribute("aria-busy", "false");
}

/** @type {(said: string, failed?: boolean) => void} */
function showReceipt(said, failed = false) {
  part("receipt").textContent = said;
  part("receipt").className = failed ? "failed" : "";
  part("undo").hidden = !undoLast;
}

/**
 * What was said of the last document does not hold for this one.
 * @type {(delay?: number) => void}
 */
function startDocument(delay = 0) {
  undoLast = null;
  showReceipt("");
  highlight(shown?.contributions ?? []);
  explain(delay);
}

/**
 * Gives nothing for a file that is too large or cannot be read.
 * @type {(file: File) => Promise<string>}
 */
const readAsBase64 = (file) => new Promise((resolve) => {
  if (file.size > MAX_FILE_BYTES) return resolve("");
  const reader = new FileReader();
  reader.onload = () => resolve(String(reader.result).replace(/^.*?(base64,|$)/, ""));
  reader.onerror = () => resolve("");
  reader.readAsDataURL(file);
});

/** @type {(file: File) => void} */
const showUnreadable = (file) => showReceipt(`${file.name} is empty, unreadable or larger than 64 MiB.`, true);

/** @type {(file: File | undefined) => Promise<void>} */
async function openMessage(file) {
  closeQueue();
  message = file ? await readAsBase64(file) : "";
  textField.value = fileField.value = "";
  textField.readOnly = message !== "";
  textField.scrollTop = 0;
  part("file-name").textContent = file && message ? `${file.name}, shown as text` : "";
  startDocument();
  if (file && !message) showUnreadable(file);
}

/** @type {(given: string[]) => void} */
function teach(given) {
  if (queue) return void teachPick(given);
  const fields = subject();
  if (!fields) return showReceipt("Give a document first.", true);
  clearPicker();
  const model = chooser.value;
  const isCurrent = () => model === chooser.value && JSON.stringify(fields) === JSON.stringify(subject());
  change(async () => {
    const batch = newBatch();
    // It takes the place of any lesson with this text, wherever that came from.
    const receipt = await learn({ ...fields, model, batch, corrects: true }, given);
    const name = nameLabels(labelsOf(receipt, given));
    if (!isCurrent()) return "";
    if (receipt.outcome === "known") return `known as ${name} already`;
    const { probability_before: before, probability_after: after } = receipt;
    undoLast = async () => {
      if (!await undoLessons({ batch, model })) return "That lesson had been undone already.";
      if (given.length !== 1) return `Undone: ${name}`;
      const now = (await call("explain", { ...fields, model, top: 1 })).probabilities?.[name];
      return `Undone. ${name}: ${percent(after)} \u2192 ${percent(now)}`;
    };
    return `${receipt.outcome} as ${name}` + (receipt.previous ? `, in place of ${nameLabels(receipt.previous)}` : "") +
      (given.length === 1 ? `: ${percent(before)} \u2192 ${percent(after)}` : "");
  }, showReceipt);
}

/** @type {() => void} */
function undoLesson() {
  const undo = undoLast;
  if (!undo) return;
  undoLast = null;
  labelField.focus();
  change(() => undo().catch((error) => {
    undoLast = undo;
    throw error;
  }), showReceipt);
}
