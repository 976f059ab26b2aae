//! The palette, and whether to use it.

use std::env;
use std::fmt::{self, Display};
use std::io::{self, IsTerminal};
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};

use super::escape;

pub const PLAIN: Style = Style::new();
pub const HEADING: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const PLACE: Style = AnsiColor::Cyan.on_default();
pub const SOURCE: Style = AnsiColor::Green.on_default();
pub const LABEL: Style = AnsiColor::Magenta.on_default();
pub const MEMORY: Style = AnsiColor::Yellow.on_default();
pub const MATRIX: Style = AnsiColor::Blue.on_default().bold();

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Colour {
    Auto,
    Always,
    Never,
}

/// For stdout, and for stderr.
static COLOURED: OnceLock<[bool; 2]> = OnceLock::new();

pub fn choose_colour(when: Colour) {
    let refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
    COLOURED.get_or_init(|| match when {
        Colour::Auto => {
            [io::stdout().is_terminal() && !refused, io::stderr().is_terminal() && !refused]
        }
        Colour::Always => [true; 2],
        Colour::Never => [false; 2],
    });
}

#[inline]
pub fn on_stdout() -> bool {
    COLOURED.get().is_some_and(|coloured| coloured[0])
}

pub fn on_stderr() -> bool {
    COLOURED.get().is_some_and(|coloured| coloured[1])
}

/// Text for stdout: escaped, and in `style` if there is colour. Widths such as `{:8}` work.
pub fn paint<T: AsRef<str>>(style: Style, text: T) -> impl Display {
    Painted(if on_stdout() { style } else { PLAIN }, text)
}

struct Painted<T>(Style, T);

impl<T: AsRef<str>> Display for Painted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(style, text) = self;
        if style.is_plain() {
            return f.pad(&escape(text.as_ref()));
        }
        write!(f, "{style}")?;
        f.pad(&escape(text.as_ref()))?;
        write!(f, "{style:#}")
    }
}
