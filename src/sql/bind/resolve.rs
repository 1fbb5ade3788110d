//! Resolves column names, from the innermost scope outwards.

use std::rc::Rc;

use sqlparser::ast::Ident;

use super::graph::{Derivation, Input, NodeId, Projection};
use super::relation::{Column, FromItem, OpenColumns, Scope, Slot, columns, open_columns};
use super::value_info::{Digest, ValueInfo};
use super::{Binder, ReadId};
use crate::catalog::{Name, TableRef, Type};
use crate::ledger::{Class, Gap, GapCode, Transform};
use crate::sql::dialect::AliasVisibility;
use crate::sql::placeholder::contains_placeholder;

/// The result of looking up a name in a list of slots.
pub enum Binding {
    Column(Rc<Column>),
    /// The column can only be in this open slot.
    Open(Rc<OpenColumns>, Class),
    Ambiguous(Vec<Slot>),
    Missing,
}

impl<'a> Binder<'a> {
    /// Binds `a`, `t.a`, `s.t.a` or `a.member`.
    pub fn bind_reference(
        &mut self,
        idents: &[Ident],
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let last = &idents[idents.len() - 1];
        if contains_placeholder(&last.value) && self.cx.variables.get(&last.value).is_none() {
            return self.bind_placeholder(idents, scope, derivation, out);
        }
        // One pair of quotes may hold a table's whole path.
        if let [path, rest @ ..] = idents
            && self.dialect.dashed_paths
            && !rest.is_empty()
            && let Some((_, table)) = path.value.rsplit_once('.')
        {
            let table = Ident { value: table.into(), ..path.clone() };
            return self.bind_reference(&[&[table], rest].concat(), scope, derivation, out);
        }
        let derivation =
            derivation.at_most(self.cx.code.locator.class(self.offset_of(last) as usize));
        let names: Vec<_> = idents.iter().map(|ident| self.name(ident)).collect();
        let Some((column, used)) = self.resolve_column(idents, &names, scope) else {
            return ValueInfo::unknown(names.iter().fold(Digest::of("outside"), Digest::name));
        };
        let at = self.offset_of(&idents[used - 1]);
        self.record_site(&column, at);
        let mut info = column.info.clone();
        // In a correlated subquery, `a.id` and `b.id` are one column of two different rows.
        for _ in 0..copies_before(scope, &names[..used - 1], &column) {
            info.digest = info.digest.text("outer");
        }
        if used == names.len() {
            out.push(Input::new(column.node, derivation).at(at));
            return info;
        }
        let mut value =
            (self.graph.merge(vec![Input::new(column.node, Derivation::COPY).at(at)]), info);
        for member in &names[used..] {
            value = self.member(value, member);
        }
        out.push(Input::new(value.0, derivation));
        value.1
    }

    /// A member of a struct.
    pub fn member(&mut self, value: (NodeId, ValueInfo), name: &Name) -> (NodeId, ValueInfo) {
        self.member_with_transform(value, name, Transform::Extract)
    }

    pub fn member_with_transform(
        &mut self,
        (node, info): (NodeId, ValueInfo),
        name: &Name,
        transform: Transform,
    ) -> (NodeId, ValueInfo) {
        let input = Input::new(node, Derivation::COPY.through_whole(transform))
            .projection(Projection::GetMember(name.clone()));
        let data_type = info.data_type.as_ref().and_then(|known| known.member(name)).cloned();
        let data_type =
            data_type.filter(|member| member.name.is_some() || member.members.is_some());
        (self.graph.merge(vec![input]), ValueInfo::unknown(info.digest.name(name)).typed(data_type))
    }

    pub fn record_site(&mut self, column: &Column, at: u32) {
        if let Some(read) = column.origin {
            self.sites.push((read, column.name.clone(), at));
        }
    }

    /// Resolves the start of a dotted name to a column, and returns the number of name parts used.
    /// `None` for a value that comes from no table, such as an unknown variable.
    pub fn resolve_column(
        &mut self,
        idents: &[Ident],
        names: &[Name],
        scope: &Scope<'_, 'a>,
    ) -> Option<(Rc<Column>, usize)> {
        let mut unresolved_item = None;
        for level in scope.levels() {
            for split in (1..names.len().min(4)).rev() {
                let Some(item) = level.item(&names[..split]) else { continue };
                if let Some(value) = item.value.as_ref().filter(|_| self.dialect.dotted_members) {
                    return Some((value.clone(), split));
                }
                let (name, at) = (&names[split], self.offset_of(&idents[split]));
                // `t.col.member` and `t.t` must not be read as `schema.t.member`.
                if split > item.name.len() && level.item(&names[..1]).is_some() {
                    continue;
                }
                if self.dialect.numbered_columns
                    && let Some(Ok(number @ 1..)) =
                        name.text().strip_prefix('$').map(str::parse::<usize>)
                    && open_columns(&item.slots).next().is_none()
                {
                    return Some((self.nth_column(&item.slots, number - 1, at), split + 1));
                }
                match self.find_in_slots(&item.slots, name) {
                    Binding::Missing if self.is_pseudo_column(&idents[split]) => return None,
                    Binding::Missing => unresolved_item = unresolved_item.or(Some((item, split))),
                    found => {
                        return Some((
                            self.column_for_binding(found, name, at, &item.slots),
                            split + 1,
                        ));
                    }
                }
            }
        }
        let (first, last) = (&idents[0], &idents[idents.len() - 1]);
        if let Some(found) = self.resolve_variable(idents, names, scope) {
            return Some(found);
        }
        let in_program = self.cx.variables.in_program && unresolved_item.is_none();
        if is_variable(first)
            || (in_program && self.dialect.words.given_variables.has(&first.value))
            || (names.len() > 1 && self.dialect.words.sequence_members.has(&last.value))
        {
            return None;
        }
        // A column's own name may hold a dot.
        if let [holder, member, ..] = names
            && self.dialect.dotted_members
            && let whole = Name::new(format!("{holder}.{member}"))
            && let Some(column) =
                columns(scope.slots).find(|column| column.name.eq_ignore_case(&whole))
        {
            return Some((column.clone(), 2));
        }
        let may_be_column = names.len() == 1 || self.dialect.dotted_members;
        if may_be_column
            && let Some(found) =
                self.resolve_unqualified(first, &names[0], scope, unresolved_item.is_none())
        {
            return found.map(|column| (column, 1));
        }
        // With no table in scope, a name in procedural code must be a variable of an outer block.
        let mut slots = scope.levels().flat_map(|level| level.slots);
        if self.in_unknown_macro
            || (in_program && slots.all(|slot| slot.node() == NodeId::CONSTANT))
            || (first.quote_style == Some('"') && self.dialect.unknown_quoted_names_are_strings)
        {
            return None;
        }
        let column = match unresolved_item {
            Some((item, split)) => self.column_for_binding(
                Binding::Missing,
                &names[split],
                self.offset_of(&idents[split]),
                &item.slots,
            ),
            None if names.len() == 1 => self.column_for_binding(
                Binding::Missing,
                &names[0],
                self.offset_of(first),
                scope.slots,
            ),
            None => {
                let name = &names[names.len() - 1];
                let message =
                    format!("nothing in this query is called `{}`", names[names.len() - 2]);
                let gap = self.gap(
                    GapCode::Unresolved,
                    self.offset_of(first),
                    message,
                    "correct the qualifier",
                );
                let node = self.add_gap(Gap { field: Some(name.text().clone()), ..gap }, []);
                Column::new(name.clone(), node, ValueInfo::default()).into()
            }
        };
        Some((column, names.len()))
    }

    fn is_pseudo_column(&self, ident: &Ident) -> bool {
        ident.quote_style.is_none() && self.dialect.words.pseudo_columns.has(&ident.value)
    }

    /// `Some(None)` for a pseudo-column. Open slots are tried only if `guess`.
    fn resolve_unqualified(
        &mut self,
        ident: &Ident,
        name: &Name,
        scope: &Scope<'_, 'a>,
        guess: bool,
    ) -> Option<Option<Rc<Column>>> {
        let (at, pseudo) = (self.offset_of(ident), self.is_pseudo_column(ident));
        if self.dialect.numbered_columns
            && let Some(number) = ident.value.strip_prefix('$')
        {
            let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            // A file's columns have no other names than their numbers.
            let is_file = |open: &Rc<OpenColumns>| {
                open.origin.is_some_and(|read| matches!(&self.read(read).table, TableRef::Assumed(address) if address.is_file()))
            };
            if !open_columns(scope.slots).any(is_file) || index.is_none() {
                return Some(index.map(|index| self.nth_column(scope.slots, index, at)));
            }
        }
        if let Some(alias) =
            self.inner_aliases.iter().rfind(|alias| alias.name.text() == name.text())
        {
            return Some(Some(alias.clone()));
        }
        let minds_case = self.dialect.case_sensitive_columns;
        for level in scope.levels() {
            let is_it = |own: &Name| {
                if minds_case { own.text() == name.text() } else { own.eq_ignore_case(name) }
            };
            let alias = || columns(level.aliases).find(|column| is_it(&column.name)).cloned();
            if level.alias_visibility == AliasVisibility::First
                && let Some(alias) = alias()
            {
                return Some(Some(alias));
            }
            let item = level.item(std::slice::from_ref(name));
            if let Some(value) = item.and_then(|item| item.value.clone()) {
                return Some(Some(value));
            }
            if let Some(item) = item.filter(|item| self.dialect.rows_hide_columns && item.aliased) {
                return Some(Some(self.whole_row(item, name.clone(), at).into()));
            }
            let found = self.find_in_slots(level.slots, name);
            let is_listed = columns(level.slots).any(|column| column.name.eq_ignore_case(name));
            let is_proven = matches!(&found, Binding::Open(open, _) if self.proven_columns.contains(&(open.id(), name.clone())));
            let is_exact = |level: &Scope| columns(level.slots).any(|column| column.name == *name);
            if is_listed && !is_exact(level) && level.levels().any(is_exact) {
                continue;
            }
            if let Binding::Ambiguous(slots) = &found
                && open_columns(slots).next().is_none()
            {
                let column = self.ambiguous_column(slots, name, at);
                self.mark_ambiguous(slots, name, level);
                return Some(Some(column.into()));
            }
            if is_listed && !matches!(found, Binding::Open(..)) || is_proven {
                return Some(Some(self.column_for_binding(found, name, at, level.slots)));
            }
            // From here on, a table of unknown shape would win if it had such a column.
            let class =
                if matches!(found, Binding::Missing) { Class::Verified } else { Class::Inferred };
            if level.alias_visibility == AliasVisibility::Last
                && let Some(alias) = alias()
            {
                return Some(Some(self.cap_class(alias, class)));
            }
            if let Some(item) = item.filter(|item| {
                self.dialect.whole_rows && (item.aliased || class == Class::Verified)
            }) {
                let row = self.whole_row(item, name.clone(), at);
                return Some(Some(self.cap_class(row.into(), class)));
            }
            if !matches!(found, Binding::Missing) && !pseudo && guess {
                let column = self.resolve_inner_or_outer(found, name, at, level);
                // A name that is also its table's may be the whole row.
                let may_be_row = item.is_some() && self.dialect.whole_rows;
                return Some(Some(
                    self.cap_class(column, if may_be_row { class } else { Class::Verified }),
                ));
            }
        }
        pseudo.then_some(None)
    }

    /// An inner table of unknown shape most likely holds the name, but an outer one may.
    fn resolve_inner_or_outer(
        &mut self,
        found: Binding,
        name: &Name,
        at: u32,
        level: &Scope<'_, 'a>,
    ) -> Rc<Column> {
        let Binding::Open(open, class) = found else {
            return self.column_for_binding(found, name, at, level.slots);
        };
        let mut outer =
            level.levels().skip(1).flat_map(|level| level.slots).filter(|slot| match slot {
                Slot::Column(column) => {
                    column.name.eq_ignore_case(name) && column.origin != open.origin
                }
                Slot::Open(other) => {
                    !other.may_be_empty && other.may_hold(name) && other.id() != open.id()
                }
            });
        let Some(outer_candidate) = outer.next().cloned() else {
            return self.column_for_binding(Binding::Open(open, class), name, at, level.slots);
        };
        let likely = self.column_for_binding(
            Binding::Open(open.clone(), class.min(Class::Inferred)),
            name,
            at,
            level.slots,
        );
        if outer_candidate.open().is_some() {
            return likely;
        }
        let other = self.column_for_binding(
            Binding::Ambiguous(vec![Slot::Open(open), outer_candidate]),
            name,
            at,
            level.slots,
        );
        Column {
            node: self.merge([likely.node, other.node], Derivation::COPY),
            ..Column::clone(&likely)
        }
        .into()
    }

    pub fn cap_class(&mut self, column: Rc<Column>, class: Class) -> Rc<Column> {
        if class == Class::Verified {
            return column;
        }
        Column {
            node: self.merge([column.node], Derivation::COPY.at_most(class)),
            ..Column::clone(&column)
        }
        .into()
    }

    pub fn find_in_slots(&mut self, slots: &[Slot], name: &Name) -> Binding {
        self.charge_work(slots.len() / 16);
        let mut similar = columns(slots).filter(|column| column.name.eq_ignore_case(name));
        let is_spelled = |column: &&Rc<Column>| column.name.text() == name.text();
        let minds_case =
            self.dialect.case_sensitive_columns && similar.clone().any(|one| is_spelled(&one));
        let mut exact = similar
            .clone()
            .filter(|one| if minds_case { is_spelled(one) } else { one.name == *name });
        // A listed column wins over an open slot: were it in both, the database would refuse.
        if let Some(first) = exact.next() {
            if exact.clone().all(|other| other.info.digest == first.info.digest) {
                return Binding::Column(first.clone());
            }
            return Binding::Ambiguous(
                [first].into_iter().chain(exact).cloned().map(Slot::Column).collect(),
            );
        }
        let able: Vec<_> = open_columns(slots).filter(|open| open.may_hold(name)).collect();
        let is_proven =
            |open: &&&Rc<OpenColumns>| self.proven_columns.contains(&(open.id(), name.clone()));
        let proven: Vec<_> = able.iter().filter(is_proven).collect();
        let strong: Vec<_> = able.iter().filter(|open| !open.may_be_empty).collect();
        match (&proven[..], &strong[..], &able[..], similar.next()) {
            ([open], ..) => Binding::Open(Rc::clone(open), Class::Verified),
            // Quoting differs, but nothing else can be meant.
            (_, _, _, Some(column)) if able.is_empty() || !column.has_position => {
                Binding::Column(column.clone())
            }
            (_, _, [], _) => Binding::Missing,
            (_, _, [open], _) => Binding::Open(Rc::clone(open), Class::Verified),
            (_, [open], ..) => Binding::Open(Rc::clone(open), Class::Inferred),
            _ => Binding::Ambiguous(able.into_iter().cloned().map(Slot::Open).collect()),
        }
    }

    /// The column for a binding. An ambiguous or missing name records a gap.
    pub fn column_for_binding(
        &mut self,
        binding: Binding,
        name: &Name,
        at: u32,
        searched: &[Slot],
    ) -> Rc<Column> {
        match binding {
            Binding::Column(column) => column,
            Binding::Open(open, class) => {
                if class == Class::Verified && !self.in_unknown_macro {
                    self.proven_columns.insert((open.id(), name.clone()));
                }
                self.column_from_open(&open, name, class).into()
            }
            Binding::Ambiguous(slots) => self.ambiguous_column(&slots, name, at).into(),
            Binding::Missing => {
                let reads = origins(searched);
                let message = match self.list_table_names(&reads, " or ") {
                    Some(tables) => format!("there is no column `{name}` in {tables}"),
                    None => format!("there is no column `{name}` here"),
                };
                let next = "correct the name, or bring the table's definition up to date";
                let mut gap = self.gap(GapCode::Unresolved, at, message, next);
                if let Some(tables) = self.list_table_names(&reads, " or ") {
                    gap = gap.with_cause(format!("queries name columns that are not in {tables}"));
                }
                let node = self.add_gap(Gap { field: Some(name.text().clone()), ..gap }, reads);
                Column::new(
                    name.clone(),
                    node,
                    ValueInfo::unknown(Digest::of("missing").name(name)),
                )
                .into()
            }
        }
    }

    /// The column of this name in an open slot.
    pub fn column_from_open(&mut self, open: &OpenColumns, name: &Name, class: Class) -> Column {
        let input = Input::new(open.node, Derivation::COPY.at_most(class))
            .projection(Projection::GetMember(name.clone()));
        let info = ValueInfo::unknown(open.digest.name(name))
            .nullable(open.is_outer_joined.then_some(true));
        let column = Column::new(name.clone(), self.graph.merge(vec![input]), info);
        Column { origin: open.origin, ..column }
    }

    fn ambiguous_column(&mut self, slots: &[Slot], name: &Name, at: u32) -> Column {
        let reads = origins(slots);
        let places = self.list_table_names(&reads, " or ").filter(|_| reads.len() > 1);
        let message =
            format!("`{name}` may come from {}", places.as_deref().unwrap_or("several relations"));
        let mut gap =
            self.gap(GapCode::Ambiguous, at, message, "qualify the column with its table");
        if let Some(why) = open_columns(slots).find_map(|open| open.reason.as_ref()) {
            (gap.cause, gap.next) = (why.cause.clone(), why.next.clone());
        }
        let mut nodes = vec![self.add_gap(Gap { field: Some(name.text().clone()), ..gap }, reads)];
        for slot in slots {
            nodes.push(match slot {
                Slot::Column(column) => column.node,
                Slot::Open(open) => self.column_from_open(open, name, Class::Unknown).node,
            });
        }
        let node = self.merge(nodes, Derivation::COPY.at_most(Class::Unknown));
        Column::new(name.clone(), node, ValueInfo::unknown(Digest::of("ambiguous").name(name)))
    }

    fn list_table_names(&self, reads: &[ReadId], between: &str) -> Option<String> {
        let mut names: Vec<_> =
            reads.iter().take(4).map(|&read| self.read(read).name.to_string()).collect();
        if reads.len() > names.len() {
            names.push(format!("{} more", reads.len() - names.len()));
        }
        (!names.is_empty()).then(|| names.join(between))
    }

    /// The column at a position, as in `order by 2`.
    pub fn nth_column(&mut self, slots: &[Slot], index: usize, at: u32) -> Rc<Column> {
        let placed =
            slots.iter().map_while(|slot| slot.column().filter(|column| column.has_position));
        if let Some(column) = placed.into_iter().nth(index) {
            return column.clone();
        }
        let node = match open_columns(slots).next() {
            Some(open) => {
                self.unknown_shape_gap(open, at, &format!("column {} lies among", index + 1))
            }
            None => {
                let message = format!("there is no column {}", index + 1);
                self.add_gap(self.gap(GapCode::Unresolved, at, message, "correct the position"), [])
            }
        };
        Column::new(Name::new(format!("${}", index + 1)), node, ValueInfo::default()).into()
    }

    /// A gap for something that depends on columns whose names are not known.
    pub fn unknown_shape_gap(&mut self, open: &OpenColumns, at: u32, what: &str) -> NodeId {
        let Some(why) = &open.reason else { return NodeId::CONSTANT };
        let message = match open.origin {
            Some(read) => {
                format!("{what} the columns of {}, which are not all known", self.read(read).name)
            }
            None => format!("{what} columns that are not all known"),
        };
        let gap = self.gap(GapCode::UnknownShape, at, message, why.next.clone());
        self.add_gap(gap.with_cause(why.cause.clone()), open.origin)
    }

    /// All the columns of an item, as the members of one value.
    pub fn whole_row(&mut self, item: &FromItem, name: Name, at: u32) -> Column {
        let (node, info) = self.row_as_struct(&item.slots);
        let open = open_columns(&item.slots).find(|open| !open.may_be_empty).cloned();
        let gap_node = open.map(|open| self.unknown_shape_gap(&open, at, "the whole row holds"));
        // Accessing a single member must not reach the gap.
        let gap_node = gap_node.map(|gap_node| {
            Input::new(gap_node, Derivation::COPY).projection(Projection::AsMember(Name::exact("")))
        });
        let node = self
            .graph
            .merge(gap_node.into_iter().chain([Input::new(node, Derivation::COPY)]).collect());
        Column::new(name, node, info)
    }

    pub fn row_as_struct(&mut self, slots: &[Slot]) -> (NodeId, ValueInfo) {
        self.charge_work(slots.len());
        let named: Vec<_> = columns(slots).map(|column| column.name.clone()).collect();
        let input = |slot: &Slot| {
            Input::new(slot.node(), Derivation::COPY).projection(match slot {
                Slot::Column(column) => Projection::AsMember(column.name.clone()),
                Slot::Open(open) => {
                    Projection::AllExcept(named.iter().chain(&open.except).cloned().collect())
                }
            })
        };
        let member = |slot: &Slot| {
            slot.column().map(|c| (c.name.clone(), c.info.data_type.clone().unwrap_or_default()))
        };
        let members = slots.iter().map(member).collect::<Option<_>>();
        let digest = slots.iter().fold(Digest::of("row"), |digest, slot| digest.and(slot.digest()));
        let info = ValueInfo::unknown(digest)
            .typed(members.map(|all| Type { name: None, members: Some(all) }));
        (self.graph.merge(slots.iter().map(input).collect()), info)
    }
}

/// Whether the name is a variable or a bind parameter.
fn is_variable(ident: &Ident) -> bool {
    ident.quote_style.is_none() && ident.value.starts_with(['@', ':'])
}

/// The tables behind some slots.
fn origins(slots: &[Slot]) -> Vec<ReadId> {
    let origin = |slot: &Slot| match slot {
        Slot::Column(column) => column.origin,
        Slot::Open(open) => open.origin,
    };
    let mut reads: Vec<_> = slots.iter().filter_map(origin).collect();
    reads.sort_unstable();
    reads.dedup();
    reads
}

/// How many scopes inside the one that a qualifier names read the same table or column.
fn copies_before(scope: &Scope, qualifier: &[Name], column: &Column) -> usize {
    if qualifier.is_empty() || scope.outer.is_none() {
        return 0;
    }
    let mut levels = scope.levels().enumerate();
    let Some((depth, item)) =
        levels.find_map(|(depth, level)| Some((depth, level.item(qualifier)?)))
    else {
        return 0;
    };
    let has_copy = |level: &&Scope| {
        level.items.iter().any(|inner| inner.source == item.source)
            || columns(level.slots).any(|inner| inner.info.digest == column.info.digest)
    };
    scope.levels().take(depth).filter(has_copy).count()
}
