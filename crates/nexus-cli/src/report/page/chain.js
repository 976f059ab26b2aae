// The inline chain of the instruction under the pointer or the cursor.

class ChainPane {
  constructor(view) {
    this.view = view;
    this.subject = html("code.clip");
    this.links = html("div.links");
    const header = html("header", html("h2", "Inline chain"), this.subject);
    this.root = html("section.chain", { "aria-label": "Inline chain" }, header, this.links);
  }

  show(row) {
    const chain = chainOf(row?.instruction.frame);
    const blank = row
      ? "The compiler gave this instruction no line."
      : "Point at an instruction to see the calls that led to it.";
    fill(this.subject, row?.instruction.text);
    fill(
      this.links,
      chain.length ? chain.map((frame) => this.link(frame)) : html("p.faint", blank),
    );
  }

  link(frame) {
    const { file, line, column, name } = frame;
    const attributes = {
      title: file?.file,
      "aria-current": file === this.view.source.file && line === this.view.line,
      disabled: file && line ? null : "",
      onclick: () => this.view.selectFrame(frame),
    };
    return html(
      "button.link",
      attributes,
      html(
        "span.where",
        placeName(frame),
        line > 0 && column > 0 && html("span.faint", `:${column}`),
      ),
      html("span.callee.clip", { title: name }, name && (nameParts(name)[1] || name)),
      html(
        "code.clip.faint",
        line ? file?.lines?.[line - 1]?.trim().slice(0, 200) : "merged from several lines",
      ),
    );
  }
}
