//! A file that `fieldtrace docs` writes.

use crate::ledger::GENERATED_MARKER;

pub struct GeneratedFile {
    /// A name, or a folder and a name, of letters, digits and `._-`.
    pub path: String,
    pub text: String,
}

impl GeneratedFile {
    pub fn new(path: String, body: &str) -> Self {
        Self { text: format!("{}\n{body}", Self::header(&path)), path }
    }

    /// The file's first line. It includes the path, so that a user's copy of the file is not
    /// treated as generated.
    pub fn header(path: &str) -> String {
        let says = format!("{GENERATED_MARKER} docs as {path}. Edits are lost.");
        if path.ends_with(".js") { format!("// {says}") } else { format!("<!-- {says} -->") }
    }
}
