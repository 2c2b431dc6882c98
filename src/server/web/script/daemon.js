// Requests to the daemon.

const READ_TIMEOUT_MS = 30000;

/** Changes are made one at a time, in the order of the clicks. */
let changes = Promise.resolve();
/** Tells this tab from those of other people who label the same file. */
const labeller = sessionStorage.getItem("labeller") ?? Math.random().toString(36).slice(2, 8);
sessionStorage.setItem("labeller", labeller);

/** @type {(problem: string) => void} */
function showProblem(problem) {
  part("problem").textContent = problem;
  part("problem").hidden = !problem;
}

/**
 * Fails if the daemon cannot be reached, or does not answer in `timeout` ms.
 * @type {(path: string, init?: RequestInit, timeout?: number) => Promise<{status: number, text: string}>}
 */
async function request(path, init = {}, timeout = READ_TIMEOUT_MS) {
  const abort = new AbortController();
  const timer = Number.isFinite(timeout) ? setTimeout(() => abort.abort(), timeout) : undefined;
  try {
    const response = await fetch(path, { ...init, signal: abort.signal });
    return { status: response.status, text: await response.text() };
  } catch {
    lost = true;
    showProblem("The daemon does not answer. This page will go on when it is back.");
    throw new Error("the daemon does not answer");
  } finally {
    clearTimeout(timer);
  }
}

/** @type {(op: string, fields: object) => Promise<any>} */
async function call(op, fields) {
  // The daemon's link has one token for each model, in their order.
  const tokens = tokenField.value.split(",");
  const token = (tokens[chooser.selectedIndex] ?? tokens[0] ?? "").trim();
  const { status, text } = await request(`v1/${op}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ model: chooser.value, token, ...fields }),
  }, op === "learn" || op === "forget" ? Infinity : READ_TIMEOUT_MS);
  if (status === 401) {
    throw new Error(`${token ? "the token is wrong for this model" : "this needs the token"}; ` +
      "copy it from the file \u201ctoken\u201d in the model's directory into Token, at the top");
  }
  // A proxy in between has pages of its own.
  if (!text.startsWith("{")) throw new Error(`the answer has the HTTP status ${status}`);
  const answer = JSON.parse(text);
  if (answer.status === "error") throw new Error(answer.reason);
  return answer;
}

/**
 * Makes a change after the earlier ones, and then shows the model as it is.
 * `say` is told that it is under way, and then what `action` returns or throws.
 * @type {(action: () => Promise<string>, say: (said: string, failed?: boolean) => void) => void}
 */
function change(action, say) {
  say("Working\u2026");
  changes = changes.then(async () => {
    say("Working\u2026");
    try {
      say(await action());
    } catch (error) {
      say(`That did not work: ${reasonFor(error)}.`, true);
      return;
    }
    await refresh().catch(() => { lost = true; });
  });
}

/** Each lesson has a batch of its own, so that undoing a relabelling brings back the old label. */
const newBatch = () => `page ${new Date().toISOString()} ${labeller}`;

/** @type {(fields: object, given: string[]) => Promise<Receipt>} */
const learn = (fields, given) => call("learn", { ...fields, ...takesSeveral() ? { labels: given } : { label: given[0] } });

/**
 * The labels that were given, as the model spells them.
 * @type {(receipt: Receipt, given: string[]) => string[]}
 */
const labelsOf = (receipt, given) => receipt.labels ?? (receipt.label ? [receipt.label] : given);

/**
 * Says whether there were any.
 * @type {(selector: object) => Promise<boolean>}
 */
const undoLessons = async (selector) => (await call("forget", selector)).outcome === "forgotten";
