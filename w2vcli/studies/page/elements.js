// Small pieces of the panel. Text from the corpus enters the page only here, and only as text nodes.

const ROWS_AT_ONCE = 50;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child !== undefined && child !== false));
  return made;
}

export const link = (href, ...children) => element("a", { href }, ...children);
export const paragraph = (...children) => element("p", {}, ...children);
export const quiet = (...children) => element("p", { className: "quiet" }, ...children);
export const heading = (...children) => element("h2", { tabIndex: -1 }, ...children);
export const subheading = (text) => element("h3", {}, text);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Each column is its name, its cells' class, and a function from an item to a cell. A long table grows on demand. */
export function table(columns, items) {
  const head = columns.map(([name, className]) => element("th", { scope: "col", className }, name));
  const [body, more] = [element("tbody", {}), element("button", { type: "button" }, "Show more")];
  const line = (item) =>
    element(
      "tr",
      {},
      columns.map(([, className, cell]) => element("td", { className }, cell(item))),
    );
  const grow = () => {
    const added = items.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE).map(line);
    body.append(...added);
    more.hidden = body.rows.length === items.length;
    return added[0];
  };
  grow();
  more.addEventListener("click", () => grow().querySelector("a")?.focus());
  return element(
    "div",
    { hidden: !items.length },
    element("table", {}, element("thead", {}, element("tr", {}, head)), body),
    more,
  );
}

/** A line of the text, around the first of the lower-case `terms` that it has, which is marked. */
export function excerpt(text, terms) {
  const line = (terms.length ? text : text.slice(0, 800)).replace(/\s+/g, " ");
  const folded = line.toLowerCase();
  const term = terms.find((own) => folded.includes(own));
  if (!term) return line.slice(0, 160) + "…".repeat(line.length > 160);
  const start = folded.indexOf(term);
  const end = start + term.length;
  return [
    "…".repeat(start > 60) + line.slice(Math.max(start - 60, 0), start),
    element("mark", {}, line.slice(start, end)),
    line.slice(end, end + 100) + "…".repeat(line.length > end + 100),
  ];
}
