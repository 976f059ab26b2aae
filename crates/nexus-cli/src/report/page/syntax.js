// Colouring source and assembly.

/** Longer lines are cut, since generated code can have a megabyte on one. */
const LONGEST_LINE = 2000;

const STRING = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const NUMBER = String.raw`\b\d(?:[\w.]|'\w)*`;

function language(comment, string, directive, keywords) {
  const keyword = String.raw`\b(?:${keywords.trim().split(/\s+/).join("|")})\b`;
  const groups = Object.entries({ comment, string, directive, keyword, number: NUMBER });
  return new RegExp(groups.map(([name, pattern]) => `(?<${name}>${pattern})`).join("|"), "g");
}

const CPP = language(
  String.raw`//.*|/\*[^]*?(?:\*/|$)`,
  STRING,
  String.raw`#[ \t]*[a-z]+|\b__[a-z_]+__\b`,
  `auto bool break case char class const constexpr continue default do double else enum extern
   false float for goto if inline int long namespace nullptr operator private public return short
   signed sizeof static static_cast reinterpret_cast struct switch template this true typedef
   typename union unsigned using void volatile while size_t u?int\\d+_t`,
);

const PYTHON = language(
  "#.*",
  String.raw`"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|${STRING}`,
  String.raw`@[\w.]+`,
  `and as assert break class continue def elif else except False finally for from if import in is
   lambda None not or pass raise return True try while with yield`,
);

/** Splits `text` at the matches of `pattern`, leaving out its first `skip` characters. */
function tokens(text, pattern, skip, wrap) {
  const parts = [];
  let done = skip;
  for (const match of text.matchAll(pattern)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    const [start, end] = [Math.max(match.index, skip), match.index + match[0].length];
    parts.push(text.slice(done, start), wrap(kind, text.slice(start, end)));
    done = end;
  }
  return [...parts, text.slice(done)];
}

class SourceText {
  constructor(path, lines) {
    this.lines = lines.map((line) =>
      line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line,
    );
    this.pattern = path.endsWith(".py") ? PYTHON : CPP;
    /** For each line that starts inside a comment or a string, what opened it. */
    this.openers = new Map();
    const whole = this.lines.join("\n");
    let [line, lineEnd] = [0, this.lines[0].length];
    for (const match of whole.matchAll(this.pattern)) {
      while (lineEnd < match.index + match[0].length - 1) {
        const isInside = lineEnd >= match.index;
        lineEnd += this.lines[++line].length + 1;
        if (isInside) this.openers.set(line, match[0][0] === "/" ? "/* " : match[0].slice(0, 3));
      }
    }
  }

  /** The coloured text of a line, counted from 1. */
  coloured(line) {
    const opener = this.openers.get(line - 1) ?? "";
    const text = opener + (this.lines[line - 1] ?? "");
    return tokens(text, this.pattern, opener.length, (kind, token) => html(`span.${kind}`, token));
  }
}

const OPERANDS =
  /(?<register>\b(?:[vsa](?:\d+\b|\[\d+:\d+\])|(?:vcc|exec)(?:_lo|_hi)?\b|m0\b))|(?<number>-?\b\d[\w.]*)/g;

function colouredOperands(text) {
  return tokens(text, OPERANDS, 0, (kind, token) => html(`span.${kind}`, token));
}

/** Whether two operands, such as `v[4:7]` and `v5`, share a register. */
function registersOverlap(one, other) {
  const [a, b] = [one, other].map((name) => {
    const [, file, first = 0, last = first] = /^([a-z]+)\[?(\d+)?:?(\d+)?/.exec(name);
    return { file, first: Number(first), last: Number(last) };
  });
  return a.file === b.file && a.first <= b.last && b.first <= a.last;
}
