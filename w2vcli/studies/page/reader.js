// A document's text with a search's matches marked: whole, to be read, or as one line of a list.

import { shortened } from "./data.js";
import { button, element, link } from "./elements.js";
import { changedAddress } from "./route.js";
import { matchesIn } from "./search.js";

const EXCERPT_LENGTH = 160; // characters
const BEFORE_MATCH = 60; // of those

function withMarks(text, spans) {
  const pieces = [];
  let done = 0;
  for (const { start, end } of spans) {
    pieces.push(text.slice(done, start), element("mark", {}, text.slice(start, end)));
    done = end;
  }
  return [...pieces, text.slice(done)];
}

export function markedText(text, terms) {
  const normalised = text.normalize();
  return withMarks(normalised, matchesIn(normalised, terms));
}

/** A line of the text, around its first match. */
export function excerpt(text, terms) {
  if (!terms.length) return shortened(text, EXCERPT_LENGTH);
  const line = text.normalize().replace(/\s+/g, " ");
  const spans = matchesIn(line, terms);
  if (!spans.length) return shortened(line, EXCERPT_LENGTH);
  const from = Math.max(spans[0].start - BEFORE_MATCH, 0);
  const inLine = spans.filter(({ start }) => start < from + EXCERPT_LENGTH);
  const to = Math.max(from + EXCERPT_LENGTH, inLine.at(-1).end);
  const moved = inLine.map(({ start, end }) => ({ start: start - from, end: end - from }));
  return [from > 0 ? "…" : "", ...withMarks(line.slice(from, to), moved), to < line.length ? "…" : ""];
}

/** Bring the text's next match into view, or its first after its last. */
export function showNextMatch(block = "center") {
  const marks = [...document.querySelectorAll(".text mark")];
  if (!marks.length) return;
  const current = marks.findIndex((mark) => mark.ariaCurrent);
  if (current >= 0) marks[current].ariaCurrent = null;
  const next = marks[(current + 1) % marks.length];
  next.ariaCurrent = "true";
  next.scrollIntoView({ block });
}

/** The `text` of the chosen document, and the `tools` that stay in view above it. */
export function reader({ view, row, isReading }, terms) {
  const text = element("div", { className: "text", dir: "auto" }, markedText(view.texts[row], terms));
  const tools = [
    text.querySelectorAll("mark").length > 1 && button("Next match", () => showNextMatch()),
    button("Nearest", () => document.querySelector("h3").scrollIntoView()),
    isReading
      ? link(changedAddress({ read: undefined }), "Show the map")
      : link(changedAddress({ read: "wide" }), "Whole window"),
  ];
  return { text, tools };
}
