// Traffic, and polling for news.

const POLL_MS = 2000;
const RATE_POINTS = 60;

let lessonsSeen = "";

/** @type {(seconds: number) => string} */
const duration = (seconds) => seconds < 1e-3 ? `${Math.round(seconds * 1e6)} \u00b5s` : `${seconds * 1e3} ms`;

/** @type {() => Promise<void>} */
async function loadTraffic() {
  const lines = (await request("metrics")).text.split("\n");
  const own = `{model=${JSON.stringify(chooser.value)},`;
  const buckets = lines.filter((line) => line.startsWith(`tamis_score_seconds_bucket${own}`))
    .map((line) => ({ bound: Number(/le="(.*)"/.exec(line)?.[1]), count: Number(line.split(" ").pop()) }));
  const total = buckets[buckets.length - 1]?.count ?? 0;
  const bands = buckets.map(({ bound, count }, i) => ({
    name: Number.isNaN(bound) ? "longer" : `up to ${duration(bound)}`,
    count: count - (buckets[i - 1]?.count ?? 0),
  })).filter(({ count }) => count > 0);
  showBars("latency", bands.map(({ name, count }) => (
    { name, share: count / total, value: count.toLocaleString("en") })));

  const time = performance.now();
  const rate = traffic ? Math.max(0, total - traffic.total) * 1000 / (time - traffic.time) : 0;
  const rates = [...traffic?.rates ?? Array(RATE_POINTS).fill(0), rate].slice(-RATE_POINTS);
  traffic = { total, time, rates };
  const peak = Math.max(...rates);
  part("rate-title").textContent = `${total.toLocaleString("en")} verdicts; ${rate.toFixed(1)} a second now, ` +
    `and at most ${peak.toFixed(1)} in the last two minutes`;
  const points = rates.map((each, i) => `${300 * i / (RATE_POINTS - 1)},${60 - 56 * each / (peak || 1)}`);
  find("rate", SVGElement).firstElementChild?.setAttribute("d", `M0,61L${points.join("L")}L300,61Z`);

  // Describing the models is costly, so it waits until their lessons change.
  const lessons = lines.filter((line) => /^tamis_(lessons|model_healthy)\{/.test(line)).join();
  if (lessonsSeen && lessons !== lessonsSeen) await refresh();
  lessonsSeen = lessons;
}

/**
 * The share of mail that is flagged, and the warnings, change without a lesson.
 * @type {() => Promise<Model>}
 */
async function loadState() {
  /** @type {Model[]} */
  const brief = JSON.parse((await request("v1/models?brief=1")).text).models;
  const model = brief.find(({ name }) => name === chooser.value) ?? current();
  showState(model);
  return model;
}

/** @type {() => Promise<void>} */
async function poll() {
  try {
    if (lost) {
      await loadModels();
      lost = false;
      explain();
      showUnfinished();
      const file = sessionStorage.getItem("file");
      if (file && !queue) await resumeQueue(file);
    }
    if (!document.hidden) await Promise.all([loadTraffic(), loadState()]);
    if (!lost) showProblem("");
  } catch (error) {
    if (!lost) showProblem(`The daemon's state cannot be read: ${reasonFor(error)}.`);
    lost = true;
  }
  setTimeout(poll, POLL_MS);
}
