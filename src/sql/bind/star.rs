//! Expands stars, with their EXCLUDE, EXCEPT, ILIKE, REPLACE and RENAME modifiers.

use sqlparser::ast::{
    ExcludeSelectItem, Ident, IdentWithAlias, ObjectName, RenameSelectItem,
    WildcardAdditionalOptions,
};

use super::Binder;
use super::graph::{Node, NodeId, Way};
use super::relation::{Column, Open, Scope, Slot, without};
use super::resolve::Binding;
use super::traits::Traits;
use crate::catalog::Unlisted;
use crate::ledger::Transform;
use crate::sql::tokens;

impl<'a> Binder<'a> {
    /// What `name.*` stands for: an item's columns, or a struct's members.
    pub fn starred(&mut self, name: &ObjectName, scope: &Scope<'_, 'a>) -> Vec<Slot> {
        let idents: Vec<Ident> =
            name.0.iter().filter_map(|part| part.as_ident().cloned()).collect();
        let names: Vec<_> = idents.iter().map(|ident| self.name(ident)).collect();
        let item = scope.levels().find_map(|level| level.item(&names));
        match item {
            Some(item)
                if self.dialect.dotted_members
                    && let Some(value) = &item.value =>
            {
                self.members((value.node, value.traits.clone()))
            }
            Some(item) => item.slots.clone(),
            None if idents.is_empty() => self.opaque_relation(self.start, "a computed name").slots,
            None => {
                let mut inputs = Vec::new();
                let info = self.reference(&idents, scope, Way::COPY, &mut inputs);
                let node = self.graph.merge(inputs);
                // A record's fields are the columns of a row, so reading them is a plain copy.
                let is_record = self.cx.variables.get(&idents[0].value).is_some();
                self.members_by(
                    (node, info),
                    if is_record { Transform::Copy } else { Transform::Extract },
                )
            }
        }
    }

    /// The members of a struct, as columns.
    pub fn members(&mut self, value: (NodeId, Traits)) -> Vec<Slot> {
        self.members_by(value, Transform::Extract)
    }

    pub fn members_by(&mut self, value: (NodeId, Traits), transform: Transform) -> Vec<Slot> {
        let Some(members) = value.1.data_type.as_ref().and_then(|known| known.members.clone())
        else {
            let why = Unlisted {
                cause: "the members of a struct are not listed anywhere".into(),
                next: "declare the struct's type, or name the members in the query".into(),
            };
            let node = self.merge([value.0], Way::COPY.keeping(transform));
            let why = (node != NodeId::NOTHING).then(|| why.into());
            return vec![Open::new(node, why, value.1.digest).into()];
        };
        let column = |(name, _): &(crate::catalog::Name, _)| {
            let (node, info) = self.member_by(value.clone(), name, transform);
            Column::new(name.clone(), node, info).into()
        };
        members.iter().map(column).collect()
    }

    /// Passes slots through the star at this offset.
    pub fn pass(&mut self, mut slots: Vec<Slot>, at: u32) -> Vec<Slot> {
        if !self.spend(slots.len() * 4) {
            return Vec::new();
        }
        for slot in &mut slots {
            let node = match slot.node() {
                NodeId::NOTHING => NodeId::NOTHING,
                node => self.graph.add(Node::Star(node, at)),
            };
            *slot = match slot {
                Slot::Column(column) => {
                    Column { node, at: Some(at), ..Column::clone(column) }.into()
                }
                Slot::Open(open) => Open { node, at: Some(at), ..Open::clone(open) }.into(),
            };
        }
        slots
    }

    pub fn star(
        &mut self,
        mut slots: Vec<Slot>,
        options: &'a WildcardAdditionalOptions,
        scope: &Scope<'_, 'a>,
    ) -> Vec<Slot> {
        let at = tokens::offset(options.wildcard_token.0.span).unwrap_or(self.start);
        if let Some(excluded) = &options.opt_exclude {
            self.exclude(&mut slots, excluded, scope);
        }
        for ident in options
            .opt_except
            .iter()
            .flat_map(|e| [&e.first_element].into_iter().chain(&e.additional_elements))
        {
            self.leave_out(&mut slots, ident);
        }
        if let Some(ilike) = &options.opt_ilike {
            let pattern = regex::escape(&ilike.pattern).replace('%', ".*").replace('_', ".");
            let fits = regex::Regex::new(&format!("(?i)^{pattern}$")).ok();
            slots.retain(|slot| {
                slot.column()
                    .is_none_or(|c| fits.as_ref().is_some_and(|f| f.is_match(c.name.text())))
            });
        }
        let mut slots = self.pass(slots, at);
        for item in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            let (node, info) = self.step(&item.expr, scope, Way::COPY);
            let column = Column {
                at: Some(self.at(&item.column_name)),
                ..Column::new(self.name(&item.column_name), node, info)
            };
            self.substitute(&mut slots, &column.name.clone(), column);
        }
        let renames = match &options.opt_rename {
            Some(RenameSelectItem::Single(one)) => std::slice::from_ref(one),
            Some(RenameSelectItem::Multiple(many)) => many,
            None => &[],
        };
        self.rename_all(&mut slots, renames);
        slots
    }

    /// All renames happen at once, so one may take the name that another gives up.
    pub fn rename_all(&mut self, slots: &mut Vec<Slot>, renames: &[IdentWithAlias]) {
        let before = slots.clone();
        for rename in renames {
            let old = self.name(&rename.ident);
            let at = self.at(&rename.ident);
            let found = self.among(&before, &old);
            let column = self.take(found, &old, at, &before);
            self.site(&column, at);
            let renamed = column.renamed(self.name(&rename.alias));
            match before
                .iter()
                .position(|slot| slot.column().is_some_and(|c| c.name.resembles(&old)))
            {
                Some(index) => slots[index] = Column { placed: column.placed, ..renamed }.into(),
                None => self.substitute(slots, &old, renamed),
            }
        }
    }

    /// Puts a column in the place of the one called `old`, which may be among the unknown ones.
    pub fn substitute(
        &mut self,
        slots: &mut Vec<Slot>,
        old: &crate::catalog::Name,
        column: Column,
    ) {
        match slots.iter().position(|slot| slot.column().is_some_and(|c| c.name.resembles(old))) {
            Some(index) => {
                let placed = slots[index].column().is_some_and(|old| old.placed);
                slots[index] = Column { placed, ..column }.into();
            }
            None => {
                without(slots, old);
                slots.push(Column { placed: false, ..column }.into());
            }
        }
    }

    pub fn exclude(
        &mut self,
        slots: &mut Vec<Slot>,
        excluded: &ExcludeSelectItem,
        scope: &Scope<'_, 'a>,
    ) {
        let names = match excluded {
            ExcludeSelectItem::Single(one) => std::slice::from_ref(one),
            ExcludeSelectItem::Multiple(many) => many,
        };
        for name in names {
            let idents: Vec<Ident> =
                name.0.iter().filter_map(|part| part.as_ident().cloned()).collect();
            match &idents[..] {
                [] => {}
                [ident] => self.leave_out(slots, ident),
                // `except (p.status)` keeps the other table's `status`.
                _ => {
                    let names: Vec<_> = idents.iter().map(|ident| self.name(ident)).collect();
                    let Some((column, _)) =
                        self.locate(&idents, &names, scope).filter(|found| found.1 == names.len())
                    else {
                        continue;
                    };
                    let before = slots.len();
                    slots.retain(|slot| slot.node() != column.node);
                    if slots.len() == before {
                        without(slots, &column.name);
                    }
                }
            }
        }
    }

    pub fn leave_out(&mut self, slots: &mut Vec<Slot>, ident: &Ident) {
        let (name, at) = (self.name(ident), self.at(ident));
        match self.among(slots, &name) {
            Binding::Candidates(_) => {}
            found => {
                let column = self.take(found, &name, at, slots);
                self.site(&column, at);
            }
        }
        without(slots, &name);
    }
}
