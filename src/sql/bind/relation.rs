//! Relations and scopes: what a name can mean at one place in a query.

use std::rc::Rc;
use std::sync::Arc;

use sqlparser::ast::NamedWindowDefinition;

use super::ReadId;
use super::graph::NodeId;
use super::traits::{Digest, Traits};
use crate::catalog::{Name, Unlisted};
use crate::sql::dialect::Sight;

/// The result of a query, or an item of FROM.
#[derive(Clone)]
pub struct Relation {
    pub slots: Vec<Slot>,
    pub rows: Rows,
}

/// The row dependencies of a relation: the filters, joins and keys that decide its rows.
#[derive(Clone, Copy)]
pub struct Rows {
    pub node: NodeId,
    pub digest: Digest,
}

impl Relation {
    pub fn of(slots: Vec<Slot>) -> Self {
        Self { slots, rows: Rows { node: NodeId::NOTHING, digest: Digest::default() } }
    }

    pub fn is_open(&self) -> bool {
        self.slots.iter().any(|slot| matches!(slot, Slot::Open(open) if !open.weak))
    }
}

#[derive(Clone)]
pub enum Slot {
    Column(Rc<Column>),
    /// Any number of columns whose names are not known.
    Open(Rc<Open>),
}

#[derive(Clone)]
pub struct Column {
    pub name: Name,
    pub node: NodeId,
    pub traits: Traits,
    /// The source table, as long as the column is passed on unchanged and under the same name.
    pub origin: Option<ReadId>,
    /// False if the column lies among unknown columns, so that its position is unknown.
    pub placed: bool,
    /// The offset of the last name or star that selected the column.
    pub at: Option<u32>,
}

#[derive(Clone)]
pub struct Open {
    /// A value whose members are the columns.
    pub node: NodeId,
    /// Names known not to be among the columns.
    pub except: Vec<Name>,
    pub origin: Option<ReadId>,
    /// Why the names are not known, unless another gap says so.
    pub why: Option<Arc<Unlisted>>,
    /// There may be no such columns, as when the elements of an unnested array are plain values.
    pub weak: bool,
    /// An outer join may make the columns null.
    pub outer: bool,
    pub digest: Digest,
    /// The offset of the last star that selected the columns.
    pub at: Option<u32>,
}

/// Identifies a set of unknown columns, however often it is passed on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Table(ReadId),
    Other(NodeId),
}

impl Column {
    pub fn new(name: Name, node: NodeId, info: Traits) -> Self {
        Self { name, node, traits: info, origin: None, placed: true, at: None }
    }

    pub fn renamed(&self, name: Name) -> Self {
        Self {
            origin: self.origin.filter(|_| name == self.name),
            name,
            placed: true,
            ..self.clone()
        }
    }
}

impl Open {
    pub fn new(node: NodeId, why: Option<Arc<Unlisted>>, digest: Digest) -> Self {
        Self {
            node,
            except: Vec::new(),
            origin: None,
            why,
            weak: false,
            outer: false,
            digest,
            at: None,
        }
    }

    pub fn may_hold(&self, name: &Name) -> bool {
        !self.except.iter().any(|except| except.resembles(name))
    }

    pub fn shape(&self) -> Shape {
        self.origin.map_or(Shape::Other(self.node), Shape::Table)
    }
}

impl From<Column> for Slot {
    fn from(column: Column) -> Self {
        Self::Column(Rc::new(column))
    }
}

impl From<Open> for Slot {
    fn from(open: Open) -> Self {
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

    pub fn open(&self) -> Option<&Rc<Open>> {
        match self {
            Self::Open(open) => Some(open),
            Self::Column(_) => None,
        }
    }

    pub fn node(&self) -> NodeId {
        match self {
            Self::Column(column) => column.node,
            Self::Open(open) => open.node,
        }
    }

    pub fn digest(&self) -> Digest {
        match self {
            Self::Column(column) => column.traits.digest,
            Self::Open(open) => open.digest,
        }
    }

    /// Marks the slot as nullable, for the optional side of an outer join.
    pub fn make_nullable(&mut self) {
        match self {
            Self::Column(column) if column.traits.nullable == Some(true) => {}
            Self::Column(column) => Rc::make_mut(column).traits.nullable = Some(true),
            Self::Open(open) => Rc::make_mut(open).outer = true,
        }
    }
}

pub fn columns(slots: &[Slot]) -> impl Iterator<Item = &Rc<Column>> + Clone {
    slots.iter().filter_map(Slot::column)
}

pub fn opens(slots: &[Slot]) -> impl Iterator<Item = &Rc<Open>> + Clone {
    slots.iter().filter_map(Slot::open)
}

/// Removes a column, and excludes its name from the open slots.
pub fn without(slots: &mut Vec<Slot>, name: &Name) {
    slots.retain(|slot| !slot.column().is_some_and(|column| column.name.resembles(name)));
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
pub struct Item {
    /// Its alias, or else its name with all qualifiers.
    pub name: Vec<Name>,
    pub aliased: bool,
    pub slots: Vec<Slot>,
    /// A digest of the relation read, used to tell the two sides of a self-join apart.
    pub source: Digest,
    /// The value that the name refers to, if that is not the row (an array element, for example).
    pub value: Option<Rc<Column>>,
}

impl Item {
    /// An item that gives an alias to some columns.
    pub fn alias(name: Name, slots: Vec<Slot>, source: Digest) -> Self {
        Self { name: vec![name], aliased: true, slots, source, value: None }
    }
}

/// A FROM clause, as far as it is bound.
#[derive(Default)]
pub struct Sources {
    pub items: Vec<Item>,
    /// What unqualified names and `*` see. USING leaves one column where the items have two.
    pub slots: Vec<Slot>,
    pub rows: Vec<NodeId>,
    pub digest: Digest,
}

impl Sources {
    pub fn steer(&mut self, rows: Rows) {
        self.rows.push(rows.node);
        self.digest = self.digest.and(rows.digest);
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
    pub items: &'s [Item],
    pub slots: &'s [Slot],
    /// The select list so far, and whether this clause sees it.
    pub aliases: &'s [Slot],
    pub sight: Sight,
    pub windows: &'a [NamedWindowDefinition],
    pub grouping: Grouping,
}

pub type Outer<'s, 'a> = Option<&'s Scope<'s, 'a>>;

impl<'s, 'a> Scope<'s, 'a> {
    pub fn new(sources: &'s Sources, outer: Outer<'s, 'a>) -> Self {
        Self { items: &sources.items, slots: &sources.slots, ..Self::empty(outer) }
    }

    pub fn empty(outer: Outer<'s, 'a>) -> Self {
        let (visibility, grouping) = (Sight::Never, Grouping::None);
        Self {
            outer,
            items: &[],
            slots: &[],
            aliases: &[],
            sight: visibility,
            windows: &[],
            grouping,
        }
    }

    pub fn seeing(self, aliases: &'s [Slot], visibility: Sight) -> Self {
        Self { aliases, sight: visibility, ..self }
    }

    /// This scope and those around it, innermost first.
    pub fn levels(&self) -> impl Iterator<Item = &Scope<'s, 'a>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    /// The item that a qualifier names: `t` or `s.t` for the table `db.s.t`.
    pub fn item(&self, qualifier: &[Name]) -> Option<&'s Item> {
        let agrees = |item: &&Item, same: fn(&Name, &Name) -> bool| {
            !item.name.is_empty()
                && (qualifier.len() <= item.name.len() || !item.aliased)
                && qualifier.iter().rev().zip(item.name.iter().rev()).all(|(a, b)| same(a, b))
        };
        // An alias comes first, then a name that is written out as far as the qualifier is.
        let rank = |item: &&Item| {
            (
                agrees(item, Name::eq),
                item.aliased,
                qualifier.len() <= item.name.len(),
                qualifier.len() == item.name.len(),
            )
        };
        let fits =
            |item: &&Item| agrees(item, if item.aliased { Name::eq } else { Name::resembles });
        self.items.iter().filter(fits).max_by_key(rank)
    }
}
