// What a search takes for a word, and the one form of all its spellings.

import { plainCharacters } from "./data.js";

// Where spaces do not part words, each character stands for one. Korean joins its endings to its words.
const UNSPACED = "[\\p{sc=Han}\\p{sc=Hira}\\p{sc=Kana}ーｰ\\p{sc=Hang}\\p{sc=Thai}\\p{sc=Laoo}\\p{sc=Mymr}\\p{sc=Khmr}]";
const MARK = "[\\p{M}\\uff9e\\uff9f]"; // with the voicing marks of half-width kana
const LETTER = `(?:[a-z]|(?!${UNSPACED})[\\p{L}\\p{N}])`;
const INSIDE = `${LETTER}|${MARK}|(?!\\u200b)\\p{Cf}|(?<=\\d)[.,](?=\\d)`; // 3.10
const ENDING = `(?:(?<=n)['’]t|(?<=\\p{L})(?:\\+\\+|#))(?!${LETTER})`; // can't, c++, c#; NSA's is two words
const WORD = new RegExp(`${LETTER}(?:${INSIDE})*(?:${ENDING})?|${UNSPACED}${MARK}*|\\p{Emoji_Presentation}`, "giu");
const HYPHEN = /[-\u2010\u2011]/g;
const COMPOUND = /(?<![\p{L}\p{M}\p{N}])\p{L}[\p{L}\p{M}]*(?:[-\u2010\u2011][\p{L}\p{M}\p{N}]+)+/gu; // e-mail, but not 1-2

const foldedWords = new Map();

/** The twin of `folded` in `search/folding.py`, from which the table of characters comes. */
export function folded(word) {
  if (!foldedWords.has(word)) {
    const takenApart = word.normalize("NFKD").toLowerCase().replaceAll("’", "'");
    const plain = Array.from(takenApart, (character) => plainCharacters[character] ?? character);
    foldedWords.set(word, plain.join("").normalize());
  }
  return foldedWords.get(word);
}

export function wordsOf(text) {
  return (text.normalize().match(WORD) ?? []).map(folded);
}

function placed(text, pattern) {
  return Array.from(text.matchAll(pattern), (match) => ({
    word: folded(match[0].replace(HYPHEN, "")),
    start: match.index,
    end: match.index + match[0].length,
  }));
}

/** Each folded `word` of a normalised text, with its `start` and `end`. */
export const placedWords = (text) => placed(text, WORD);

/** Likewise its hyphenated words, each closed up into one. */
export const placedCompounds = (text) => placed(text, COMPOUND);
