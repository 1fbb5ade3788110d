//! Tables and columns, as they stand at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Address, ExternalTable, MessagePart, Name, RoutineSummary, ScriptId, TableConstraint};
use crate::ledger::outline::{Root, TemplateInput};
use crate::ledger::{
    Database, Event, Field, Fingerprint, Grant, History, Kind, Position, Removal, Text,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColumnId(u32);

/// How we know of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A statement or a declaration defines it.
    Defined,
    /// It lives only as long as its script, so it is an intermediate and not a dataset.
    Temporary,
    /// Its columns are a routine's parameters, which every caller writes. Also an intermediate.
    Parameters,
    /// A file holds its query, and nothing says in which schema the result lands.
    BareQuery,
    /// Something uses it, and nothing defines it.
    Assumed,
}

#[derive(Clone)]
pub struct Table {
    pub address: Address,
    pub kind: Kind,
    pub origin: Origin,
    pub script: Option<ScriptId>,
    pub at: Option<Position>,
    /// Why it may have columns that are not listed. `None` when the list is complete.
    pub unlisted: Option<Arc<UnlistedReason>>,
    pub description: Option<Text>,
    pub aliases: Vec<Text>,
    pub owners: Vec<Text>,
    pub tags: Vec<Text>,
    pub properties: BTreeMap<Text, Text>,
    /// The fields that an enforced contract promises.
    pub contract: Option<Vec<Field>>,
    pub dropped_columns: BTreeMap<Text, Position>,
    /// Fields that are documented but do not exist.
    pub documented_only: Vec<Field>,
    pub external: Option<Arc<ExternalTable>>,
    /// The database that holds it, where only its address is known.
    pub database: Option<Database>,
    pub grants: Vec<Grant>,
    pub lifecycle: Vec<Removal>,
    /// For a routine's parameters, once its body has been followed.
    pub returns: Option<Arc<RoutineSummary>>,
    /// Other names that SQL may use for it.
    pub synonyms: Vec<Address>,
    pub former_addresses: Vec<Address>,
    pub keys: Vec<TableConstraint<TableId>>,
    /// A digest of what decides its rows.
    pub logic: Option<u64>,
    pub fingerprints: Vec<Fingerprint>,
    /// The dbt ids of the nodes that it is built after, although nothing flows from them.
    pub built_after: Vec<Text>,
    /// The parts that compute each column, and under `None` the rows.
    pub roots: Vec<(Option<ColumnId>, Root)>,
    pub inputs: Vec<TemplateInput>,
    pub dropped: bool,
    /// Its columns are declared by a statement that names no schema.
    pub lacks_schema: bool,
    /// Where the rows that are written to it are stored, if it has none of its own.
    pub base: Option<super::TableRef>,
    /// Tables that inherit from it, and so share its later changes.
    pub children: Vec<TableId>,
    /// Rows that are written to its parent land in it.
    pub is_partition: bool,
    /// Views that read it.
    pub views: Vec<TableId>,
    /// Every column that it ever had: flows point at these.
    columns: Vec<Column>,
    /// The listed columns, in their order.
    order: Vec<ColumnId>,
    /// The nested fields, by parent and name.
    members: FxHashMap<(ColumnId, Name), ColumnId>,
}

/// The root cause of an unknown shape, which stars pass on from table to table.
#[derive(Debug)]
pub struct UnlistedReason {
    pub cause: Text,
    pub next: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Its table's definition lists it.
    Listed,
    /// Known only from being used. The binder ignores it, so that statement order cannot matter.
    Used,
    Dropped,
    /// A nested field of this column, or of this nested field.
    Nested(ColumnId),
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: Name,
    pub presence: Presence,
    pub data_type: Option<Type>,
    pub nullable: Option<bool>,
    pub default: Option<Text>,
    /// The database fills it, so an INSERT without a column list passes over it.
    pub is_auto_filled: bool,
    pub is_identity: bool,
    /// Only its name reaches it, and no star or INSERT without a list.
    pub is_hidden: bool,
    /// A star may not see it: only some runs make it, or only documentation lists it.
    pub may_be_absent: bool,
    /// Its table inherits it and declares it too, so it stays when the parent drops it.
    pub is_redeclared: bool,
    pub message_part: Option<MessagePart>,
    pub at: Option<Position>,
    pub description: Option<Text>,
    pub tags: Vec<Text>,
    pub properties: BTreeMap<Text, Text>,
    pub values: Vec<Text>,
    pub history: Vec<History>,
    /// A digest of what computes it.
    pub logic: Option<u64>,
    pub sites: Vec<Position>,
    /// Its nested fields, as far as they are known.
    pub members: Vec<ColumnId>,
}

/// A data type. Array levels are left out of `members`, as they are of a field's path.
#[derive(Clone, Debug, Default)]
pub struct Type {
    pub name: Option<Text>,
    /// The fields of a struct, where all are known.
    pub members: Option<Arc<[(Name, Type)]>>,
}

impl Type {
    pub fn named(name: impl Into<Text>) -> Self {
        Self { name: Some(name.into()), members: None }
    }

    /// Whether it is a text of bounded length that is too short to be meant for a record.
    pub fn is_short_text(&self) -> bool {
        let parts = self.name.as_deref().and_then(|name| name.strip_suffix(')')?.split_once('('));
        parts.is_some_and(|(name, length)| name.contains("char") && length.parse::<u8>().is_ok())
    }

    /// Whether it is text or bytes, which hold members only where a writer has serialized a record.
    pub fn is_text_or_bytes(&self) -> bool {
        const KINDS: [&str; 7] = ["text", "char", "string", "clob", "blob", "bytea", "binary"];
        let name = self.name.as_deref().filter(|_| self.members.is_none());
        name.is_some_and(|name| !name.contains('<') && KINDS.iter().any(|kind| name.contains(kind)))
    }

    pub fn member(&self, name: &Name) -> Option<&Type> {
        let members = self.members.as_ref()?;
        members
            .iter()
            .find(|(member, _)| member.eq_ignore_case(name))
            .map(|(_, data_type)| data_type)
    }
}

impl Column {
    pub fn new(name: Name) -> Self {
        Self {
            name,
            presence: Presence::Listed,
            data_type: None,
            nullable: None,
            default: None,
            is_auto_filled: false,
            is_identity: false,
            is_hidden: false,
            may_be_absent: false,
            is_redeclared: false,
            message_part: None,
            at: None,
            description: None,
            tags: Vec::new(),
            properties: BTreeMap::new(),
            values: Vec::new(),
            history: Vec::new(),
            logic: None,
            sites: Vec::new(),
            members: Vec::new(),
        }
    }

    /// A copy for another table, without history, sites, members or logic.
    pub fn copy_definition(&self) -> Self {
        Self {
            history: Vec::new(),
            sites: Vec::new(),
            members: Vec::new(),
            logic: None,
            ..self.clone()
        }
    }
}

impl Table {
    pub fn new(address: Address, kind: Kind, origin: Origin) -> Self {
        Self {
            address,
            kind,
            origin,
            script: None,
            at: None,
            unlisted: None,
            description: None,
            aliases: Vec::new(),
            owners: Vec::new(),
            tags: Vec::new(),
            properties: BTreeMap::new(),
            contract: None,
            dropped_columns: BTreeMap::new(),
            documented_only: Vec::new(),
            external: None,
            database: None,
            grants: Vec::new(),
            lifecycle: Vec::new(),
            returns: None,
            synonyms: Vec::new(),
            former_addresses: Vec::new(),
            keys: Vec::new(),
            logic: None,
            fingerprints: Vec::new(),
            built_after: Vec::new(),
            roots: Vec::new(),
            inputs: Vec::new(),
            dropped: false,
            lacks_schema: false,
            base: None,
            children: Vec::new(),
            is_partition: false,
            views: Vec::new(),
            columns: Vec::new(),
            order: Vec::new(),
            members: FxHashMap::default(),
        }
    }

    /// Whether the table is left out of the ledger, with its flows joined end to end.
    pub fn is_intermediate(&self) -> bool {
        self.dropped
            || self.external.is_some()
            || matches!(self.origin, Origin::Temporary | Origin::Parameters)
    }

    pub fn file(&self) -> Option<&Text> {
        self.at.as_ref().map(|at| &at.file)
    }

    pub fn listed_columns(&self) -> impl Iterator<Item = &Column> {
        self.order.iter().map(|&id| self.column(id))
    }

    /// Listed columns in their order, then those known from use, by name.
    pub fn present_columns(&self) -> Vec<ColumnId> {
        let used =
            |&id: &ColumnId| self.column(id).presence == Presence::Used && self.has_column(id);
        let mut rest: Vec<_> = (0..self.columns.len() as u32).map(ColumnId).filter(used).collect();
        rest.sort_by_key(|&id| self.column(id).name.text());
        [&self.order[..], &rest].concat()
    }

    /// The present columns, each followed by its nested fields.
    pub fn fields(&self) -> impl Iterator<Item = ColumnId> {
        self.present_columns().into_iter().flat_map(|id| self.self_and_members(id))
    }

    /// Whether the column is there now.
    pub fn has_column(&self, id: ColumnId) -> bool {
        match self.column(id).presence {
            Presence::Listed => true,
            Presence::Used => self.unlisted.is_some(),
            Presence::Dropped => false,
            Presence::Nested(parent) => self.has_column(parent),
        }
    }

    pub fn column(&self, id: ColumnId) -> &Column {
        &self.columns[id.0 as usize]
    }

    pub fn column_mut(&mut self, id: ColumnId) -> &mut Column {
        &mut self.columns[id.0 as usize]
    }

    /// The column of this name, or else one that differs only in case.
    pub fn find_column(&self, name: &Name) -> Option<ColumnId> {
        let mut similar = None;
        for (index, column) in self.columns.iter().enumerate() {
            if column.name.eq_ignore_case(name)
                && matches!(column.presence, Presence::Listed | Presence::Used)
            {
                if column.name == *name
                    || column.name.is_exact() && column.name.text() == name.text()
                {
                    return Some(ColumnId(index as u32));
                }
                similar.get_or_insert(ColumnId(index as u32));
            }
        }
        similar
    }

    /// The column that was renamed from this name.
    pub fn find_renamed_from(&self, name: &Name) -> Option<ColumnId> {
        let was = |line: &History| {
            line.event == Event::Renamed && line.from.as_ref() == Some(name.text())
        };
        self.columns
            .iter()
            .position(|column| column.history.iter().any(was))
            .map(|index| ColumnId(index as u32))
    }

    /// The column of this name. A new one is added as `Presence::Used`.
    pub fn find_or_add_column(&mut self, name: &Name) -> ColumnId {
        self.find_column(name).unwrap_or_else(|| {
            self.columns.push(Column { presence: Presence::Used, ..Column::new(name.clone()) });
            ColumnId(self.columns.len() as u32 - 1)
        })
    }

    /// The nested field at this path, which is added if it is new.
    pub fn find_or_add_member(&mut self, mut parent: ColumnId, path: &[Name]) -> ColumnId {
        for name in path {
            let name = self.member_name(parent, name);
            let next = ColumnId(self.columns.len() as u32);
            let id = *self.members.entry((parent, name.clone())).or_insert(next);
            if id == next {
                let outer = self.column_mut(parent);
                outer.members.push(id);
                let data_type = outer.data_type.as_ref().and_then(|t| t.member(&name)).cloned();
                let presence = Presence::Nested(parent);
                let at = data_type.as_ref().and(outer.at.clone());
                self.columns.push(Column { presence, data_type, at, ..Column::new(name) });
            }
            parent = id;
        }
        parent
    }

    /// The case of a member's name matters only between two that are both exact.
    fn member_name(&self, parent: ColumnId, name: &Name) -> Name {
        let [plain, exact] = [Name::new, Name::exact].map(|make| make(name.text().clone()));
        let has = |name: &Name| self.members.contains_key(&(parent, name.clone()));
        if has(&plain) || !name.is_exact() && !has(&exact) { plain } else { exact }
    }

    /// A field and then its parents, up to the top-level column.
    pub fn self_and_parents(&self, id: ColumnId) -> impl Iterator<Item = ColumnId> {
        std::iter::successors(Some(id), |&id| match self.column(id).presence {
            Presence::Nested(parent) => Some(parent),
            _ => None,
        })
    }

    /// The column that a field is, or is nested in.
    pub fn root_column(&self, id: ColumnId) -> ColumnId {
        self.self_and_parents(id).last().unwrap_or(id)
    }

    /// A field and then its nested fields, in pre-order.
    pub fn self_and_members(&self, id: ColumnId) -> Vec<ColumnId> {
        let (mut all, mut todo) = (Vec::new(), vec![id]);
        while let Some(id) = todo.pop() {
            all.push(id);
            let start = todo.len();
            todo.extend(&self.column(id).members);
            todo[start..].sort_by_key(|&id| std::cmp::Reverse(self.column(id).name.text()));
        }
        all
    }

    /// `payload.user.email` for a nested field.
    pub fn field_path(&self, id: ColumnId) -> Text {
        let Column { name, presence, .. } = self.column(id);
        match presence {
            Presence::Nested(parent) => format!("{}.{name}", self.field_path(*parent)).into(),
            _ => name.text().clone(),
        }
    }

    pub fn has_members(&self) -> bool {
        !self.members.is_empty()
    }

    /// Appends a listed column, unless it is listed already.
    pub fn add_column(&mut self, mut column: Column) -> ColumnId {
        let id = match self.find_column(&column.name).map(|id| (id, self.column(id))) {
            Some((id, old)) if old.presence == Presence::Used => {
                column.sites.append(&mut self.column_mut(id).sites);
                column.members = std::mem::take(&mut self.column_mut(id).members);
                *self.column_mut(id) = column;
                id
            }
            Some((id, old)) if old.name == column.name => return id,
            _ => {
                self.columns.push(column);
                ColumnId(self.columns.len() as u32 - 1)
            }
        };
        self.order.push(id);
        id
    }

    pub fn remove_column(&mut self, id: ColumnId) {
        self.column_mut(id).presence = Presence::Dropped;
        self.order.retain(|&listed| listed != id);
    }

    /// Moves a listed column behind another, or to the front.
    pub fn move_column(&mut self, id: ColumnId, after: Option<ColumnId>) {
        let Some(old) = self.order.iter().position(|&listed| listed == id) else { return };
        self.order.remove(old);
        let index = self.order.iter().position(|&listed| Some(listed) == after);
        self.order.insert(index.map_or(0, |index| index + 1), id);
    }

    /// Takes over from the assumed table at this address. Column ids are kept, so links stay valid.
    pub(super) fn replace_assumed(&mut self, assumed: &mut Self) {
        let defined: Vec<_> = self.listed_columns().cloned().collect();
        let used: Vec<_> =
            self.columns.extract_if(.., |column| column.presence == Presence::Used).collect();
        self.views = std::mem::take(&mut assumed.views);
        self.synonyms = std::mem::take(&mut assumed.synonyms);
        self.lifecycle = std::mem::take(&mut assumed.lifecycle);
        self.columns = std::mem::take(&mut assumed.columns);
        self.members = std::mem::take(&mut assumed.members);
        for column in self.columns.iter_mut().filter(|c| !matches!(c.presence, Presence::Nested(_)))
        {
            column.presence = Presence::Used;
        }
        self.order.clear();
        for column in defined {
            self.add_column(column);
        }
        for column in used {
            let id = self.find_or_add_column(&column.name);
            let sites = std::mem::take(&mut self.column_mut(id).sites);
            let members = std::mem::take(&mut self.column_mut(id).members);
            *self.column_mut(id) = Column { sites, members, ..column };
        }
    }
}
