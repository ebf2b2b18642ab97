// Where a group's name may stand: on points of the group that have many of its own, and few others, around them.

const CELLS = 48; // on each side of the grid in which points are counted
const NAME_REACH = { across: 2, down: 1 }; // the cells on each side of a name's middle that it seems to speak for
const PURITY_POWER = 3; // so that a place which the group has to itself beats a fuller one that it shares
const LEAST_PURITY = 0.7; // of an anchor, as a share of the best anchor's
const MOST_ANCHORS = 40;

function cellOfRow({ places }, row) {
  const step = (value) => Math.min(Math.floor(value * CELLS), CELLS - 1);
  return step(places[2 * row + 1]) * CELLS + step(places[2 * row]);
}

function countsByCell(view, rows) {
  const counts = new Int32Array(CELLS * CELLS);
  for (const row of rows) counts[cellOfRow(view, row)]++;
  return counts;
}

/** The points around a cell. Those in the cell itself count twice, which favours the middle of a small group. */
function countAround(counts, cell) {
  const column = cell % CELLS;
  const first = cell - Math.min(NAME_REACH.across, column);
  const last = cell + Math.min(NAME_REACH.across, CELLS - 1 - column);
  let total = counts[cell];
  for (let line = -NAME_REACH.down; line <= NAME_REACH.down; line++) {
    for (let other = first; other <= last; other++) total += counts[other + line * CELLS] ?? 0;
  }
  return total;
}

function anchorsAmong(view, members, allCounts) {
  const memberCounts = countsByCell(view, members);
  const memberInCell = new Map(members.toReversed().map((row) => [cellOfRow(view, row), row]));
  const places = [...memberInCell].map(([cell, row]) => {
    const nearby = countAround(memberCounts, cell);
    const purity = nearby / countAround(allCounts, cell);
    return { row, purity, worth: nearby * purity ** PURITY_POWER };
  });
  places.sort((a, b) => b.worth - a.worth);
  const pure = places.filter(({ purity }) => purity >= LEAST_PURITY * places[0].purity);
  return pure.slice(0, MOST_ANCHORS).map(({ row }) => row);
}

/** Give each group its `anchors`: rows of its own, the best first. */
export function findAnchors(view, groups) {
  const allCounts = countsByCell(view, Array(view.count).keys());
  for (const group of groups) group.anchors = anchorsAmong(view, group.members, allCounts);
}
