// The assembly pane: instructions, with live registers, branches and loops in the margin.

const REGISTER_KINDS = ["vgprs", "agprs", "sgprs"];
const MOST_LOOP_BARS = 6;

class AssemblyPane {
  constructor(view) {
    const { listing, kernel } = view;
    Object.assign(this, {
      view,
      listing,
      rows: listing.rows,
      marks: [],
      marked: new Set(),
      hovered: null,
    });
    const bodies = [listing.build, listing.old].flatMap((build) => build?.functions ?? []);
    const peaks = REGISTER_KINDS.map((_, at) => largest(bodies, (body) => body.peaks[at]?.[0]));
    this.kinds = REGISTER_KINDS.map((kind, at) => ({ kind, at, most: peaks[at] || 1 })).filter(
      ({ kind, at }) => kind !== "agprs" || peaks[at],
    );
    this.list = new VirtualList("assembly", CODE_ROW, {
      make: (index) => this.row(this.rows[index]),
      paint: (node, index) => this.paintRow(node, this.rows[index]),
      pick: (index, event) => {
        view.selectRow(this.instructionNear(index, 1));
        if (event.target.closest(".target")) view.followBranch();
      },
      move: (index, step) => view.selectRow(this.instructionNear(index, step)),
      hover: (index) => {
        const row = this.rows[(this.hovered = index)];
        view.hover(row && view.linesOf(row)[0], row?.instruction && row);
      },
      drawn: () => this.drawMargins(),
    });
    this.list.root.addEventListener("mouseover", (event) => this.lightRegisters(event.target));
    this.arrows = new Arrows(this.rows);
    this.list.window.append(this.arrows.root);
    this.overview = new Overview(listing, this.list, this.kinds[0].most);
    this.finder = new Finder(
      this.list,
      (index) =>
        this.rows[index].instruction ? this.textOf(this.rows[index].instruction).join(" ") : "",
      (matches, index) => view.selectRows(matches, index),
    );

    const digits = largest(bodies, (body) => body.instructions.at(-1)?.address).toString(16).length;
    const depth = Math.min(
      MOST_LOOP_BARS,
      largest(
        bodies.flatMap((body) => body.loops),
        (loop) => loop.depth,
      ),
    );
    const style = `--digits: ${Math.max(digits, 4)}; --kinds: ${this.kinds.length}; --arrows: ${this.arrows.width}px; --deepest: ${depth}`;
    const legend = html(
      "span.legend",
      html("span.address", "Addr"),
      this.kinds.map(({ kind }) =>
        html(`span.live.${kind}`, { title: "Live registers" }, kind.slice(0, -1).toUpperCase()),
      ),
    );
    const changes =
      kernel.edits &&
      html(
        "span.steps",
        editCounts(kernel.edits),
        iconButton("up", "Previous change (C)", () => view.nextChange(-1)),
        iconButton("down", "Next change (c)", () => view.nextChange(1)),
      );
    this.tally = html("output.marked-count");
    this.root = html(
      "section.pane.assembly",
      { style },
      html("header", legend, changes, this.tally, this.finder.root),
      !this.rows.length && html("p.blank", "This kernel was compiled to no instructions."),
      html("div.with-overview", this.list.root, this.overview.root),
    );
  }

  /** Labels and headings take no cursor. */
  instructionNear(index, step) {
    const search = (by) => {
      let at = index;
      while (this.rows[at] && !this.rows[at].instruction) at += by;
      return this.rows[at]?.index;
    };
    return search(step) ?? search(-step);
  }

  /** The mnemonic, the operands, and the label that stands for a branch's last operand. */
  textOf({ text, target }) {
    const [mnemonic, ...operands] = text.split(" ");
    const label = target?.row?.label.name;
    return label
      ? [mnemonic, operands.slice(0, -1).join(" "), label]
      : [mnemonic, operands.join(" ")];
  }

  placeOf(instruction) {
    if (!instruction || !this.listing.files.length) return null;
    return instruction.userFrame ? placeName(instruction.userFrame) : "no line";
  }

  margin(instruction, loop) {
    const live = ({ kind, at, most }) => {
      if (!instruction) return html(`span.live.${kind}`);
      const count = instruction.build.instructions[kind][instruction.at];
      const peak = count === instruction.body.peaks[at]?.[0] ? ".peak" : "";
      return html(`span.live.${kind}${peak}`, { style: `--share: ${count / most}` }, count);
    };
    return html(
      "span.margin",
      html("span.address", instruction?.address.toString(16)),
      this.kinds.map(live),
      html("span.loops", { style: `--depth: ${Math.min(loop?.depth ?? 0, MOST_LOOP_BARS)}` }),
    );
  }

  row(row) {
    if (row.heading) return html("div.function", html("span.clip", styledName(row.heading.name)));
    if (row.labelled) {
      const {
        name,
        starts,
        labelled: { instruction },
      } = row;
      const place = instruction.build.place(starts?.place);
      const facts = starts && [
        `depth ${starts.depth}`,
        counted(starts.mix.total, "instruction"),
        place && placeName(place),
      ];
      return html(
        "div.label",
        this.margin(null, instruction.loop),
        html(
          "span.text",
          name && html("b", `${name}: `),
          starts &&
            html(
              "span.loop",
              html("b", `loop ${starts.number}`),
              facts.filter(Boolean).map((fact) => ` · ${fact}`),
            ),
        ),
      );
    }
    const { instruction, change } = row;
    const [mnemonic, operands, label] = this.textOf(instruction);
    const [place, before] = [row, this.rows[row.index - 1]].map((it) =>
      this.placeOf(it?.instruction),
    );
    const kind = instruction.build.instructions.class[instruction.at];
    return html(
      "div.instruction",
      { "data-address": instruction.address, "data-change": this.listing.old && change },
      this.margin(instruction, instruction.loop),
      html(
        "span.text",
        html("span.mnemonic", { "data-class": kind }, mnemonic),
        operands && [" ", colouredOperands(operands)],
        label && [" ", html("span.target", { title: "Follow the branch (Enter)" }, label)],
      ),
      html("span.place", place !== before && html("span", place)),
    );
  }

  paintRow(node, row) {
    const lines = this.view.linesOf(row);
    const tint = this.view.source?.made.get(lines[0])?.tint;
    if (tint == null) delete node.dataset.tint;
    else node.dataset.tint = tint;
    node.classList.toggle("hot", lines.includes(this.view.hotLine));
    node.classList.toggle("marked", this.marked.has(row.index));
  }

  paint() {
    this.list.paint();
    this.drawMargins();
  }

  drawMargins() {
    const { first, nodes, cursor } = this.list;
    this.arrows.draw(
      first,
      first + nodes.length,
      [cursor, this.hovered].filter((row) => row != null),
    );
    this.overview.follow();
  }

  mark(indices) {
    if (indices === this.marks) return;
    Object.assign(this, { marks: indices, marked: new Set(indices) });
    this.overview.mark(indices);
    fill(this.tally, indices.length > 0 && `${grouped(indices.length)} marked`);
  }

  /** Lights the operands in view that share a register with the one under the pointer. */
  lightRegisters(node) {
    const name = node.matches(".register") && node.textContent;
    for (const operand of this.list.rows.querySelectorAll(name ? ".register" : ".register.lit")) {
      operand.classList.toggle("lit", Boolean(name) && registersOverlap(name, operand.textContent));
    }
  }
}
