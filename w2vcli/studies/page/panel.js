// The panel beside the map. Each kind of selection gives its `parts`, and the rows that the map should stress.

import { counted, element, heading, link, paragraph, quiet, subheading, table } from "./elements.js";
import { excerpt, markedText, reader } from "./reader.js";
import { address, addressOf, addressOfGroup } from "./route.js";
import { hasText, hitsFor, nearKeys, nearQueries, rowOfKey, termsOf } from "./search.js";
import { symbolPicture } from "./symbols.js";

const capital = (text) => text[0].toUpperCase() + text.slice(1);
const groupLink = (group, ...more) => link(addressOfGroup(group), symbolPicture(group), `${group.number}`, ...more);

const markedTitle = (view, row, terms) => (view.titles?.[row] ? markedText(view.titles[row], terms) : view.keys[row]);

function described(group) {
  if (!group.words) return group.name;
  const line = ([language, words]) => element("div", {}, language ? `${language}: ` : "", words.join(", "));
  return Object.entries(group.words).map(line);
}

/** Each item is a row and perhaps a cosine. */
function rowTable({ view, grouping }, items, terms = []) {
  const name = ([row]) => [
    link(addressOf(row), markedTitle(view, row, terms)),
    view.texts && element("div", { className: "quiet" }, excerpt(view.texts[row], terms)),
  ];
  const groupOf = ([row]) => groupLink(grouping.groups[grouping.groupOf[row]]);
  const columns = [
    [capital(view.noun), "", name],
    view.counts && ["Count", "number", ([row]) => view.counts[row]?.toLocaleString("en")],
    items[0]?.length > 1 && ["Cosine", "number", ([, cosine]) => cosine.toFixed(4)],
    [capital(grouping.name), "group", groupOf],
  ];
  return table(columns.filter(Boolean), items);
}

function analogyForm(words = ["", "", ""]) {
  const [a, b, c] = ["man", "king", "woman"].map((placeholder, at) =>
    element("input", {
      placeholder,
      value: words[at],
      required: true,
      ariaLabel: `Word ${"ABC"[at]} of the analogy`,
      autocapitalize: "off",
    }),
  );
  const form = element("form", { id: "analogy" }, a, "is to", b, "as", c, element("button", {}, "is to?"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = address({ a: a.value, b: b.value, c: c.value });
  });
  return form;
}

function overview({ view, grouping }) {
  const columns = [
    [capital(grouping.name), "group", groupLink],
    ["Size", "number", (group) => group.size.toLocaleString("en")],
    [grouping.name === "topic" ? "Typical words" : "Name", "", described],
  ];
  const parts = [
    heading(`${counted(view.count, view.noun)} in ${counted(grouping.groups.length, grouping.name)}`),
    view.notes.map((note) => quiet(note)),
    view.vectors ? [subheading("Try an analogy"), analogyForm(), subheading("Topics")] : [],
    table(columns, grouping.groups),
  ];
  return { parts };
}

function oneGroup(chosen) {
  const { view, grouping, group } = chosen;
  const order = group.kind === "topic" ? ", the most typical first" : "";
  const parts = [
    heading(group.kind === grouping.name && symbolPicture(group), `${capital(group.kind)} ${group.number}`),
    element("div", {}, described(group)),
    quiet(`${counted(group.members.length, view.noun)}${order}`),
    rowTable(
      chosen,
      group.members.map((row) => [row]),
    ),
  ];
  return { parts, chosen: group.members };
}

function oneRow(chosen) {
  const { view, grouping, group, row, query } = chosen;
  const near = view.neighbours(row);
  const itsGroup = grouping.groups[grouping.groupOf[row]];
  const terms = termsOf(query);
  const { text, tools } = view.texts?.[row] ? reader(chosen, terms) : {};
  const facts = [
    view.counts && `count ${view.counts[row].toLocaleString("en")}`,
    view.name === "words" && `rank ${(row + 1).toLocaleString("en")}`,
    view.title(row) !== view.keys[row] && `id ${view.keys[row]}`,
    view.labels?.[row] && view.labels[row] !== itsGroup.name && `label ${view.labels[row]}`,
  ];
  const parts = [
    heading(markedTitle(view, row, terms)),
    quiet(facts.filter(Boolean).join(" · ")),
    paragraph(`${capital(grouping.name)} `, groupLink(itsGroup, ` ${itsGroup.name}`)),
    text ?? [],
    subheading(`Nearest ${view.noun}s`),
    view.notes.map((note) => quiet(note)),
    near.length ? rowTable(chosen, near) : paragraph("Nothing is near it: it has a zero vector, or stands alone."),
    view.vectors ? [subheading("Try an analogy"), analogyForm([view.keys[row], "", ""])] : [],
  ];
  return { parts, tools, chosen: group?.members, marked: [row, ...near.map(([other]) => other)] };
}

/** Each suggestion is a link. */
function didYouMean(suggestions) {
  if (!suggestions.length) return [];
  const separated = suggestions.flatMap((suggestion) => [", ", suggestion]).slice(1);
  return element("p", { id: "spellings" }, "Did you mean ", separated, "?");
}

/** Links to what the query may have meant, other than its `hits`. */
function suggestionsFor({ view, query }, hits) {
  const keyLink = (key, text = key) => link(address({ key }), text);
  if (!hasText(view)) {
    const others = nearKeys(view, query).filter((key) => !hits.includes(view.rows.get(key)));
    return others.map((key) => keyLink(key));
  }
  if (hits.length) return [];
  if (view.rows.has(query)) return [keyLink(query, `the document whose id is ${query}`)];
  return nearQueries(view, query).map((respelt) => link(address({ find: respelt }), respelt));
}

function matches(chosen) {
  const { view, query } = chosen;
  const rows = hitsFor(view, query);
  const parts = [
    heading(`${counted(rows.length, view.noun)} with “${query}”`),
    didYouMean(suggestionsFor(chosen, rows)),
    view.notes.map((note) => quiet(note)),
    rowTable(
      chosen,
      rows.map((row) => [row]),
      termsOf(query),
    ),
  ];
  return { parts, chosen: rows };
}

function unknownInAnalogy({ view, analogy }, place) {
  const respelt = (key) => {
    const [a, b, c] = analogy.with(place, key);
    return link(address({ a, b, c }), key);
  };
  return [
    paragraph(`“${analogy[place]}” is not among the page’s words.`),
    didYouMean(nearKeys(view, analogy[place]).map(respelt)),
  ];
}

function oneAnalogy(chosen) {
  const { view, analogy } = chosen;
  const rows = analogy.map((word) => rowOfKey(view, word));
  const parts = [heading(`${analogy[0]} is to ${analogy[1]} as ${analogy[2]} is to …`), analogyForm(analogy)];
  if (rows.includes(undefined)) {
    return { parts: [...parts, ...unknownInAnalogy(chosen, rows.indexOf(undefined))] };
  }
  const answers = view.analogy(...rows);
  parts.push(quiet("Among the words on the map, from rounded vectors."), rowTable(chosen, answers));
  return { parts, marked: [...answers.slice(0, 3).map(([row]) => row), ...rows] };
}

/** To the list that the selection came from. */
function wayBack({ grouping, group, row, query }) {
  if (row !== undefined && query) return link(address({ find: query }), "← Hits");
  if (row !== undefined && group) return link(addressOfGroup(group), `← ${capital(group.kind)} ${group.number}`);
  return link(address(), `← All ${grouping.name}s`);
}

function kindOfPanel({ row, analogy, query, group }) {
  if (row !== undefined) return oneRow;
  if (analogy) return oneAnalogy;
  if (query) return matches;
  return group ? oneGroup : overview;
}

export function panelFor(chosen) {
  const kind = kindOfPanel(chosen);
  if (kind === overview) return overview(chosen);
  const { parts, tools, ...stress } = kind(chosen);
  return { parts: [element("div", { id: "tools" }, wayBack(chosen), tools), ...parts], ...stress };
}
