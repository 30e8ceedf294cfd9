// The filter and the list of cases. Only the rows in sight are built, so a very large run stays quick.

const AT_ONCE = 100;
const FILTERS = ["failed", "leak", "errored", "flaky", "known", "waived", "pending", "skipped", "passed",
  "warning", "tracked", "ignored"];
const FEWEST_ALIKE = 3;
const MOST_SHARED_REASONS = 3;

const isUnder = (filter, item) =>
  item.status === filter || item.flags.includes(filter) || (filter === "failed" && item.status === "errored");

function readCases() {
  const pieces = [...document.querySelectorAll("script[type='application/json']")];
  const cases = pieces.flatMap((piece) => JSON.parse(piece.textContent));
  for (const item of cases) Object.assign(item, { flags: item.flags ?? [], telling: item.telling ?? 0 });
  return cases;
}

function sharedReasons(failures) {
  const counts = new Map();
  for (const { reason } of failures) if (reason) counts.set(reason, (counts.get(reason) ?? 0) + 1);
  return [...counts].filter(([, count]) => count >= FEWEST_ALIKE).sort((a, b) => b[1] - a[1]);
}

function rowView(item, address) {
  const name = link({ ...filterOf(address), case: item.key }, "name", foreign(item.name));
  name.setAttribute("aria-expanded", false);
  const excerpt = search.excerptOf(item);
  const seconds = item.trials[item.telling]?.seconds;
  const row = element("div", "row", badge(item.status),
    element("span", "what", name, item.flags.map(badge), foreign(item.label, "span", "badge label"),
      quiet(foreign(item.title))),
    element("span", "tally", quiet(item.tally, foreign(item.scores), seconds && inSeconds(seconds))),
    foreign(item.reason, "span", "why"),
    excerpt && element("span", "excerpt", `Trial ${search.trialOf(item) + 1}: `, foreign(excerpt)));
  return Object.assign(element("li", "case", row), { item });
}

class CaseList {
  constructor(cases) {
    this.cases = cases;
    this.failures = cases.filter((item) => isUnder("failed", item));
    this.input = Object.assign(element("input"), { type: "search", ariaLabel: "Search the cases", spellcheck: false });
    this.input.placeholder = "Search names, messages and arguments";
    this.count = Object.assign(element("p", "quiet count"), { role: "status" });
    this.missing = element("p", "alert", "The address names a case that this run does not have.");
    this.rows = element("ul", "rows");
    this.more = button("more", () => this.showMore());
    this.choices = [];
    const counts = FILTERS.map((filter) => [filter, cases.filter((item) => isUnder(filter, item)).length]);
    const statuses = [["", cases.length], ...counts.filter(([, count]) => count)].map(([status, count]) =>
      this.choice({ status }, `chip ${status}`, `${status || "all"} ${grouped(count)}`));
    const reasons = sharedReasons(this.failures).slice(0, MOST_SHARED_REASONS).map(([reason, count]) =>
      this.choice({ reason }, "shared failed", element("b", "", `${grouped(count)} alike `), foreign(reason)));
    document.getElementById("filter").append(element("div", "controls", this.input, statuses), ...reasons);
    document.getElementById("cases").append(this.count, this.missing, this.rows, this.more);
  }

  // A button that narrows the list to a status or a reason, and widens it again.
  choice(chosen, className, ...children) {
    const isOn = () => ["status", "reason"].every((part) => (chosen[part] ?? "") === (this.address[part] ?? ""));
    const made = button(className, () => this.go(hrefOf({ q: this.address.q, ...(!isOn() && chosen) })), ...children);
    this.choices.push({ made, isOn });
    return made;
  }

  start() {
    this.input.oninput = () => this.go(hrefOf({ ...filterOf(this.address), q: this.input.value }), "replaceState");
    this.input.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      this.rows.querySelector(".name")?.focus();
    };
    addEventListener("click", (event) => this.follow(event));
    addEventListener("hashchange", () => this.arrive(location.hash));
    this.arrive(location.hash);
  }

  go(href, how = "pushState") {
    writeAddress(href, how);
    this.show(readAddress(href));
  }

  // Shows an address that came from outside the list, and brings its case into sight.
  arrive(href) {
    this.show(readAddress(href));
    if (!this.address.case || !this.open) return;
    this.open.querySelector(".name").focus({ preventScroll: true });
    if (this.open.getBoundingClientRect().top > innerHeight / 2 || scrollY) this.open.scrollIntoView();
    this.revealMark();
  }

  follow(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const anchor = event.target.closest("a[href^='#']");
    const row = event.target.closest(".row");
    if (!anchor && !(row && getSelection().isCollapsed)) return;
    event.preventDefault();
    if (row) return this.toggle(row.parentElement);
    const href = anchor.getAttribute("href");
    if (href === "#trends") return goTo(document.getElementById("trends"));
    const tab = [...(anchor.closest(".tabs")?.children ?? [])].indexOf(anchor);
    writeAddress(href, "pushState");
    if (tab < 0) return this.arrive(href);
    this.show(readAddress(href));
    this.open.querySelector(".tabs").children[tab]?.focus({ preventScroll: true });
  }

  // Closing a case above this row must not move the row from under the pointer.
  toggle(row) {
    const { top } = row.getBoundingClientRect();
    const opens = row !== this.open;
    if (row !== this.guest) this.guest?.remove();
    const href = hrefOf({ ...filterOf(this.address), case: opens && row.item.key });
    writeAddress(href, "pushState");
    this.show(readAddress(href), false);
    if (row.isConnected) scrollBy(0, row.getBoundingClientRect().top - top);
    else this.input.focus();
    if (opens) this.revealMark();
  }

  revealMark() {
    this.open.querySelector(".turn mark")?.scrollIntoView({ block: "nearest" });
  }

  show(address, mayOpenTheOnlyOne = true) {
    const isNewFilter = !this.address || hrefOf(filterOf(address)) !== hrefOf(filterOf(this.address));
    this.address = address;
    if (isNewFilter) this.filter();
    const named = this.cases.find((item) => item.key === address.case);
    this.missing.hidden = !address.case || Boolean(named);
    const candidates = address.q || address.status || address.reason ? this.found : this.failures;
    this.setOpen(address.case || !mayOpenTheOnlyOne ? named : candidates.length === 1 && candidates[0]);
  }

  filter() {
    const { q, status, reason } = this.address;
    search = new Search(q);
    if (this.input.value !== q) this.input.value = q;
    for (const { made, isOn } of this.choices) made.setAttribute("aria-pressed", isOn());
    this.found = this.cases.filter(
      (item) => (!status || isUnder(status, item)) && (!reason || item.reason === reason) && search.finds(item));
    const isAll = this.found.length === this.cases.length;
    this.count.textContent = isAll ? "" : `${grouped(this.found.length)} of ${grouped(this.cases.length)} cases`;
    this.rows.replaceChildren();
    this.built = 0;
    this.extend();
  }

  extend() {
    const rows = this.found.slice(this.built, this.built + AT_ONCE).map((item) => rowView(item, this.address));
    this.rows.append(...rows);
    this.built += rows.length;
    this.more.textContent = `Show more (${grouped(this.found.length - this.built)} left)`;
    this.more.hidden = this.built === this.found.length;
    return rows;
  }

  showMore() {
    const place = scrollY;
    this.extend()[0].querySelector(".name").focus({ preventScroll: true });
    scrollTo(scrollX, place);
  }

  // A case that is filtered out, or far down the list, is a guest at the top for as long as it is open.
  setOpen(item) {
    this.open?.querySelector(".opened").remove();
    this.open?.querySelector(".name").setAttribute("aria-expanded", false);
    if (this.guest?.item !== item) this.guest?.remove();
    this.open = item ? [...this.rows.children].find((row) => row.item === item) : undefined;
    if (!item) return;
    if (!this.open) this.rows.prepend((this.open = this.guest = rowView(item, this.address)));
    this.open.append(openedView(item, this.address));
    this.open.querySelector(".name").setAttribute("aria-expanded", true);
  }
}

if (document.getElementById("cases")) {
  const list = new CaseList(readCases());
  for (const plain of document.querySelectorAll(".plain")) plain.remove();
  list.start();
}
