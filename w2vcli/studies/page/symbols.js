// Each group's symbol, a colour and a shape, and the place of its name on the map.

const SHAPES = [
  (x, y) => Math.hypot(x, y) < 0.85, // disc
  (x, y) => y < 0.8 && Math.abs(x) < (y + 1) * 0.56, // triangle
  (x, y) => Math.max(Math.abs(x), Math.abs(y)) < 0.75, // square
  (x, y) => Math.min(Math.abs(x), Math.abs(y)) < 0.3, // plus
  (x, y) => Math.abs(x) + Math.abs(y) < 1.05, // diamond
];
const CELLS = 24; // on each side of the grid in which a group's densest place is looked for

export function styled(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** Give each group an `anchor`, a row amid its own members, and a `symbol` whose colour no group nearby has. */
export function arrange({ places, count }, { groups, groupOf }) {
  if (groups[0].symbol) return;
  const step = (value) => Math.min(Math.floor(value * CELLS), CELLS - 1);
  const cellOf = (row) => step(places[2 * row]) * CELLS + step(places[2 * row + 1]);
  const [all, own] = [new Int32Array(CELLS * CELLS), new Map()];
  for (let row = 0; row < count; row++) {
    const key = groupOf[row] * all.length + cellOf(row);
    all[cellOf(row)]++;
    own.set(key, (own.get(key) ?? 0) + 1);
  }
  const apart = (a, b) => Math.hypot(places[2 * a] - places[2 * b], places[2 * a + 1] - places[2 * b + 1]) || 0;
  const best = (items, worth) => items.reduce((kept, item) => (worth(item) > worth(kept) ? item : kept), items[0]);
  const colours = styled("colours").split(" ").length;
  let free = [];
  groups.forEach((group, index) => {
    const ownIn = (cell) => own.get(index * all.length + cell) ?? 0;
    const around = (cell) => [-CELLS, -1, 1, CELLS].reduce((sum, move) => sum + ownIn(cell + move), 0);
    const cell = best(
      [...new Set(group.members.map(cellOf))],
      (at) => (ownIn(at) / all[at]) ** 3 * (2 * ownIn(at) + around(at)),
    );
    const inCell = group.members.filter((row) => cellOf(row) === cell).slice(0, 40);
    group.anchor = best(inCell, (row) => -inCell.reduce((sum, other) => sum + apart(row, other), 0));
    if (!free.length) free = [...Array(colours).keys()];
    const earlier = (colour) =>
      groups.slice(Math.max(index - 60, 0), index).filter((it) => it.symbol.colour === colour);
    const colour = best(free, (it) => Math.min(2, ...earlier(it).map((other) => apart(other.anchor, group.anchor))));
    free = free.filter((other) => other !== colour);
    group.symbol = { colour, shape: Math.floor(index / colours) % SHAPES.length };
  });
}

const coverages = new Map();

/** A symbol of this radius as pixels: their `colour`, and [dx, dy, opacity] for each that it covers. */
export function stamp({ colour, shape }, radius) {
  if (!coverages.has(`${shape} ${radius}`)) {
    const [reach, pixels] = [Math.ceil(radius), []];
    for (let dy = -reach; dy <= reach; dy++) {
      for (let dx = -reach; dx <= reach; dx++) {
        let covered = 0;
        for (let sample = 0; sample < 16; sample++) {
          const [x, y] = [(dx + (sample % 4) / 4 - 0.375) / radius, (dy + (sample >> 2) / 4 - 0.375) / radius];
          covered += Math.max(Math.abs(x), Math.abs(y)) < 1 && SHAPES[shape](x, y);
        }
        if (covered) pixels.push(dx, dy, Math.min(16 * covered, 255));
      }
    }
    coverages.set(`${shape} ${radius}`, Int16Array.from(pixels));
  }
  const hex = styled("colours").split(" ")[colour];
  const reversed = Number.parseInt(hex.slice(5, 7) + hex.slice(3, 5) + hex.slice(1, 3), 16); // as an image holds it
  return { colour: reversed, pixels: coverages.get(`${shape} ${radius}`) };
}

/** Draw a stamp on an image's 32-bit `canvas`, with an opacity of at most `most`. It is far quicker than a path. */
export function press(canvas, width, { colour, pixels }, x, y, most) {
  for (let at = 0; at < pixels.length; at += 3) {
    const column = x + pixels[at];
    const opacity = Math.min(pixels[at + 2], most);
    const place = (y + pixels[at + 1]) * width + column;
    if (column >= 0 && column < width && place >= 0 && place < canvas.length && opacity >= canvas[place] >>> 24) {
      canvas[place] = (opacity << 24) | colour;
    }
  }
}

export function symbolPicture(group) {
  const [picture, image] = [document.createElement("canvas"), new ImageData(28, 28)];
  Object.assign(picture, { width: 28, height: 28, className: "symbol", ariaHidden: "true" });
  press(new Uint32Array(image.data.buffer), 28, stamp(group.symbol, 13), 14, 14, 255);
  picture.getContext("2d").putImageData(image, 0, 0);
  return picture;
}
