//! Where a command's result goes: standard output, or a file that is replaced whole or not at all.

use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::Failure;
use crate::report::text::Page;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Default, clap::Args)]
pub struct Output {
    /// Write the result to this file, in place of standard output
    #[arg(long = "output", short = 'o', value_name = "FILE")]
    path: Option<PathBuf>,
}

type WriteFn<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

impl Output {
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

fn buffered(out: impl Write, writing: WriteFn) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    writing(&mut out)?;
    out.flush()
}

pub fn write_atomically(path: &Path, writing: WriteFn) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    // A device or a pipe cannot be replaced, only written to.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return buffered(fs::OpenOptions::new().write(true).open(path)?, writing);
    }
    let path = path.canonicalize().unwrap_or(path.into());
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Opened with `create_new` so that it gets a new file's usual permissions.
    let draft = tempfile::Builder::new()
        .prefix(".fieldtrace")
        .make_in(folder, |path| fs::File::create_new(path))?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    buffered(draft.as_file(), writing)?;
    draft.persist(&path).map(drop).map_err(|error| error.error)
}
