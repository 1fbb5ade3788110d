//! Gaps: what a scan could not see.

use serde::{Deserialize, Serialize};

use super::{Added, Position, Text, words};

words! {
    /// Why something could not be seen.
    GapCode {
        /// The text is not valid, as far as we can tell.
        Parse = "parse",
        /// A template could not be rendered.
        Render = "render",
        /// The construct is valid, and not one that we follow.
        Unsupported = "unsupported",
        /// A macro is not in the repository.
        UnknownMacro = "unknown-macro",
        /// Nothing lists a dataset's fields.
        UnknownShape = "unknown-shape",
        /// A name has several possible meanings.
        Ambiguous = "ambiguous",
        /// A name has no meaning.
        Unresolved = "unresolved",
        /// The answer is only known at run time.
        Dynamic = "dynamic",
        /// The data enters or leaves the repository.
        Boundary = "boundary",
        /// The input is past a stated limit.
        Limit = "limit",
        /// A file could not be read as text.
        Unreadable = "unreadable",
    }
}

impl GapCode {
    /// Whether logic went unread, so that anything it names may flow anywhere it writes.
    pub(crate) fn hides_logic(self) -> bool {
        use GapCode::*;
        matches!(self, Parse | Render | Unsupported | UnknownMacro | Dynamic | Limit | Unreadable)
    }
}

/// Something that could not be seen, and what would let us see it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gap {
    /// Where.
    pub at: Position,
    /// Why.
    pub code: GapCode,
    /// The id of the dataset that it leaves in doubt, where there is one.
    #[serde(default)]
    pub dataset: Option<Text>,
    /// The name that did not resolve, or that is ambiguous.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<Text>,
    /// The fields of `dataset` that are in doubt. Empty when that is not known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub affects: Vec<Text>,
    /// The ids of datasets whose fields may go somewhere unseen here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Text>,
    /// The ids of the datasets that were searched for `field`, and are known not to have it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lacking: Vec<Text>,
    /// What happened here.
    pub message: Text,
    /// What gaps that one step would close have in common.
    #[serde(default)]
    pub cause: Text,
    /// The smallest safe step that would close it.
    pub next: Text,
    /// What alone knows of it, unless the source does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added_by: Option<Added>,
}

impl Gap {
    /// A gap that is its own cause.
    pub(crate) fn new(
        code: GapCode,
        at: Position,
        message: impl Into<Text>,
        next: impl Into<Text>,
    ) -> Self {
        let message = message.into();
        let (affects, reads, cause) = (Vec::new(), Vec::new(), message.clone());
        let next = next.into();
        Self {
            at,
            code,
            dataset: None,
            field: None,
            affects,
            reads,
            lacking: Vec::new(),
            message,
            cause,
            next,
            added_by: None,
        }
    }

    pub(crate) fn on(self, dataset: &Text) -> Self {
        Self { dataset: Some(dataset.clone()), ..self }
    }

    /// It names a field that this dataset does not have.
    pub(crate) fn lacked_by(self, dataset: &Text, field: &str) -> Self {
        Self { lacking: vec![dataset.clone()], field: Some(field.into()), ..self }
    }

    pub(crate) fn because(self, cause: impl Into<Text>) -> Self {
        Self { cause: cause.into(), ..self }
    }
}
