//! What a reader reports: a table is declared or altered, a field flows, something is unknown.

use std::ops::Range;
use std::sync::Arc;

use super::{
    Address, Column, ConnectorConfig, EnumChange, Name, RoutineSummary, Table, TableId, Type,
};
use crate::ledger::outline::{Outline, Root};
use crate::ledger::{
    Class, ConstraintKind, Evidence, Fingerprint, Gap, Grant, Position, Removal, Text, Transform,
};
use crate::limits;

pub enum Fact {
    Define(Box<Table>),
    /// Makes `TableRef::New` refer to this existing table, as a definition would.
    Reuse(TableId),
    /// The following facts come from a later statement.
    NextStatement,
    Returns(TableId, Arc<RoutineSummary>),
    Removes(TableRef, Removal),
    Fingerprint(TableRef, Fingerprint),
    /// A script drops a table of this name, whether or not it has made one.
    DropName(super::ScriptId, Name),
    /// A script drops a table that nothing has defined.
    DropUnknown(Address, Position),
    Step(super::ScriptStep),
    Uses(Vec<super::TableUse>),
    /// The trigger of this name runs in place of writes to the table.
    InsteadOfTrigger(TableRef, Text),
    /// The trigger of this name runs in place of deletes from the table.
    InsteadOfDelete(TableRef, Text),
    Change(TableRef, Change, Position),
    Write(TableRef, Write),
    UnknownWrite(Box<super::UnknownWrite>),
    /// Creates or alters an enum type in the given system.
    Enum(Text, Name, EnumChange),
    /// Places that name a column, whether or not its value goes anywhere.
    Sites(Vec<Site>),
    /// Annotates the field at this path, and adds the field if it is new.
    Note(TableRef, Vec<Name>, FieldNote),
    Gap(Option<TableRef>, PendingGap),
    Connector(Box<ConnectorConfig>),
    /// Every table of this system is a topic.
    TopicSystem(Text),
    /// Part of a file was skipped, and may hold leads.
    Unread(Text, Range<usize>),
}

pub enum FieldNote {
    Site(Position),
    /// A validation that a value must pass.
    Validator(Text),
    /// A method that is meant to delete the row writes this field.
    SoftDelete,
}

impl Fact {
    pub fn cap_class(&mut self, class: Class) {
        if let Self::Write(_, write) = self {
            for flow in write.flows_mut() {
                flow.hop.class = flow.hop.class.min(class);
            }
        }
        if class < Class::Verified {
            self.mark_uncertain();
        }
    }

    /// Notes that the statement may not run as it was read, so that it is not sure to fail.
    pub fn mark_uncertain(&mut self) {
        match self {
            Self::Gap(_, pending) => pending.gap.mark_uncertain(),
            Self::Uses(uses) => {
                for one in uses {
                    one.is_certain = false;
                }
            }
            _ => {}
        }
    }

    /// Sets the variant (`when`) and the job (`by`), where they are not set yet.
    pub fn set_context(&mut self, when: Option<&Text>, by: Option<&Text>) {
        let fill = |own_when: &mut Option<Text>, own_by: &mut Option<Text>| {
            *own_when = own_when.take().or(when.cloned());
            *own_by = own_by.take().or(by.cloned());
        };
        match self {
            Self::Write(_, write) => {
                for flow in write.flows_mut() {
                    fill(&mut flow.hop.when, &mut flow.hop.by);
                }
            }
            Self::Removes(_, removal) => fill(&mut removal.when, &mut removal.by),
            _ => {}
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableRef {
    Known(TableId),
    /// Nothing defines the table, so the catalog assumes one at this address.
    Assumed(Arc<Address>),
    /// The table that these same facts defined last.
    New,
}

#[derive(Clone)]
pub enum Change {
    AddColumn(Box<Column>, Option<ColumnPosition>),
    DropColumn {
        name: Name,
        cascade: bool,
    },
    /// Drops the column from this table only. Child tables keep it.
    DropOwnColumn(Name),
    RenameColumn(Name, Name),
    /// Replaces a column's whole definition, as MySQL's `MODIFY` does.
    ModifyColumn(Box<Column>, Option<ColumnPosition>),
    SetType(Name, Type),
    SetNullable(Name, bool),
    SetDefault(Name, Option<Text>),
    /// Describes a column, or with `None` the table.
    SetDescription(Option<Name>, Option<Text>),
    AddKey(Box<TableConstraint<TableRef>>),
    DropKey(Name),
    DropPrimaryKey,
    Grant(Grant),
    Revoke(Grant),
    Inherit {
        parent: TableRef,
        partition: bool,
    },
    Detach,
    Rename(Address),
    SetSchema(Name),
    Alias(Address),
    Drop {
        cascade: bool,
    },
}

/// Where a column goes, when not last.
#[derive(Clone, Debug)]
pub enum ColumnPosition {
    First,
    After(Name),
}

/// A key or a check. `T` is how it names the table that a foreign key points at.
#[derive(Clone, Debug)]
pub struct TableConstraint<T> {
    pub kind: ConstraintKind,
    pub name: Option<Name>,
    pub columns: Vec<Name>,
    pub target: Option<(T, Vec<Name>)>,
    pub on_delete: Option<Text>,
    pub expression: Option<Text>,
    pub at: Position,
}

impl<T> TableConstraint<T> {
    pub fn new(kind: ConstraintKind, columns: Vec<Name>, at: Position) -> Self {
        Self { kind, name: None, columns, target: None, on_delete: None, expression: None, at }
    }

    /// An unnamed constraint has the database's default name, built from any name its table has had.
    pub fn has_name(&self, name: &Name, tables: &[Name]) -> bool {
        if let Some(own) = &self.name {
            return own.eq_ignore_case(name);
        }
        let columns: String = self.columns.iter().map(|column| format!("{column}_")).collect();
        let end = match self.kind {
            ConstraintKind::PrimaryKey => "pkey".into(),
            ConstraintKind::Unique => columns + "key",
            ConstraintKind::ForeignKey => columns + "fkey",
            ConstraintKind::Check => columns + "check",
        };
        tables.iter().any(|table| format!("{table}_{end}").eq_ignore_ascii_case(name.text()))
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> TableConstraint<U> {
        let Self { kind, name, columns, target, on_delete, expression, at } = self;
        let target = target.map(|(table, columns)| (convert(table), columns));
        TableConstraint { kind, name, columns, target, on_delete, expression, at }
    }
}

/// What one statement puts into one table.
#[derive(Default)]
pub struct Write {
    pub flows: Vec<Flow>,
    /// Stars over unknown columns. A column that several could carry is ambiguous.
    pub stars: Vec<UnexpandedStar>,
    /// Digests of the logic of each column, and under `None` of the rows.
    pub logic: Vec<(Option<Name>, u64)>,
    /// The parts that have those digests, if the catalog keeps outlines.
    pub outline: Option<Arc<Outline>>,
    pub mode: WriteMode,
}

impl Write {
    /// All flows, including those of unexpanded stars.
    pub fn all_flows(&self) -> impl Iterator<Item = &Flow> {
        self.flows.iter().chain(self.stars.iter().flat_map(|opening| &opening.flows))
    }

    pub fn flows_mut(&mut self) -> impl Iterator<Item = &mut Flow> {
        self.flows.iter_mut().chain(self.stars.iter_mut().flat_map(|opening| &mut opening.flows))
    }
}

/// What a write does to existing values.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum WriteMode {
    /// Existing values may remain.
    #[default]
    Append,
    /// The written columns lose all their existing values.
    Overwrite,
    /// All existing rows are removed.
    Truncate,
    /// Defines a generated column, whose expression applies to later writes too.
    Generated,
}

/// A flow from `table` into the written table. An end of `None` is the whole table: its rows, or
/// all its columns if the other end is a column.
#[derive(Clone)]
pub struct Flow {
    pub table: TableRef,
    pub from: Option<Name>,
    pub to: Option<Name>,
    pub nested: NestedPaths,
    pub hop: Hop,
}

impl Flow {
    /// From a column to the one of the same name.
    pub fn same_name(table: TableRef, name: Option<Name>, hop: Hop) -> Self {
        Self { table, from: name.clone(), to: name, nested: NestedPaths::default(), hop }
    }
}

/// The paths to the nested fields at the two ends of a flow. Empty for a whole column.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct NestedPaths {
    pub from: Vec<Name>,
    pub to: Vec<Name>,
}

pub struct UnexpandedStar {
    pub except: Vec<Name>,
    pub flows: Vec<Flow>,
}

/// An edge's attributes, without its two ends.
#[derive(Clone, Debug)]
pub struct Hop {
    pub transform: Transform,
    pub class: Class,
    pub lossy: bool,
    pub volatile: bool,
    /// A struct arrives with its members in place, but for those in `except`.
    pub whole: bool,
    pub except: Vec<Name>,
    pub when: Option<Text>,
    pub by: Option<Text>,
    pub evidence: Vec<Evidence>,
    /// Set if the hop passes through a query that code runs.
    pub query: Option<Arc<QueryLogic>>,
    pub access: Option<Arc<super::Access>>,
    /// When the source was read, if the value then waited in an intermediate.
    pub read_at: Option<u32>,
    /// It is made in a loop that is followed only once.
    pub may_repeat: bool,
}

/// The logic of one column of a query, and of the query's rows. Each digest comes with its part.
#[derive(Debug)]
pub struct QueryLogic {
    pub column: Option<(u64, Option<Root>)>,
    pub rows: (u64, Option<Root>),
}

impl Hop {
    pub fn new(transform: Transform, class: Class, evidence: Vec<Evidence>) -> Self {
        let (whole, except, evidence) =
            (transform.is_identity(), Vec::new(), truncate_evidence(evidence));
        Self {
            transform,
            class,
            lossy: false,
            volatile: false,
            whole,
            except,
            when: None,
            by: None,
            evidence,
            query: None,
            access: None,
            read_at: None,
            may_repeat: false,
        }
    }

    /// Composes this hop and the next into one.
    pub fn then(&self, next: &Self) -> Self {
        let earlier = self.evidence.iter().map(|step| step.redacted_for(next.transform));
        Self {
            transform: next.transform.after(self.transform),
            class: self.class.min(next.class),
            lossy: self.lossy || next.lossy,
            volatile: self.volatile || next.volatile,
            whole: self.whole && next.whole,
            except: [&self.except[..], &next.except].concat(),
            when: next.when.clone().or_else(|| self.when.clone()),
            by: next.by.clone().or_else(|| self.by.clone()),
            evidence: truncate_evidence(earlier.chain(next.evidence.iter().cloned()).collect()),
            query: self.query.clone().or_else(|| next.query.clone()),
            access: next.access.clone(),
            read_at: self.read_at,
            may_repeat: self.may_repeat || next.may_repeat,
        }
    }

    /// Whether this read of an intermediate can be on the same path as an earlier write to it.
    pub fn can_see(&self, write: &Self) -> bool {
        self.access.as_ref().is_none_or(|read| read.can_see(write.access.as_deref()))
    }

    /// Whether the hop copies this struct member from its source to its target.
    pub fn carries_member(&self, member: &Name) -> bool {
        self.whole && !self.except.iter().any(|except| except.eq_ignore_case(member))
    }

    /// Of two equivalent hops, prefers the higher class and then the shorter evidence.
    pub fn is_better_than(&self, other: &Self) -> bool {
        (self.class, other.evidence.len()) > (other.class, self.evidence.len())
    }
}

/// Cuts the middle out of a very long path, and marks the cut.
fn truncate_evidence(mut evidence: Vec<Evidence>) -> Vec<Evidence> {
    const HALF: usize = limits::EVIDENCE_STEPS / 2;
    if evidence.len() > limits::EVIDENCE_STEPS {
        evidence.drain(HALF..evidence.len() - HALF);
        evidence[HALF].expression = Some("… (steps left out)".into());
        evidence.shrink_to_fit();
    }
    evidence
}

pub struct Site {
    pub table: TableRef,
    pub column: Name,
    pub at: Position,
}

/// A gap, and the tables whose fields may go somewhere unseen because of it.
#[derive(Clone)]
pub struct PendingGap {
    pub gap: Gap,
    pub reads: Vec<TableRef>,
}

impl From<Gap> for PendingGap {
    fn from(gap: Gap) -> Self {
        Self { gap, reads: Vec::new() }
    }
}
