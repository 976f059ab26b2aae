// The view of one kernel. It keeps the selection, and the panes in step with it.
//
// The selection is a line of the open file, a set of marked rows, and the cursor in the assembly.

class KernelView {
  constructor(app, kernel, listing) {
    Object.assign(this, { app, report: app.report, kernel, listing, line: null, hotLine: null });
    /** The branches that were followed, the latest last. */
    this.trail = [];
    this.sites = listing.build.findings.flatMap((finding) => finding.sites);
    this.assembly = new AssemblyPane(this);
    if (listing.files.length) {
      this.source = new SourcePane(this);
      this.chain = new ChainPane(this);
      this.source.root.append(this.chain.root);
    }
    const panes = [
      this.source && [this.source.root, splitter()],
      this.assembly.root,
      new Details(this).root,
    ];
    this.root = html("section.kernel", kernelHeading(this), html("div.panes", panes));
  }

  /** Called once the view is in the document, and again when only the link's place changes. */
  enter({ file: name, line, address, build }) {
    const { files, old, rows } = this.listing;
    const file =
      files.find(({ label }) => label === name) ??
      files.find(({ file }) => `/${file}`.endsWith(`/${name}`)) ??
      this.listing.mainFile;
    this.chosenFile = file;
    this.source?.open(file);
    this.assembly.list.reset(rows.length);
    this.chain?.show(null);
    const row = (build === "old" ? old : this.listing.build)?.byAddress.get(Number(address))?.row;
    if (row) this.selectRow(row.index);
    else if (file && line) this.selectLine(file, Number(line));
    else if (old) this.nextChange(1);
    (line && !row && this.source ? this.source : this.assembly).list.focus();
  }

  get cursorRow() {
    return this.listing.rows[this.assembly.list.cursor];
  }

  linesOf(row) {
    return this.source ? this.listing.linesOf(row, this.source.file) : [];
  }

  hover(line, row) {
    this.hotLine = line;
    this.source?.list.paint();
    this.assembly.paint();
    if (row !== this.hotRow) this.chain?.show(row ?? this.cursorRow);
    this.hotRow = row;
  }

  /** The one way in which the selection changes. With no `marks`, the line's rows are marked. */
  select({ place, marks, index }) {
    if (place?.file) this.source.open(place.file);
    Object.assign(this, { line: place?.line, keptMarks: marks, hotLine: null });
    this.source?.point(this.line);
    marks ??= this.source?.made.get(this.line)?.rows ?? [];
    this.assembly.mark(marks);
    const { top, rowsInView } = this.assembly.list;
    const inView = marks.find((mark) => mark >= top && mark < top + rowsInView - 1);
    this.assembly.list.setCursor(index ?? inView ?? marks[0] ?? null);
    this.assembly.drawMargins();
    this.chain?.show(this.cursorRow);

    const link = { ...kernelLink(this.kernel), file: this.source?.file.label };
    if (index == null) return this.app.remember({ ...link, line: this.line });
    const { address, build } = this.cursorRow.instruction;
    this.app.remember({
      ...link,
      address: `0x${address.toString(16)}`,
      build: build === this.listing.old && "old",
    });
  }

  /**
   * A row's line in the file that the reader chose, or in the other build's version of that file.
   * For a row that is not from there, another file opens, but only until a row is again.
   */
  placeOf(index) {
    const { instruction, twin } = this.listing.rows[index];
    const frames = [instruction, twin].flatMap((side) => chainOf(side?.frame));
    const inFile = frames.filter(({ file }) => file && file === this.chosenFile);
    const inVersion = frames.filter(({ file }) => file && file.stem === this.chosenFile.stem);
    const candidates = [...inFile, ...inVersion];
    return candidates.find(({ line }) => line) ?? candidates[0] ?? instruction.userFrame;
  }

  /** Selects a place that the reader picked, whose file is then the chosen one. */
  choose(selection) {
    this.chosenFile = selection.place?.file ?? this.chosenFile;
    this.select(selection);
  }

  selectLine(file, line) {
    this.choose({ place: { file, line } });
  }

  /** Keeps the cursor's instruction if its chain goes through the file. */
  selectFile(file) {
    const frame = chainOf(this.cursorRow?.instruction.frame).find(
      (link) => link.file === file && link.line,
    );
    if (frame) this.selectFrame(frame);
    else this.choose({ place: { file } });
  }

  selectFrame(frame) {
    this.choose({ place: frame, index: this.assembly.list.cursor });
  }

  /** Marks that include the row stay, so that a loop or a finding can be walked through. */
  selectRow(index) {
    if (index == null) return;
    const marks = this.keptMarks?.includes(index) ? this.keptMarks : null;
    this.selectRows(marks, index);
  }

  selectRows(marks, index) {
    this.select({ place: this.placeOf(index), marks, index });
  }

  /** The cursor goes to the first. */
  selectAddresses(addresses, place) {
    const indices = addresses.map(
      (address) => this.listing.build.byAddress.get(address)?.row.index,
    );
    if (indices[0] == null) return;
    const { userFrame } = this.listing.rows[indices[0]].instruction;
    const marks = [...new Set(indices)].sort((a, b) => a - b);
    this.choose({ place: place ?? userFrame, marks, index: indices[0] });
    this.assembly.list.focus();
  }

  selectSite(site) {
    this.site = site;
    this.selectAddresses(site.addresses, this.listing.build.place(site.place));
  }

  followBranch() {
    const target = this.cursorRow?.instruction.target?.row;
    if (!target) return;
    this.trail.push(this.cursorRow.index);
    this.selectRow(target.index);
  }

  /** The start of the next or previous run of consecutive rows among `indices`, going round. */
  nextRun(indices, step) {
    const before = (index) => this.assembly.instructionNear(index - 1, -1);
    const starts = indices.filter((index, at) => at === 0 || indices[at - 1] !== before(index));
    const from = this.assembly.list.cursor ?? -1;
    return step > 0
      ? (starts.find((index) => index > from) ?? starts[0])
      : (starts.findLast((index) => index < from) ?? starts.at(-1));
  }

  nextMark(step) {
    const { marks } = this.assembly;
    if (marks.length) this.selectRows(marks, this.nextRun(marks, step));
  }

  nextChange(step) {
    this.selectRow(
      this.nextRun(
        this.listing.where((row) => row.change !== "="),
        step,
      ),
    );
  }

  /** Steps outwards along the cursor's inline chain, and from its end back to the innermost. */
  nextFrame() {
    const chain = chainOf(this.cursorRow?.instruction.frame).filter(
      ({ file, line }) => file && line,
    );
    const at = chain.findLastIndex(
      ({ file, line }) => file === this.source.file && line === this.line,
    );
    if (chain.length) this.selectFrame(chain[(at + 1) % chain.length]);
  }

  key(key) {
    const pane = this.source?.root.contains(document.activeElement) ? this.source : this.assembly;
    const action = {
      "/": () => pane.finder.input.select(),
      ArrowLeft: () => this.source?.list.focus(),
      ArrowRight: () => this.assembly.list.focus(),
      Enter: () => (pane === this.source ? this.assembly.list.focus() : this.followBranch()),
      Backspace: () => this.selectRow(this.trail.pop()),
      n: () => this.nextMark(1),
      N: () => this.nextMark(-1),
      c: () => this.nextChange(1),
      C: () => this.nextChange(-1),
      i: () => this.nextFrame(),
      f: () =>
        this.sites.length &&
        this.selectSite(this.sites[(this.sites.indexOf(this.site) + 1) % this.sites.length]),
    }[key];
    action?.();
    return Boolean(action) || pane.list.key(key);
  }
}
