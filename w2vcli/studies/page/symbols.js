// Each group's symbol: a colour and a shape.

import { findAnchors } from "./anchors.js";

const SHAPES = [
  (x, y) => Math.hypot(x, y) < 0.85, // disc
  (x, y) => y < 0.8 && Math.abs(x) < (y + 1) * 0.56, // triangle
  (x, y) => Math.max(Math.abs(x), Math.abs(y)) < 0.75, // square
  (x, y) => Math.min(Math.abs(x), Math.abs(y)) < 0.3, // plus
  (x, y) => Math.abs(x) + Math.abs(y) < 1.05, // diamond
];
const FAR = 2; // further than any two points of the map are apart
const COMPARED_GROUPS = 60; // for a group's colour, so that thousands of groups stay quick

export function styled(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** The distance on the map between two groups. One that has no points is far from all. */
function groupDistance({ places }, first, second) {
  const [a] = first.anchors;
  const [b] = second.anchors;
  if (a === undefined || b === undefined) return FAR;
  return Math.hypot(places[2 * a] - places[2 * b], places[2 * a + 1] - places[2 * b + 1]);
}

/** Of these colours, the one whose nearest use among the `earlier` groups is furthest from this group. */
function furthestColour(view, group, earlier, colours) {
  const clearances = colours.map((colour) => {
    const alike = earlier.filter(({ symbol }) => symbol.colour === colour);
    return Math.min(FAR, ...alike.map((other) => groupDistance(view, group, other)));
  });
  return colours[clearances.indexOf(Math.max(...clearances))];
}

/** Give each group its `anchors`, and a `symbol` whose colour no group nearby has. */
export function arrange(view, { groups }) {
  if (groups[0].symbol) return;
  findAnchors(view, groups);
  const colourCount = styled("colours").split(" ").length;
  let free = []; // the colours that the present shape has not had
  groups.forEach((group, index) => {
    if (!free.length) free = [...Array(colourCount).keys()];
    const earlier = groups.slice(Math.max(index - COMPARED_GROUPS, 0), index);
    const colour = furthestColour(view, group, earlier, free);
    free = free.filter((other) => other !== colour);
    group.symbol = { colour, shape: Math.floor(index / colourCount) % SHAPES.length };
  });
}

const coverages = new Map();

/** A symbol of this radius as pixels: their `colour`, and [dx, dy, opacity] for each that it covers. */
export function stamp({ colour, shape }, radius) {
  if (!coverages.has(`${shape} ${radius}`)) {
    const reach = Math.ceil(radius);
    const pixels = [];
    for (let dy = -reach; dy <= reach; dy++) {
      for (let dx = -reach; dx <= reach; dx++) {
        let covered = 0;
        for (let sample = 0; sample < 16; sample++) {
          const x = (dx + (sample % 4) / 4 - 0.375) / radius;
          const y = (dy + (sample >> 2) / 4 - 0.375) / radius;
          if (Math.max(Math.abs(x), Math.abs(y)) < 1 && SHAPES[shape](x, y)) covered++;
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
  const picture = document.createElement("canvas");
  const image = new ImageData(28, 28);
  Object.assign(picture, { width: 28, height: 28, className: "symbol", ariaHidden: "true" });
  press(new Uint32Array(image.data.buffer), 28, stamp(group.symbol, 13), 14, 14, 255);
  picture.getContext("2d").putImageData(image, 0, 0);
  return picture;
}
