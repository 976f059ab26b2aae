//! Printing one rendered kernel after another, as text or inside a JSON document.

use std::io::{self, Write};

use nexus::Input;

use crate::json::Document;

pub struct Printer<W: Write> {
    form: Form<W>,
    has_printed: bool,
}

enum Form<W: Write> {
    Json(Document<W>),
    Text { out: W, gap: &'static str },
}

impl<W: Write> Printer<W> {
    /// As text, kernels have `gap` between them.
    pub fn begin(out: W, input: &Input, json: bool, gap: &'static str) -> io::Result<Self> {
        let form =
            if json { Form::Json(Document::begin(out, input)?) } else { Form::Text { out, gap } };
        Ok(Self { form, has_printed: false })
    }

    /// Prints a kernel, unless there is nothing to show of it.
    pub fn kernel(&mut self, rendered: Option<Vec<u8>>) -> io::Result<()> {
        let Some(rendered) = rendered else { return Ok(()) };
        let follows = std::mem::replace(&mut self.has_printed, true);
        match &mut self.form {
            Form::Json(document) => document.kernel(&rendered),
            Form::Text { out, gap } => {
                out.write_all(if follows { gap.as_bytes() } else { b"" })?;
                out.write_all(&rendered)
            }
        }
    }

    /// Returns whether any kernel was printed.
    pub fn end(self) -> io::Result<bool> {
        match self.form {
            Form::Json(document) => document.end()?,
            Form::Text { mut out, .. } => out.flush()?,
        }
        Ok(self.has_printed)
    }
}
