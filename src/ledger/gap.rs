//! Gaps: what a scan could not analyse.

use serde::{Deserialize, Serialize};

use super::{Added, Position, Text};

/// Why something could not be analysed.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum GapCode {
    /// The text is not valid, as far as we can tell.
    Parse,
    /// A template could not be rendered.
    Render,
    /// The construct is valid, and not one that we follow.
    Unsupported,
    /// A macro is not in the repository.
    UnknownMacro,
    /// Nothing lists a dataset's fields.
    UnknownShape,
    /// A name has several possible meanings.
    Ambiguous,
    /// A name could not be resolved.
    Unresolved,
    /// The answer is only known at run time.
    Dynamic,
    /// The data enters or leaves the repository.
    Boundary,
    /// The input is past a stated limit.
    Limit,
    /// A file could not be read as text.
    Unreadable,
}

impl GapCode {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether code was skipped, so that anything it names may flow to anything it writes.
    pub(crate) fn hides_logic(self) -> bool {
        use GapCode::*;
        matches!(self, Parse | Render | Unsupported | UnknownMacro | Dynamic | Limit | Unreadable)
    }
}

/// Why a database or dbt would refuse a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FaultKind {
    /// It names a table or a dbt node that is not there.
    MissingDataset,
    /// It calls a macro that nothing defines.
    MissingMacro,
    /// It gives two columns one name.
    DuplicateColumn,
    /// It has more or fewer columns than it needs.
    ColumnCount,
    /// It has a bare name that several of its tables have.
    AmbiguousColumn,
}

/// A mistake in the source, as opposed to something that fieldtrace does not know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Fault {
    pub kind: FaultKind,
    /// The name of the dataset or column, if it is about one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Text>,
    /// False if the statement may not run as it was read, or if its tables may be different.
    pub certain: bool,
}

/// Something that could not be analysed, and how to fix that.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Gap {
    /// Its position in the source.
    pub at: Position,
    /// The kind of gap.
    pub code: GapCode,
    /// The id of the affected dataset, if there is one.
    #[serde(default)]
    pub dataset: Option<Text>,
    /// The name that did not resolve, or that is ambiguous.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<Text>,
    /// The affected fields of `dataset`. Empty when they are not known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub affects: Vec<Text>,
    /// The ids of datasets whose fields may flow somewhere unknown from here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Text>,
    /// The ids of the datasets that were searched for `field`, and are known not to have it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lacking: Vec<Text>,
    /// Set if the statement would be refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fault: Option<Fault>,
    /// What happened here.
    pub message: Text,
    /// The root cause, shared by all the gaps that one fix would close.
    #[serde(default)]
    pub cause: Text,
    /// The smallest safe step that would close it.
    pub next: Text,
    /// What added it. Absent if it was found in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added_by: Option<Added>,
}

impl Gap {
    /// Its cause, or without one its message.
    pub(crate) fn root_cause(&self) -> &str {
        if self.cause.is_empty() { &self.message } else { &self.cause }
    }

    /// A gap whose cause is its message.
    pub(crate) fn new(
        code: GapCode,
        at: Position,
        message: impl Into<Text>,
        next: impl Into<Text>,
    ) -> Self {
        let message = message.into();
        let cause = message.clone();
        let next = next.into();
        Self {
            at,
            code,
            dataset: None,
            field: None,
            affects: Vec::new(),
            reads: Vec::new(),
            lacking: Vec::new(),
            fault: None,
            message,
            cause,
            next,
            added_by: None,
        }
    }

    pub(crate) fn with_dataset(self, dataset: &Text) -> Self {
        Self { dataset: Some(dataset.clone()), ..self }
    }

    /// Records that `dataset` does not have `field`.
    pub(crate) fn with_missing_field(self, dataset: &Text, field: &str) -> Self {
        Self { lacking: vec![dataset.clone()], field: Some(field.into()), ..self }
    }

    pub(crate) fn with_fault(self, kind: FaultKind, name: Option<Text>, certain: bool) -> Self {
        Self { fault: Some(Fault { kind, name, certain }), ..self }
    }

    /// Makes its fault uncertain, if it has one.
    pub(crate) fn mark_uncertain(&mut self) {
        if let Some(fault) = &mut self.fault {
            fault.certain = false;
        }
    }

    /// Whether the statement seems wrong, which matters even if its result goes nowhere.
    pub(crate) fn is_mistake(&self) -> bool {
        self.code == GapCode::Unresolved || self.fault.is_some()
    }

    pub(crate) fn with_cause(self, cause: impl Into<Text>) -> Self {
        Self { cause: cause.into(), ..self }
    }
}
