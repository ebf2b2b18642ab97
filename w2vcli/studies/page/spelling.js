// The known words that are spelt most like an unknown one.

import { folded } from "./folding.js";

const MOST_SPELLINGS = 5;
const SHORT_WORD = 4; // letters; two slips would turn such a word into almost any other
const OUTER_PUNCTUATION = /^[\p{P}\s]+|[\p{P}\s]+$/gu;

/** How many letters must be added, dropped, changed or swapped with the next, to turn one word into the other. */
function slipsBetween(first, second) {
  const slips = [Array.from({ length: second.length + 1 }, (_, column) => column)];
  for (let row = 1; row <= first.length; row++) {
    slips.push([row]);
    for (let column = 1; column <= second.length; column++) {
      const change = first[row - 1] === second[column - 1] ? 0 : 1;
      const ways = [slips[row - 1][column] + 1, slips[row][column - 1] + 1, slips[row - 1][column - 1] + change];
      const isSwap =
        row > 1 && column > 1 && first[row - 1] === second[column - 2] && first[row - 2] === second[column - 1];
      if (isSwap) ways.push(slips[row - 2][column - 2] + 1);
      slips[row].push(Math.min(...ways));
    }
  }
  return slips[first.length][second.length];
}

/** Those with the fewest slips. They keep the order of `known`, which should have the most frequent first. */
export function nearSpellings(typed, known) {
  const wanted = folded(typed.replace(OUTER_PUNCTUATION, ""));
  const mostSlips = wanted.length > SHORT_WORD ? 2 : 1;
  const near = known
    .filter((word) => Math.abs(folded(word).length - wanted.length) <= mostSlips)
    .map((word) => ({ word, slips: slipsBetween(wanted, folded(word)) }))
    .filter(({ slips }) => slips <= mostSlips && slips < wanted.length);
  const fewest = near.reduce((least, { slips }) => Math.min(least, slips), mostSlips);
  return near
    .filter(({ slips }) => slips === fewest)
    .slice(0, MOST_SPELLINGS)
    .map(({ word }) => word);
}
