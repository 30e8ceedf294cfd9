"use strict";
// Text from the run enters the page only as text nodes.
const AT_ONCE = 100;
const STATUSES = ["failed", "errored", "flaky", "known", "waived", "pending", "skipped", "passed"];
const REMARKS = ["warning", "ignored", "tracked"];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

const badge = (word) => element("span", `badge ${word}`, word.replace("_", " "));
const quiet = (...facts) => element("span", "quiet", " ", facts.filter(Boolean).join(" · "));
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const spent = (thing) => [thing.tokens && `${thing.tokens} tokens`, thing.seconds && `${+thing.seconds.toFixed(3)} s`];

function labelled(label, value) {
  if (value === undefined || value === null || value === "") return null;
  return element("pre", "", element("span", "quiet", `${label}: `), asText(value));
}

function folded(className, summary, fill, open) {
  const details = element("details", className, element("summary", "", ...summary));
  const show = () => details.childElementCount === 1 && details.append(...fill().filter(Boolean));
  details.addEventListener("toggle", show);
  if (open) show();
  details.open = Boolean(open);
  return details;
}

// Shows the first items, with a button for the next.
function paged(items, render) {
  const list = element("div");
  const more = element("button", "more");
  const extend = () => {
    list.append(...items.slice(list.childElementCount, list.childElementCount + AT_ONCE).map(render));
    const left = items.length - list.childElementCount;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
    more.hidden = !left;
  };
  more.addEventListener("click", extend);
  extend();
  return element("div", "", list, element("p", "", more));
}

function stepList(steps) {
  if (!steps?.length) return null;
  const item = (step) =>
    element("li", "", badge(step.kind), step.status && badge(step.status), element("b", "", step.name),
      quiet(...spent(step), step.opaque && "the platform hides its steps"),
      labelled("args", step.args), labelled("output", step.output), stepList(step.steps));
  return element("ul", "steps", ...steps.map(item));
}

function checkView(check) {
  const score = check.score ?? check.raw_score;
  return element("div", "check", badge(check.status), element("b", "", check.name),
    quiet(score !== undefined && `score ${+score.toFixed(3)}`, check.message),
    labelled("expected", check.expected), labelled("actual", check.actual));
}

function exchangeView({ sent, reply, kind, user, conversation = 0 }, several) {
  const visited = reply.visited?.length > 1 && `via ${reply.visited.join(" → ")}`;
  const ended = [reply.stopped && `stopped: ${reply.stopped}`, reply.paused && "paused"];
  return [
    element("div", "said", element("b", "", user || "user"), quiet(kind, several && `conversation ${conversation + 1}`),
      element("pre", "", sent)),
    element("div", "said agent", element("b", "", "agent"), quiet(reply.route, visited, ...spent(reply),
      reply.first_text_seconds && `first text at ${reply.first_text_seconds} s`, ...ended),
      stepList(reply.steps), element("pre", "", reply.text), labelled("error", reply.error)),
  ];
}

function trialView(trial, open) {
  const { exchanges = [], checks = [] } = trial;
  const several = exchanges.some((exchange) => exchange.conversation);
  const fill = () => [
    ...exchanges.flatMap((exchange, index) => [
      ...exchangeView(exchange, several),
      ...checks.filter((check) => check.turn === index + 1).map(checkView),
    ]),
    ...checks.filter((check) => !exchanges[check.turn - 1]).map(checkView),
    trial.error !== exchanges.at(-1)?.reply.error && labelled("error", trial.error),
  ];
  return folded("trial", [badge(trial.status), `Trial ${trial.number ?? 1}`, quiet(...spent(trial))], fill, open);
}

function caseView(item) {
  const { trials } = item;
  const telling = trials.find((trial) => trial.status !== "passed") ?? trials[0];
  const fault = telling?.checks?.find((check) => ["failed", "errored", "waived"].includes(check.status));
  const why = fault ? `${fault.name}: ${fault.message ?? fault.status}` : telling?.error || item.note || item.title;
  const passes = trials.filter((trial) => trial.status === "passed").length;
  const summary = [badge(item.status), element("b", "", item.name), element("span", "why", why.slice(0, 300)),
    ...item.remarks.map(badge), trials.length > 1 && quiet(`${passes} of ${trials.length} trials passed`)];
  const fill = () => [
    element("p", "quiet", [item.title, item.note, item.place].filter(Boolean).join(" · ")),
    paged(trials, (trial) => trialView(trial, trial === telling)),
  ];
  return folded("case", summary, fill);
}

function readCases() {
  const pieces = [...document.querySelectorAll("script[type='application/json']")];
  const cases = pieces.flatMap((piece) => JSON.parse(piece.textContent)).map((row) => {
    const [suite, id, status, title, place, note, trials] = row;
    const remarks = REMARKS.filter((word) => trials.some((trial) => trial.checks?.some((c) => c.status === word)));
    return { name: `${suite} / ${id}`, status, title, place, note, trials, remarks };
  });
  return cases.sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));
}

function textOf(value) {
  return typeof value === "object" ? Object.values(value ?? {}).map(textOf).join("\n") : String(value);
}

function start(root) {
  const cases = readCases();
  const chosen = new Set();
  const search = element("input");
  const results = element("div", "results");
  const labelsOf = (item) => [item.status, ...item.remarks];
  const refresh = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = cases.filter((item) => {
      if (chosen.size && !labelsOf(item).some((label) => chosen.has(label))) return false;
      return words.every((word) => (item.text ??= textOf(item).toLowerCase()).includes(word));
    });
    const count = `${found.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")} cases`;
    results.replaceChildren(element("p", "quiet count", count), paged(found, caseView));
  };
  const toggles = [...STATUSES, ...REMARKS].map((label) => {
    const count = cases.filter((item) => labelsOf(item).includes(label)).length;
    const button = element("button", label, `${label} ${count.toLocaleString("en")}`);
    button.setAttribute("aria-pressed", "false");
    button.addEventListener("click", () => {
      if (!chosen.delete(label)) chosen.add(label);
      button.setAttribute("aria-pressed", chosen.has(label));
      refresh();
    });
    return count && button;
  });
  Object.assign(search, { type: "search", placeholder: "Filter by name, message or check", ariaLabel: "Filter cases" });
  search.addEventListener("input", refresh);
  root.replaceChildren(element("div", "filter", ...toggles, search), results);
  refresh();
}

if (document.getElementById("cases")) start(document.getElementById("cases"));
