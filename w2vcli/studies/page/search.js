// Finding what a reader has typed: documents by the whole words of their text, and keys by any part.

import { folded, placedCompounds, placedWords, wordsOf } from "./folding.js";
import { nearSpellings } from "./spelling.js";

const QUOTATION_MARKS = /[“”„‟«»「」『』＂]/g;
const PHRASE_OR_WORD = /"[^"]+"|[^\s"]+/g;
const USUAL_LENGTH = 2000; // characters; a longer text needs more matches for the same score

const foldedTexts = new Map(); // for each view that has been searched

export const hasText = (view) => Boolean(view.texts || view.titles);
const spaced = (words) => ` ${words.join(" ")} `; // so that a part of a word does not match
const asKey = (typed) => typed.trim().replace(/\s+/g, "_").normalize();

/** The ways to write a word or a "quoted phrase". Each is a list of folded words that follow one another. */
function formsOf(part) {
  const words = wordsOf(part);
  const [compound] = placedCompounds(part.normalize());
  return compound?.word === words.join("") ? [words, [compound.word]] : [words];
}

/** Each term is a list of forms. A document must have one form of every term. */
export function termsOf(query) {
  const parts = query.replace(QUOTATION_MARKS, '"').match(PHRASE_OR_WORD) ?? [];
  return parts.map(formsOf).filter(([words]) => words.length);
}

function spansOf(form, words) {
  const startsAt = (first) => form.every((word, offset) => words[first + offset]?.word === word);
  const spanFrom = (first) => ({ start: words[first].start, end: words[first + form.length - 1].end });
  return [...words.keys()].filter(startsAt).map(spanFrom);
}

/** The `start` and `end` of each match in a normalised text, in order. Those that overlap are joined. */
export function matchesIn(text, terms) {
  if (!terms.length) return [];
  const words = placedWords(text);
  const compounds = placedCompounds(text);
  const spans = terms.flat().flatMap((form) => {
    const hyphenated = form.length === 1 ? spansOf(form, compounds) : [];
    return [...spansOf(form, words), ...hyphenated];
  });
  const joined = [];
  for (const span of spans.sort((first, second) => first.start - second.start)) {
    const last = joined.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else joined.push(span);
  }
  return joined;
}

/** The folded words, and then each compound apart, so that no phrase runs through it. */
function searchable(text) {
  const compounds = placedCompounds(text.normalize()).map(({ word }) => spaced([word]));
  return spaced(wordsOf(text)) + compounds.join("");
}

function foldedDocuments(view) {
  if (!foldedTexts.has(view)) {
    const foldedDocument = (_, row) => {
      const title = searchable(view.titles?.[row] ?? "");
      return { row, title, whole: title + searchable(view.texts?.[row] ?? "") };
    };
    foldedTexts.set(view, Array.from({ length: view.count }, foldedDocument));
  }
  return foldedTexts.get(view);
}

const hasEvery = (text, terms) => terms.every((forms) => forms.some((form) => text.includes(form)));

/** Each term adds less than 1, and a title that has them all adds as much as they could together. */
function hitScore({ title, whole }, terms) {
  let score = hasEvery(title, terms) ? terms.length : 0;
  for (const forms of terms) {
    const times = Math.max(...forms.map((form) => whole.split(form).length - 1));
    score += times / (times + 1 + whole.length / USUAL_LENGTH);
  }
  return score;
}

function documentsWith(view, query) {
  const terms = termsOf(query).map((forms) => forms.map(spaced));
  if (!terms.length) return [];
  return foldedDocuments(view)
    .filter(({ whole }) => hasEvery(whole, terms))
    .map((hit) => ({ row: hit.row, score: hitScore(hit, terms) }))
    .sort((first, second) => second.score - first.score)
    .map(({ row }) => row);
}

function keysWith(view, query) {
  const parts = query.trim().split(/\s+/).map(folded);
  const hasAll = (row) => parts.every((part) => folded(view.keys[row]).includes(part));
  return [...view.rows.values()].filter(hasAll);
}

/** The rows that have all of the query, the best first. */
export function hitsFor(view, query) {
  return hasText(view) ? documentsWith(view, query) : keysWith(view, query);
}

/** The row of a key as a reader would type it, or undefined. The most exact spelling wins. */
export function rowOfKey(view, typed) {
  const exact = [typed, typed.trim(), asKey(typed)].find((spelling) => view.rows.has(spelling));
  if (exact !== undefined) return view.rows.get(exact);
  const keys = [...view.rows.keys()];
  const alike = (plain) => {
    const wanted = plain(asKey(typed));
    return keys.find((key) => plain(asKey(key)) === wanted);
  };
  return view.rows.get(alike((key) => key.toLowerCase()) ?? alike(folded));
}

export function nearKeys(view, typed) {
  return nearSpellings(asKey(typed), [...view.rows.keys()]);
}

/** The documents' folded words, the most frequent first. */
function vocabularyOf(view) {
  const counts = new Map();
  for (const { whole } of foldedDocuments(view)) {
    for (const word of whole.split(" ")) counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return [...counts.keys()].sort((first, second) => counts.get(second) - counts.get(first));
}

/** Queries that have hits, made by respelling the words of this one that no document has. */
export function nearQueries(view, query) {
  const known = vocabularyOf(view);
  const text = query.normalize();
  const unknown = placedWords(text).filter(({ word }) => !known.includes(word));
  if (!unknown.length) return [];
  let queries = [text];
  for (const { word, start, end } of unknown.reverse()) {
    const spellings = nearSpellings(word, known);
    const tried = unknown.length > 1 ? spellings.slice(0, 1) : spellings; // or their combinations would multiply
    queries = queries.flatMap((typed) => tried.map((near) => typed.slice(0, start) + near + typed.slice(end)));
  }
  return queries.filter((respelt) => hitsFor(view, respelt).length);
}
