//! A file that `fieldtrace docs` writes.

use crate::ledger::GENERATED;

pub struct Generated {
    /// A name, or a folder and a name, of letters, digits and `._-`.
    pub path: String,
    pub text: String,
}

impl Generated {
    pub fn new(path: String, body: &str) -> Self {
        Self { text: format!("{}\n{body}", Self::mark(&path)), path }
    }

    /// The file's first line. It includes the path, so that a user's copy of the file is not
    /// treated as generated.
    pub fn mark(path: &str) -> String {
        let says = format!("{GENERATED} docs as {path}. Edits are lost.");
        if path.ends_with(".js") { format!("// {says}") } else { format!("<!-- {says} -->") }
    }
}
