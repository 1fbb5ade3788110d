//! The files that differ between two revisions in a way that their ledgers may not show.

use super::Text;

pub struct ChangedFile {
    pub path: Text,
    pub kind: ChangedKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ChangedKind {
    /// Application code, of which only the flows and the SQL are compared.
    Code,
    /// No reader understands it.
    NotRead,
    /// A routine, the options of a load, or a query whose result goes nowhere.
    Statement,
    /// The statements that write data have changed places.
    Order,
    /// A template, which counts as far as some rendering uses it.
    Template,
    PackageList,
    /// The SQL that dbt runs before or after all models.
    ProjectHook,
}
