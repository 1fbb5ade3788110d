//! The lines of `fieldtrace.toml` that would close a gap at a call which has no model.

use super::Interpreter;
use crate::flow::sym::Sym;

/// What is not known of a call.
#[derive(Clone, Copy)]
pub enum Doubt {
    /// Whether it stores or sends what it is given.
    Stores,
    /// What it returns.
    Returns,
    /// What it does with a function that it is given.
    Calls,
}

impl Interpreter {
    /// The cause of a gap at a call that cannot be followed, and what would close it.
    pub fn missing_model(&self, origin: Sym, doubt: Doubt) -> (String, String) {
        match origin.split_once('.') {
            Some((package, _)) => (
                format!("calls into {package} have no model"),
                self.model_to_add(Some(origin), doubt),
            ),
            None => (
                "the type of a receiver is not known".into(),
                "declare the type of the receiver".into(),
            ),
        }
    }

    pub fn model_to_add(&self, origin: Option<Sym>, doubt: Doubt) -> String {
        let is_path =
            |origin: &Sym| origin.chars().all(|c| c.is_alphanumeric() || "._!".contains(c));
        let origin = origin.filter(|origin| origin.contains('.') && is_path(origin));
        let path = origin.as_deref().unwrap_or("package.function");
        let package = path.split('.').next().unwrap_or(path);
        let language = self.frontend.name();
        let (body, what) = match doubt {
            Doubt::Stores => {
                (format!("write(external('{package}'), compute(values, named))"), "or \"None\"")
            }
            Doubt::Calls => ("values[0]".into(), "if it returns the function"),
            Doubt::Returns => ("compute(values, named)".into(), "or \"unknown()\""),
        };
        format!(
            "say what the call does in fieldtrace.toml, such as:\n[models.{language}.calls]\n\"{path}(*values, **named)\" = \"{body}\"  # {what}"
        )
    }
}
