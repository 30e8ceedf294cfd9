// Small parts of the page. Text from the run is already printable, and enters the page only as text nodes.

let search = new Search("");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

// Text from the run, with the search's terms marked. Its direction stays its own.
function foreign(text, tag = "bdi", className = "") {
  if (!text) return null;
  return element(tag, className, search.split(text).map((piece, at) => (at % 2 ? element("mark", "", piece) : piece)));
}

function link(address, className, ...children) {
  return Object.assign(element("a", className, ...children), { href: hrefOf(address) });
}

function button(className, onclick, ...children) {
  return Object.assign(element("button", className, ...children), { onclick });
}

function quiet(...facts) {
  const known = facts.filter(Boolean);
  return known.length ? element("span", "quiet", known.flatMap((fact, at) => [at ? " · " : " ", fact])) : null;
}

function labelled(label, text) {
  return text ? element("div", "labelled", element("span", "quiet", label), foreign(text, "pre")) : null;
}

function goTo(target) {
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

const badge = (word) => element("span", `badge ${word}`, word.replace("_", " "));
const grouped = (count) => count.toLocaleString("en");
