//! Replaces a file whole or not at all, and leaves no draft behind, even when the process is interrupted.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::signal;

pub type WriteFn<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

#[cfg(unix)]
const SIGNALS: &[i32] =
    &[signal::SIGINT, signal::SIGTERM, signal::SIGHUP, signal::SIGQUIT, signal::SIGXFSZ];
#[cfg(not(unix))]
const SIGNALS: &[i32] = &[signal::SIGINT, signal::SIGTERM];

/// While there is a draft, a signal is only noted. At other times it ends the process as usual.
struct Interrupts {
    has_no_draft: Arc<AtomicBool>,
    /// The signal that is waiting, or 0.
    noted: Arc<AtomicUsize>,
}

static INTERRUPTS: LazyLock<Interrupts> = LazyLock::new(|| {
    let (has_no_draft, noted) = (Arc::new(AtomicBool::new(true)), Arc::<AtomicUsize>::default());
    for &signal in SIGNALS {
        // The note comes first, so that no signal is lost just as the draft goes.
        _ = signal_hook::flag::register_usize(signal, noted.clone(), signal as usize);
        _ = signal_hook::flag::register_conditional_default(signal, has_no_draft.clone());
    }
    Interrupts { has_no_draft, noted }
});

/// A file that refuses more once a signal is waiting.
struct Draft<'f>(&'f fs::File);

impl Write for Draft<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush()?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        match INTERRUPTS.noted.load(SeqCst) {
            0 => Ok(()),
            _ => Err(io::ErrorKind::Other.into()),
        }
    }
}

pub fn buffered(out: impl Write, writing: WriteFn) -> io::Result<()> {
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
    INTERRUPTS.has_no_draft.store(false, SeqCst);
    let done = replace(path, old, writing);
    INTERRUPTS.has_no_draft.store(true, SeqCst);
    match INTERRUPTS.noted.load(SeqCst) {
        0 => done,
        signal => signal_hook::low_level::emulate_default_handler(signal as i32).and(done),
    }
}

fn replace(path: &Path, old: Option<fs::Metadata>, writing: WriteFn) -> io::Result<()> {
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
    buffered(Draft(draft.as_file()), writing)?;
    draft.persist(&path).map(drop).map_err(|error| error.error)
}
