//! Relations and scopes: what a name can mean at one place in a query.

use std::rc::Rc;
use std::sync::Arc;

use sqlparser::ast::NamedWindowDefinition;

use super::ReadId;
use super::graph::NodeId;
use super::value_info::{Digest, ValueInfo};
use crate::catalog::{Name, UnlistedReason};
use crate::sql::dialect::AliasVisibility;

/// The result of a query, or an item of FROM.
#[derive(Clone)]
pub struct Relation {
    pub slots: Vec<Slot>,
    pub rows: RowDeps,
}

/// The row dependencies of a relation: the filters, joins and keys that decide its rows.
#[derive(Clone, Copy)]
pub struct RowDeps {
    pub node: NodeId,
    pub digest: Digest,
}

impl Relation {
    pub fn of(slots: Vec<Slot>) -> Self {
        Self { slots, rows: RowDeps { node: NodeId::CONSTANT, digest: Digest::default() } }
    }

    pub fn is_open(&self) -> bool {
        self.slots.iter().any(|slot| matches!(slot, Slot::Open(open) if !open.may_be_empty))
    }
}

#[derive(Clone)]
pub enum Slot {
    Column(Rc<Column>),
    /// Any number of columns whose names are not known.
    Open(Rc<OpenColumns>),
}

#[derive(Clone)]
pub struct Column {
    pub name: Name,
    pub node: NodeId,
    pub info: ValueInfo,
    /// The source table, as long as the column is passed on unchanged and under the same name.
    pub origin: Option<ReadId>,
    /// False if the column lies among unknown columns, so that its position is unknown.
    pub has_position: bool,
    /// Its table may not have it, and only stars have passed it on.
    pub may_be_absent: bool,
    pub is_hidden: bool,
    /// The offset of the last name or star that selected the column.
    pub at: Option<u32>,
}

#[derive(Clone)]
pub struct OpenColumns {
    /// A value whose members are the columns.
    pub node: NodeId,
    /// Names known not to be among the columns.
    pub except: Vec<Name>,
    pub origin: Option<ReadId>,
    /// Why the names are not known, unless another gap says so.
    pub reason: Option<Arc<UnlistedReason>>,
    /// There may be no such columns, as when the elements of an unnested array are plain values.
    pub may_be_empty: bool,
    /// An outer join may make the columns null.
    pub is_outer_joined: bool,
    pub digest: Digest,
    /// The offset of the last star that selected the columns.
    pub at: Option<u32>,
}

/// Identifies a set of unknown columns, however often it is passed on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum OpenColumnsId {
    Table(ReadId),
    Other(NodeId),
}

impl Column {
    pub fn new(name: Name, node: NodeId, info: ValueInfo) -> Self {
        Self {
            name,
            node,
            info,
            origin: None,
            has_position: true,
            may_be_absent: false,
            is_hidden: false,
            at: None,
        }
    }

    pub fn renamed(&self, name: Name) -> Self {
        Self {
            origin: self.origin.filter(|_| name == self.name),
            name,
            has_position: true,
            ..self.clone()
        }
    }
}

impl OpenColumns {
    pub fn new(node: NodeId, why: Option<Arc<UnlistedReason>>, digest: Digest) -> Self {
        Self {
            node,
            except: Vec::new(),
            origin: None,
            reason: why,
            may_be_empty: false,
            is_outer_joined: false,
            digest,
            at: None,
        }
    }

    pub fn may_hold(&self, name: &Name) -> bool {
        !self.except.iter().any(|except| except.eq_ignore_case(name))
    }

    pub fn id(&self) -> OpenColumnsId {
        self.origin.map_or(OpenColumnsId::Other(self.node), OpenColumnsId::Table)
    }
}

impl From<Column> for Slot {
    fn from(column: Column) -> Self {
        Self::Column(Rc::new(column))
    }
}

impl From<OpenColumns> for Slot {
    fn from(open: OpenColumns) -> Self {
        Self::Open(Rc::new(open))
    }
}

impl Slot {
    pub fn column(&self) -> Option<&Rc<Column>> {
        match self {
            Self::Column(column) => Some(column),
            Self::Open(_) => None,
        }
    }

    pub fn open(&self) -> Option<&Rc<OpenColumns>> {
        match self {
            Self::Open(open) => Some(open),
            Self::Column(_) => None,
        }
    }

    pub fn is_hidden(&self) -> bool {
        self.column().is_some_and(|column| column.is_hidden)
    }

    pub fn node(&self) -> NodeId {
        match self {
            Self::Column(column) => column.node,
            Self::Open(open) => open.node,
        }
    }

    pub fn digest(&self) -> Digest {
        match self {
            Self::Column(column) => column.info.digest,
            Self::Open(open) => open.digest,
        }
    }

    /// Marks the slot as nullable, for the optional side of an outer join.
    pub fn make_nullable(&mut self) {
        match self {
            Self::Column(column) if column.info.nullable == Some(true) => {}
            Self::Column(column) => Rc::make_mut(column).info.nullable = Some(true),
            Self::Open(open) => Rc::make_mut(open).is_outer_joined = true,
        }
    }
}

pub fn columns(slots: &[Slot]) -> impl Iterator<Item = &Rc<Column>> + Clone {
    slots.iter().filter_map(Slot::column)
}

pub fn open_columns(slots: &[Slot]) -> impl Iterator<Item = &Rc<OpenColumns>> + Clone {
    slots.iter().filter_map(Slot::open)
}

/// Removes a column, and excludes its name from the open slots.
pub fn remove_column(slots: &mut Vec<Slot>, name: &Name) {
    slots.retain(|slot| !slot.column().is_some_and(|column| column.name.eq_ignore_case(name)));
    for slot in slots {
        if let Slot::Open(open) = slot
            && open.may_hold(name)
        {
            Rc::make_mut(open).except.push(name.clone());
        }
    }
}

/// One named item of FROM.
#[derive(Clone)]
pub struct FromItem {
    /// Its alias, or else its name with all qualifiers.
    pub name: Vec<Name>,
    pub aliased: bool,
    pub slots: Vec<Slot>,
    /// A digest of the first table under it, used to tell the two sides of a self-join apart.
    pub source: Digest,
    /// The value that the name refers to, if that is not the row (an array element, for example).
    pub value: Option<Rc<Column>>,
}

impl FromItem {
    /// An item that gives an alias to some columns.
    pub fn alias(name: Name, slots: Vec<Slot>, source: Digest) -> Self {
        Self { name: vec![name], aliased: true, slots, source, value: None }
    }
}

/// A FROM clause, as far as it is bound.
#[derive(Default)]
pub struct FromClause {
    pub items: Vec<FromItem>,
    /// What unqualified names and `*` see. USING leaves one column where the items have two.
    pub slots: Vec<Slot>,
    /// The tables and clauses that decide its rows. Their order does not matter.
    pub rows: Vec<RowDeps>,
    /// The digests of the columns of each item that another follows.
    pub column_digests: rustc_hash::FxHashSet<u64>,
}

impl FromClause {
    pub fn add_row_dependency(&mut self, rows: RowDeps) {
        self.rows.push(rows);
    }

    /// A query that only selects from one table has the digest of that table, so an import CTE adds nothing.
    pub fn digest(&self) -> Digest {
        match &self.rows[..] {
            [only] => only.digest,
            all => all.iter().map(|rows| rows.digest).sum::<Digest>().text("select"),
        }
    }
}

/// How the rows of a select list are grouped.
#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    /// An aggregate may meet no rows at all.
    None,
    Plain,
    /// ROLLUP, CUBE and GROUPING SETS put nulls into the keys.
    Sets,
}

#[derive(Clone, Copy)]
pub struct Scope<'s, 'a> {
    pub outer: Option<&'s Scope<'s, 'a>>,
    pub items: &'s [FromItem],
    pub slots: &'s [Slot],
    /// The select list so far, and whether this clause sees it.
    pub aliases: &'s [Slot],
    pub alias_visibility: AliasVisibility,
    pub windows: &'a [NamedWindowDefinition],
    pub grouping: Grouping,
}

pub type OuterScope<'s, 'a> = Option<&'s Scope<'s, 'a>>;

impl<'s, 'a> Scope<'s, 'a> {
    pub fn new(sources: &'s FromClause, outer: OuterScope<'s, 'a>) -> Self {
        Self { items: &sources.items, slots: &sources.slots, ..Self::empty(outer) }
    }

    pub fn empty(outer: OuterScope<'s, 'a>) -> Self {
        let (visibility, grouping) = (AliasVisibility::Never, Grouping::None);
        Self {
            outer,
            items: &[],
            slots: &[],
            aliases: &[],
            alias_visibility: visibility,
            windows: &[],
            grouping,
        }
    }

    pub fn with_aliases(self, aliases: &'s [Slot], visibility: AliasVisibility) -> Self {
        Self { aliases, alias_visibility: visibility, ..self }
    }

    /// This scope and those around it, innermost first.
    pub fn levels(&self) -> impl Iterator<Item = &Scope<'s, 'a>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    /// The item that a qualifier names: `t` or `s.t` for the table `db.s.t`.
    pub fn item(&self, qualifier: &[Name]) -> Option<&'s FromItem> {
        let agrees = |item: &&FromItem, same: fn(&Name, &Name) -> bool| {
            !item.name.is_empty()
                && (qualifier.len() <= item.name.len() || !item.aliased)
                && qualifier.iter().rev().zip(item.name.iter().rev()).all(|(a, b)| same(a, b))
        };
        // An alias comes first, then a name that is written out as far as the qualifier is.
        let rank = |item: &&FromItem| {
            (
                agrees(item, Name::eq),
                item.aliased,
                qualifier.len() <= item.name.len(),
                qualifier.len() == item.name.len(),
            )
        };
        let fits = |item: &&FromItem| {
            agrees(item, if item.aliased { Name::eq } else { Name::eq_ignore_case })
        };
        self.items.iter().filter(fits).max_by_key(rank)
    }
}
