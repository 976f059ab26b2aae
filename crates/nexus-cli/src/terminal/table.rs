//! Text in aligned columns.

use std::fmt;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{escape, style};

/// A table that is printed with `{}`. Cells are escaped.
pub struct Table {
    right_aligned: Vec<bool>,
    indent: &'static str,
    rows: Vec<Vec<(Style, String)>>,
}

impl Table {
    /// Takes `<` or `>` for each column's alignment.
    pub fn new(columns: &str) -> Self {
        Self {
            right_aligned: columns.chars().map(|c| c == '>').collect(),
            indent: "",
            rows: Vec::new(),
        }
    }

    #[must_use]
    pub fn indented(self) -> Self {
        Self { indent: "  ", ..self }
    }

    pub fn heading(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.styled_row(cells.into_iter().map(|cell| (style::FAINT, cell)));
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.styled_row(cells.into_iter().map(|cell| (style::PLAIN, cell)));
    }

    pub fn styled_row(&mut self, cells: impl IntoIterator<Item = (Style, impl AsRef<str>)>) {
        let cells = cells.into_iter().take(self.right_aligned.len());
        self.rows
            .push(cells.map(|(style, cell)| (style, escape(cell.as_ref()).into_owned())).collect());
    }

    /// Without colour, as for a message.
    pub fn plain(&self) -> String {
        self.render(false)
    }

    fn render(&self, coloured: bool) -> String {
        let width = |column: usize| {
            self.rows.iter().filter_map(|row| Some(row.get(column)?.1.width())).max()
        };
        let widths: Vec<_> =
            (0..self.right_aligned.len()).map(|column| width(column).unwrap_or(0)).collect();
        let mut text = String::new();
        for row in &self.rows {
            text += self.indent;
            for (column, (style, cell)) in
                row.iter().enumerate().filter(|&(column, _)| widths[column] > 0)
            {
                let style = if coloured && !cell.is_empty() { *style } else { style::PLAIN };
                let gap = " ".repeat(widths[column] - cell.width());
                let (before, after) =
                    if self.right_aligned[column] { (&*gap, "") } else { ("", &*gap) };
                text += &format!("{before}{style}{cell}{style:#}{after}  ");
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        text
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(style::on_stdout()))
    }
}
