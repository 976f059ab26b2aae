// The arrows in the margin, from each branch to its label.

const MOST_LANES = 6;
const LANE_WIDTH = 6;

class Arrows {
  constructor(rows) {
    const byLabel = new Map();
    for (const row of rows) {
      const label = row.instruction?.target?.row?.label;
      if (!label) continue;
      if (!byLabel.has(label)) byLabel.set(label, { to: label.index, sources: [] });
      byLabel.get(label).sources.push(row.index);
    }
    // The branches to one label share an arrow. Short arrows get the lanes nearest the code.
    this.arrows = [...byLabel.values()];
    for (const arrow of this.arrows) {
      arrow.first = Math.min(arrow.to, arrow.sources[0]);
      arrow.last = Math.max(arrow.to, arrow.sources.at(-1));
    }
    this.arrows.sort((a, b) => a.last - a.first - (b.last - b.first));
    const lanes = Array.from({ length: MOST_LANES }, () => new Uint8Array(rows.length));
    for (const arrow of this.arrows) {
      arrow.lane = lanes.findIndex(
        (lane) => !lane.subarray(arrow.first, arrow.last + 1).includes(1),
      );
      lanes[arrow.lane]?.fill(1, arrow.first, arrow.last + 1);
    }
    this.width = this.arrows.length
      ? 14 + LANE_WIDTH * largest(this.arrows, ({ lane }) => (lane < 0 ? MOST_LANES : lane))
      : 0;
    this.root = svg("svg.arrows", { width: this.width, "aria-hidden": true });
  }

  /** Draws rows `first` to `end`. An arrow without a lane shows only when a row of it is `lit`. */
  draw(first, end, lit) {
    const y = (row) => (clamp(row, first - 1, end) - first + 0.5) * CODE_ROW;
    const right = this.width - 1;
    const paths = [];
    for (const { to, sources, lane, first: top, last } of this.arrows) {
      if (last < first || top >= end) continue;
      const isLit = lit.some((row) => row === to || row === to + 1 || sources.includes(row));
      if (lane < 0 && !isLit) continue;
      const x = right - 10.5 - LANE_WIDTH * (lane < 0 ? MOST_LANES : lane);
      const between = [to, ...sources].filter(
        (row) => row > Math.max(top, first - 1) && row < Math.min(last, end),
      );
      const d = [
        `M${right} ${y(top)}H${x + 4}q-4 0-4 4V${y(last) - 4}q0 4 4 4H${right}`,
        ...between.map((row) => `M${x} ${y(row)}H${right}`),
        `M${right - 3.5} ${y(to) - 3}l3.5 3-3.5 3`,
      ];
      const look = isLit ? ".lit" : sources.at(-1) > to ? ".back" : "";
      paths[isLit ? "push" : "unshift"](svg(`path${look}`, { d: d.join("") }));
    }
    this.root.setAttribute("height", (end - first) * CODE_ROW);
    fill(this.root, paths);
  }
}
