// Small pieces of the panel. Text from the corpus enters the page only here, and only as text nodes.

const ROWS_AT_ONCE = 50;
const growers = new WeakMap(); // for each table's body, the function that adds its next rows

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) {
    if (child) made.append(child);
  }
  return made;
}

export const link = (href, ...children) => element("a", { href }, ...children);
export const button = (text, onclick) => element("button", { type: "button", onclick }, text);
export const paragraph = (...children) => element("p", {}, ...children);
export const quiet = (...children) => element("p", { className: "quiet" }, ...children);
export const heading = (...children) => element("h2", { tabIndex: -1 }, ...children);
export const subheading = (text) => element("h3", {}, text);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Each column is its name, its cells' class, and a function from an item to a cell. A long table grows on demand. */
export function table(columns, items) {
  const head = columns.map(([name, className]) => element("th", { scope: "col", className }, name));
  const body = element("tbody", {});
  const more = button("Show more", () => grow().querySelector("a")?.focus());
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
  growers.set(body, grow);
  return element(
    "div",
    { hidden: !items.length },
    element("table", {}, element("thead", {}, element("tr", {}, head)), body),
    more,
  );
}

/** Grow a table's body to so many rows, if it has them. */
export function showRows(body, count) {
  let hasMore = Boolean(body);
  while (hasMore && body.rows.length < count) hasMore = Boolean(growers.get(body)());
}
