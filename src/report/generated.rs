//! A file of `fieldtrace docs`.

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

    /// The first line. It holds the path, so that a copy which someone has made their own is not taken for ours.
    pub fn mark(path: &str) -> String {
        let says = format!("{GENERATED} docs as {path}. Edits are lost.");
        if path.ends_with(".js") { format!("// {says}") } else { format!("<!-- {says} -->") }
    }
}
