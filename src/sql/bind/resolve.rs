//! Resolves column names, from the innermost scope outwards.

use std::rc::Rc;

use sqlparser::ast::Ident;

use super::graph::{Input, NodeId, Part, Way};
use super::relation::{Column, Item, Open, Scope, Slot, columns, opens};
use super::traits::{Digest, Traits};
use super::{Binder, ReadId};
use crate::catalog::{Name, TableRef, Type};
use crate::ledger::{Class, Gap, GapCode, Transform};
use crate::sql::dialect::Sight;
use crate::sql::placeholder::holds_placeholder;

/// The result of looking up a name in a list of slots.
pub enum Binding {
    Column(Rc<Column>),
    /// The column can only be in this open slot.
    Through(Rc<Open>, Class),
    Candidates(Vec<Slot>),
    Missing,
}

impl<'a> Binder<'a> {
    /// Binds `a`, `t.a`, `s.t.a` or `a.member`.
    pub fn reference(
        &mut self,
        idents: &[Ident],
        scope: &Scope<'_, 'a>,
        derivation: Way,
        out: &mut Vec<Input>,
    ) -> Traits {
        let last = &idents[idents.len() - 1];
        if holds_placeholder(&last.value) && self.cx.variables.get(&last.value).is_none() {
            return self.placeholder(idents, scope, derivation, out);
        }
        // One pair of quotes may hold a table's whole path.
        if let [path, rest @ ..] = idents
            && self.dialect.dashed_paths
            && !rest.is_empty()
            && let Some((_, table)) = path.value.rsplit_once('.')
        {
            let table = Ident { value: table.into(), ..path.clone() };
            return self.reference(&[&[table], rest].concat(), scope, derivation, out);
        }
        let derivation = derivation.at_most(self.cx.code.locator.class(self.at(last) as usize));
        let names: Vec<_> = idents.iter().map(|ident| self.name(ident)).collect();
        let Some((column, used)) = self.locate(idents, &names, scope) else {
            return Traits::unknown(names.iter().fold(Digest::of("outside"), Digest::name));
        };
        let at = self.at(&idents[used - 1]);
        self.site(&column, at);
        if used == names.len() {
            out.push(Input::new(column.node, derivation).at(at));
            return column.traits.clone();
        }
        let mut value = (
            self.graph.merge(vec![Input::new(column.node, Way::COPY).at(at)]),
            column.traits.clone(),
        );
        for member in &names[used..] {
            value = self.member(value, member);
        }
        out.push(Input::new(value.0, derivation));
        value.1
    }

    /// A member of a struct.
    pub fn member(&mut self, value: (NodeId, Traits), name: &Name) -> (NodeId, Traits) {
        self.member_by(value, name, Transform::Extract)
    }

    pub fn member_by(
        &mut self,
        (node, info): (NodeId, Traits),
        name: &Name,
        transform: Transform,
    ) -> (NodeId, Traits) {
        let input = Input::new(node, Way::COPY.keeping(transform)).part(Part::Take(name.clone()));
        let data_type = info.data_type.as_ref().and_then(|known| known.member(name)).cloned();
        let data_type =
            data_type.filter(|member| member.name.is_some() || member.members.is_some());
        (self.graph.merge(vec![input]), Traits::unknown(info.digest.name(name)).typed(data_type))
    }

    pub fn site(&mut self, column: &Column, at: u32) {
        if let Some(read) = column.origin {
            self.sites.push((read, column.name.clone(), at));
        }
    }

    /// Resolves the start of a dotted name to a column, and returns the number of name parts used.
    /// `None` for a value that comes from no table, such as an unknown variable.
    pub fn locate(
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
                let (name, at) = (&names[split], self.at(&idents[split]));
                // `t.col.member` and `t.t` must not be read as `schema.t.member`.
                if split > item.name.len() && level.item(&names[..1]).is_some() {
                    continue;
                }
                if self.dialect.numbered_columns
                    && let Some(Ok(number @ 1..)) =
                        name.text().strip_prefix('$').map(str::parse::<usize>)
                    && opens(&item.slots).next().is_none()
                {
                    return Some((self.nth(&item.slots, number - 1, at), split + 1));
                }
                match self.among(&item.slots, name) {
                    Binding::Missing if self.is_pseudo(&idents[split]) => return None,
                    Binding::Missing => unresolved_item = unresolved_item.or(Some((item, split))),
                    found => return Some((self.take(found, name, at, &item.slots), split + 1)),
                }
            }
        }
        let (first, last) = (&idents[0], &idents[idents.len() - 1]);
        if let Some(found) = self.locate_variable(idents, names, scope) {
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
            && let Some(column) = columns(scope.slots).find(|column| column.name.resembles(&whole))
        {
            return Some((column.clone(), 2));
        }
        let may_be_column = names.len() == 1 || self.dialect.dotted_members;
        if may_be_column
            && let Some(found) =
                self.unqualified(first, &names[0], scope, unresolved_item.is_none())
        {
            return found.map(|column| (column, 1));
        }
        // With no table in scope, a name in procedural code must be a variable of an outer block.
        let mut slots = scope.levels().flat_map(|level| level.slots);
        if self.guessing
            || (in_program && slots.all(|slot| slot.node() == NodeId::NOTHING))
            || (first.quote_style == Some('"') && self.dialect.unknown_quoted_names_are_strings)
        {
            return None;
        }
        let column = match unresolved_item {
            Some((item, split)) => {
                self.take(Binding::Missing, &names[split], self.at(&idents[split]), &item.slots)
            }
            None if names.len() == 1 => {
                self.take(Binding::Missing, &names[0], self.at(first), scope.slots)
            }
            None => {
                let name = &names[names.len() - 1];
                let message =
                    format!("nothing in this query is called `{}`", names[names.len() - 2]);
                let gap =
                    self.gap(GapCode::Unresolved, self.at(first), message, "correct the qualifier");
                let node = self.doubt(Gap { field: Some(name.text().clone()), ..gap }, []);
                Column::new(name.clone(), node, Traits::default()).into()
            }
        };
        Some((column, names.len()))
    }

    fn is_pseudo(&self, ident: &Ident) -> bool {
        ident.quote_style.is_none() && self.dialect.words.pseudo_columns.has(&ident.value)
    }

    /// `Some(None)` for a pseudo-column. Open slots are tried only if `guess`.
    fn unqualified(
        &mut self,
        ident: &Ident,
        name: &Name,
        scope: &Scope<'_, 'a>,
        guess: bool,
    ) -> Option<Option<Rc<Column>>> {
        let (at, pseudo) = (self.at(ident), self.is_pseudo(ident));
        if self.dialect.numbered_columns
            && let Some(number) = ident.value.strip_prefix('$')
        {
            let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            // A file's columns have no other names than their numbers.
            let is_file = |open: &Rc<Open>| {
                open.origin.is_some_and(|read| matches!(&self.read(read).table, TableRef::Assumed(address) if address.is_file()))
            };
            if !opens(scope.slots).any(is_file) || index.is_none() {
                return Some(index.map(|index| self.nth(scope.slots, index, at)));
            }
        }
        for level in scope.levels() {
            let alias =
                || columns(level.aliases).find(|column| column.name.resembles(name)).cloned();
            if level.sight == Sight::First
                && let Some(alias) = alias()
            {
                return Some(Some(alias));
            }
            let item = level.item(std::slice::from_ref(name));
            if let Some(value) = item.and_then(|item| item.value.clone()) {
                return Some(Some(value));
            }
            let found = self.among(level.slots, name);
            let is_listed = columns(level.slots).any(|column| column.name.resembles(name));
            let is_proven = matches!(&found, Binding::Through(open, _) if self.proven.contains(&(open.shape(), name.clone())));
            let is_exact = |level: &Scope| columns(level.slots).any(|column| column.name == *name);
            if is_listed && !is_exact(level) && level.levels().any(is_exact) {
                continue;
            }
            if is_listed && !matches!(found, Binding::Through(..)) || is_proven {
                return Some(Some(self.take(found, name, at, level.slots)));
            }
            // From here on, a table of unknown shape would win if it had such a column.
            let class =
                if matches!(found, Binding::Missing) { Class::Verified } else { Class::Inferred };
            if level.sight == Sight::Last
                && let Some(alias) = alias()
            {
                return Some(Some(self.at_most(alias, class)));
            }
            if let Some(item) = item.filter(|item| {
                self.dialect.whole_rows && (item.aliased || class == Class::Verified)
            }) {
                let row = self.whole_row(item, name.clone(), at);
                return Some(Some(self.at_most(row.into(), class)));
            }
            if !matches!(found, Binding::Missing) && !pseudo && guess {
                let column = self.inner_or_outer(found, name, at, level);
                // A name that is also its table's may be the whole row.
                let may_be_row = item.is_some() && self.dialect.whole_rows;
                return Some(Some(
                    self.at_most(column, if may_be_row { class } else { Class::Verified }),
                ));
            }
        }
        pseudo.then_some(None)
    }

    /// An inner table of unknown shape most likely holds the name, but an outer one may.
    fn inner_or_outer(
        &mut self,
        found: Binding,
        name: &Name,
        at: u32,
        level: &Scope<'_, 'a>,
    ) -> Rc<Column> {
        let Binding::Through(open, class) = found else {
            return self.take(found, name, at, level.slots);
        };
        let mut outer =
            level.levels().skip(1).flat_map(|level| level.slots).filter(|slot| match slot {
                Slot::Column(column) => column.name.resembles(name) && column.origin != open.origin,
                Slot::Open(other) => {
                    !other.weak && other.may_hold(name) && other.shape() != open.shape()
                }
            });
        let Some(outer_candidate) = outer.next().cloned() else {
            return self.take(Binding::Through(open, class), name, at, level.slots);
        };
        let likely = self.take(
            Binding::Through(open.clone(), class.min(Class::Inferred)),
            name,
            at,
            level.slots,
        );
        if outer_candidate.open().is_some() {
            return likely;
        }
        let other = self.take(
            Binding::Candidates(vec![Slot::Open(open), outer_candidate]),
            name,
            at,
            level.slots,
        );
        Column { node: self.merge([likely.node, other.node], Way::COPY), ..Column::clone(&likely) }
            .into()
    }

    pub fn at_most(&mut self, column: Rc<Column>, class: Class) -> Rc<Column> {
        if class == Class::Verified {
            return column;
        }
        Column {
            node: self.merge([column.node], Way::COPY.at_most(class)),
            ..Column::clone(&column)
        }
        .into()
    }

    pub fn among(&mut self, slots: &[Slot], name: &Name) -> Binding {
        self.spend(slots.len() / 16);
        let mut similar = columns(slots).filter(|column| column.name.resembles(name));
        let mut exact = similar.clone().filter(|column| column.name == *name);
        // A listed column wins over an open slot: were it in both, the database would refuse.
        if let Some(first) = exact.next() {
            if exact.clone().all(|other| other.traits.digest == first.traits.digest) {
                return Binding::Column(first.clone());
            }
            return Binding::Candidates(
                [first].into_iter().chain(exact).cloned().map(Slot::Column).collect(),
            );
        }
        let able: Vec<_> = opens(slots).filter(|open| open.may_hold(name)).collect();
        let is_proven = |open: &&&Rc<Open>| self.proven.contains(&(open.shape(), name.clone()));
        let proven: Vec<_> = able.iter().filter(is_proven).collect();
        let strong: Vec<_> = able.iter().filter(|open| !open.weak).collect();
        match (&proven[..], &strong[..], &able[..], similar.next()) {
            ([open], ..) => Binding::Through(Rc::clone(open), Class::Verified),
            // Quoting differs, but nothing else can be meant.
            (_, _, _, Some(column)) if able.is_empty() || !column.placed => {
                Binding::Column(column.clone())
            }
            (_, _, [], _) => Binding::Missing,
            (_, _, [open], _) => Binding::Through(Rc::clone(open), Class::Verified),
            (_, [open], ..) => Binding::Through(Rc::clone(open), Class::Inferred),
            _ => Binding::Candidates(able.into_iter().cloned().map(Slot::Open).collect()),
        }
    }

    /// The column for a binding. An ambiguous or missing name records a gap.
    pub fn take(
        &mut self,
        binding: Binding,
        name: &Name,
        at: u32,
        searched: &[Slot],
    ) -> Rc<Column> {
        match binding {
            Binding::Column(column) => column,
            Binding::Through(open, class) => {
                if class == Class::Verified && !self.guessing {
                    self.proven.insert((open.shape(), name.clone()));
                }
                self.through(&open, name, class).into()
            }
            Binding::Candidates(slots) => self.ambiguous(&slots, name, at).into(),
            Binding::Missing => {
                let reads = origins(searched);
                let message = match self.list(&reads, " or ") {
                    Some(tables) => format!("there is no column `{name}` in {tables}"),
                    None => format!("there is no column `{name}` here"),
                };
                let next = "correct the name, or bring the table's definition up to date";
                let mut gap = self.gap(GapCode::Unresolved, at, message, next);
                if let Some(tables) = self.list(&reads, " or ") {
                    gap = gap.because(format!("queries name columns that are not in {tables}"));
                }
                let node = self.doubt(Gap { field: Some(name.text().clone()), ..gap }, reads);
                Column::new(name.clone(), node, Traits::unknown(Digest::of("missing").name(name)))
                    .into()
            }
        }
    }

    /// The column of this name in an open slot.
    pub fn through(&mut self, open: &Open, name: &Name, class: Class) -> Column {
        let input = Input::new(open.node, Way::COPY.at_most(class)).part(Part::Take(name.clone()));
        let info = Traits::unknown(open.digest.name(name)).nullable(open.outer.then_some(true));
        let column = Column::new(name.clone(), self.graph.merge(vec![input]), info);
        Column { origin: open.origin, ..column }
    }

    fn ambiguous(&mut self, slots: &[Slot], name: &Name, at: u32) -> Column {
        let reads = origins(slots);
        let places = self.list(&reads, " or ").filter(|_| reads.len() > 1);
        let message =
            format!("`{name}` may come from {}", places.as_deref().unwrap_or("several relations"));
        let mut gap =
            self.gap(GapCode::Ambiguous, at, message, "qualify the column with its table");
        if let Some(why) = opens(slots).find_map(|open| open.why.as_ref()) {
            (gap.cause, gap.next) = (why.cause.clone(), why.next.clone());
        }
        let mut nodes = vec![self.doubt(Gap { field: Some(name.text().clone()), ..gap }, reads)];
        for slot in slots {
            nodes.push(match slot {
                Slot::Column(column) => column.node,
                Slot::Open(open) => self.through(open, name, Class::Unknown).node,
            });
        }
        let node = self.merge(nodes, Way::COPY.at_most(Class::Unknown));
        Column::new(name.clone(), node, Traits::unknown(Digest::of("ambiguous").name(name)))
    }

    fn list(&self, reads: &[ReadId], between: &str) -> Option<String> {
        let mut names: Vec<_> =
            reads.iter().take(4).map(|&read| self.read(read).name.to_string()).collect();
        if reads.len() > names.len() {
            names.push(format!("{} more", reads.len() - names.len()));
        }
        (!names.is_empty()).then(|| names.join(between))
    }

    /// The column at a position, as in `order by 2`.
    pub fn nth(&mut self, slots: &[Slot], index: usize, at: u32) -> Rc<Column> {
        let placed = slots.iter().map_while(|slot| slot.column().filter(|column| column.placed));
        if let Some(column) = placed.into_iter().nth(index) {
            return column.clone();
        }
        let node = match opens(slots).next() {
            Some(open) => self.unknown_shape(open, at, &format!("column {} lies among", index + 1)),
            None => {
                let message = format!("there is no column {}", index + 1);
                self.doubt(self.gap(GapCode::Unresolved, at, message, "correct the position"), [])
            }
        };
        Column::new(Name::new(format!("${}", index + 1)), node, Traits::default()).into()
    }

    /// A gap for something that depends on columns whose names are not known.
    pub fn unknown_shape(&mut self, open: &Open, at: u32, what: &str) -> NodeId {
        let Some(why) = &open.why else { return NodeId::NOTHING };
        let message = match open.origin {
            Some(read) => {
                format!("{what} the columns of {}, which are not all known", self.read(read).name)
            }
            None => format!("{what} columns that are not all known"),
        };
        let gap = self.gap(GapCode::UnknownShape, at, message, why.next.clone());
        self.doubt(gap.because(why.cause.clone()), open.origin)
    }

    /// All the columns of an item, as the members of one value.
    pub fn whole_row(&mut self, item: &Item, name: Name, at: u32) -> Column {
        let (node, info) = self.row_of(&item.slots);
        let open = opens(&item.slots).find(|open| !open.weak).cloned();
        let gap_node = open.map(|open| self.unknown_shape(&open, at, "the whole row holds"));
        // Accessing a single member must not reach the gap.
        let gap_node = gap_node
            .map(|gap_node| Input::new(gap_node, Way::COPY).part(Part::Member(Name::exact(""))));
        let node =
            self.graph.merge(gap_node.into_iter().chain([Input::new(node, Way::COPY)]).collect());
        Column::new(name, node, info)
    }

    pub fn row_of(&mut self, slots: &[Slot]) -> (NodeId, Traits) {
        self.spend(slots.len());
        let named: Vec<_> = columns(slots).map(|column| column.name.clone()).collect();
        let input = |slot: &Slot| {
            Input::new(slot.node(), Way::COPY).part(match slot {
                Slot::Column(column) => Part::Member(column.name.clone()),
                Slot::Open(open) => Part::Rest(named.iter().chain(&open.except).cloned().collect()),
            })
        };
        let member = |slot: &Slot| {
            slot.column().map(|c| (c.name.clone(), c.traits.data_type.clone().unwrap_or_default()))
        };
        let members = slots.iter().map(member).collect::<Option<_>>();
        let digest = slots.iter().fold(Digest::of("row"), |digest, slot| digest.and(slot.digest()));
        let info = Traits::unknown(digest)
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
