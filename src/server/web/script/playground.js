// The verdict on one document, and teaching it.

const STALE_MS = 1500;
const MAX_FILE_BYTES = 64 << 20;
// Words as the tokenizer sees them: each character of an unspaced script is one.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}";
const TOKEN = new RegExp(
  `[${UNSPACED}]|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}\\p{Cf}])+|[!-/:-@[-\`{-~]+|\\S`, "gu");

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
  const pick = queue?.waiting[0];
  if (pick) return { text: pick.text, message_base64: pick.message_base64, row: pick.row };
  if (current().kind === "table") {
    const cells = [...part("cells").querySelectorAll("input")].filter((cell) => cell.value);
    return cells.length ? { row: Object.fromEntries(cells.map((cell) => [cell.name, cell.value])) } : null;
  }
  if (message) return { message_base64: message };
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

/** @type {(answer: Explanation | null, whyNone?: string) => void} */
function showVerdict(answer, whyNone = "Give it something to score.") {
  shown = answer;
  const contributions = answer?.contributions ?? [];
  const badge = make("small", answer?.status ?? "");
  badge.className = answer?.status === "sure" ? "for" : "against";
  part("verdict").replaceChildren(
    ...answer ? [answer.label ? `${answer.label}, ${percent(answer.probability)}` : "No label", badge] : []);
  part("reason").textContent = answer ? answer.reason ?? "" : whyNone;
  showWarnings("cell-warnings", answer?.warnings);
  showBars("probabilities", Object.entries(answer?.probabilities ?? {})
    .sort((a, b) => b[1] - a[1]).slice(0, 5)
    .map(([name, share]) => ({ name, share, value: percent(share), against: name !== answer?.label })));
  part("why-title").hidden = contributions.length === 0;
  part("why-title").textContent = `What speaks for ${answer?.label} (+) or for ${answer?.rival} (\u2212)`;
  const strongest = Math.abs(contributions[0]?.weight ?? 1) || 1;
  showBars("why", contributions.slice(0, 8)
    .map(({ feature, weight }) => ({
      name: feature, share: Math.abs(weight) / strongest, against: weight < 0,
      value: (weight < 0 ? "\u2212" : "+") + Math.abs(weight).toFixed(2),
    })));
  if (message && answer) textField.value = (answer.text ?? "").replace(/\s*\n\s*\n\s*/g, "\n\n");
  if (!message) part("file-name").textContent = answer?.text === undefined ? "" : "read as a raw message";
  highlight(contributions);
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
  part("file-name").textContent = file && message ? `${file.name}, shown as text` : "";
  startDocument();
  if (file && !message) showUnreadable(file);
}

/** @type {(label: string) => void} */
function teach(label) {
  const fields = subject();
  if (!fields || !label) return showReceipt("Give a document and a label first.", true);
  if (queue?.waiting[0]) return teachPick(label);
  const model = chooser.value;
  const isCurrent = () => model === chooser.value && JSON.stringify(fields) === JSON.stringify(subject());
  change(async () => {
    const { receipt, batch } = await learn({ ...fields, model, label });
    const name = receipt.label ?? label;
    if (!isCurrent()) return "";
    if (receipt.outcome === "known") return `known as ${name} already`;
    undoLast = async () => {
      if (!await undoBatch(batch, model)) return "That lesson had been undone already.";
      const now = (await call("score", { ...fields, model })).probabilities?.[name];
      return `Undone. ${name}: ${percent(receipt.probability_after)} \u2192 ${percent(now)}`;
    };
    return `${receipt.outcome} as ${name}: ` +
      `${percent(receipt.probability_before)} \u2192 ${percent(receipt.probability_after)}`;
  }, showReceipt);
}

/** @type {(typed: string) => void} */
function teachTyped(typed) {
  const isNew = !labels.some((label) => label.toLowerCase() === typed.toLowerCase());
  const some = labels.slice(0, 10).join(", ") + (labels.length > 10 ? ", \u2026" : "");
  if (typed && subject() && isNew && labels.length > 0 &&
      !confirm(`The model has no label "${typed}", only ${some}. Make it a new label?`)) return;
  teach(typed);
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
