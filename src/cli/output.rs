//! Where a command's result goes: standard output, or a file that is replaced whole or not at all.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::Failure;
use super::replace::{WriteFn, buffered, write_atomically};
use crate::report::text::Page;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Default, clap::Args)]
pub struct Output {
    /// Write the result to this file, in place of standard output. Its extension chooses the default format
    #[arg(id = Output::ID, long = "output", short = 'o', value_name = "FILE")]
    path: Option<PathBuf>,
}

impl Output {
    pub const ID: &str = "output_file";

    fn file(&self) -> Option<&Path> {
        self.path.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub fn page(&self, fill: impl FnOnce(&mut Page)) -> Result<(), Failure> {
        // Asking also switches a Windows console to understand colour.
        let colour = self.file().is_none()
            && anstream::stdout().current_choice() == anstream::ColorChoice::AlwaysAnsi;
        let mut page = Page::new(colour);
        fill(&mut page);
        self.text(&page.finish())
    }

    pub fn text(&self, text: &str) -> Result<(), Failure> {
        self.write(&|out| out.write_all(text.as_bytes()))
    }

    pub fn json(&self, value: &serde_json::Value) -> Result<(), Failure> {
        self.write(&|out| {
            serde_json::to_writer_pretty(&mut *out, value)?;
            out.write_all(b"\n")
        })
    }

    pub fn write(&self, writing: WriteFn) -> Result<(), Failure> {
        let (result, place) = match self.file() {
            Some(path) => (write_atomically(path, writing), path.display().to_string()),
            None => (buffered(io::stdout().lock(), writing), "standard output".into()),
        };
        match result {
            // A closed pipe, as with `| head`, is not an error.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(format!("cannot write {place}: {}", error.kind()).into())
            }
            _ => Ok(()),
        }
    }
}
