//! What a comparison of JSON schemas finds, and its wording.

use super::super::{Certainty, Incompatibility, field_path};
use crate::ledger::Text;

#[derive(Clone, PartialEq)]
pub enum Problem {
    /// How the reader takes less: "has a tighter maxLength".
    Narrower(String),
    /// How the reader is built in a way that a registry does not match with the writer.
    Rebuilt(&'static str),
    Required,
    /// It is required, and not among the properties.
    RequiredOnly,
    AddedToOpen,
    RemovedFromClosed,
    Uncompared(Text),
    Unread,
    TooLarge,
    OlderLedger,
}

#[derive(Clone, PartialEq)]
pub struct Fault {
    /// From the schemas that were compared, so that the result holds wherever they are used.
    pub path: String,
    pub problem: Problem,
    pub certainty: Certainty,
}

pub fn narrower(how: impl Into<String>) -> Fault {
    Fault::new(Problem::Narrower(how.into()))
}

pub fn is_refused(faults: &[Fault]) -> bool {
    faults.iter().any(|fault| fault.certainty != Certainty::Doubt)
}

impl Fault {
    pub fn new(problem: Problem) -> Self {
        let certainty = match problem {
            Problem::Narrower(_) | Problem::Required | Problem::RemovedFromClosed => {
                Certainty::Sure
            }
            Problem::Rebuilt(_) | Problem::AddedToOpen => Certainty::RegistryOnly,
            _ => Certainty::Doubt,
        };
        Self { path: String::new(), problem, certainty }
    }

    pub fn under(self, name: &str) -> Self {
        let path = if self.path.is_empty() { name.into() } else { field_path(name, &self.path) };
        Self { path, ..self }
    }

    pub fn at_most(self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.min(certainty), ..self }
    }

    pub fn explain(self) -> Incompatibility {
        let what =
            if self.path.is_empty() { "document".into() } else { format!("`{}`", self.path) };
        let (reason, fix) = match self.problem {
            Problem::Narrower(how) => (
                format!("the reader's {what} {how}"),
                "keep it as loose as it was, or add a new property",
            ),
            Problem::Rebuilt(how) => (
                format!("the reader's {what} {how}, which Schema Registry refuses"),
                "keep the way that it is written, or use a new subject",
            ),
            Problem::Required => (
                format!("only the reader requires {what}, and with no default"),
                "give it a default, or leave it optional",
            ),
            Problem::RequiredOnly => (
                format!("only the reader requires {what}, which it does not describe there"),
                "leave it optional",
            ),
            Problem::AddedToOpen => (
                format!(
                    "only the reader types {what}, and the writer's object is open, so it may hold anything there"
                ),
                "close the object with additionalProperties: false, under a new subject",
            ),
            Problem::RemovedFromClosed => (
                format!("only the writer has {what}, and the reader's object is closed"),
                "keep the property",
            ),
            Problem::Uncompared(keyword) => (
                format!("the reader's {what} differs in `{keyword}`, which is not compared"),
                "check by hand that it takes all that is written",
            ),
            Problem::Unread => (
                format!("the schema of {} could not be read", whose(&self.path)),
                "add the schema that it refers to, or check it by hand",
            ),
            Problem::TooLarge => {
                (format!("{} is too large to compare", whose(&self.path)), "check it by hand")
            }
            Problem::OlderLedger => (
                format!("the base ledger does not hold all the keywords of {}", whose(&self.path)),
                "save the base ledger again with this release",
            ),
        };
        Incompatibility {
            certainty: self.certainty,
            ..Incompatibility::new(&self.path, reason, fix)
        }
    }
}

fn whose(path: &str) -> String {
    if path.is_empty() { "the document".into() } else { format!("`{path}`") }
}
