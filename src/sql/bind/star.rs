//! Expands stars, with their EXCLUDE, EXCEPT, ILIKE, REPLACE and RENAME modifiers.

use sqlparser::ast::{
    ExcludeSelectItem, Ident, IdentWithAlias, ObjectName, RenameSelectItem,
    WildcardAdditionalOptions,
};

use super::Binder;
use super::graph::{Derivation, GraphNode, NodeId};
use super::relation::{Column, OpenColumns, Scope, Slot, remove_column};
use super::resolve::Binding;
use super::value_info::ValueInfo;
use crate::catalog::UnlistedReason;
use crate::ledger::Transform;
use crate::sql::tokens;

impl<'a> Binder<'a> {
    /// What `name.*` stands for: an item's columns, or a struct's members.
    pub fn qualified_star_slots(&mut self, name: &ObjectName, scope: &Scope<'_, 'a>) -> Vec<Slot> {
        let idents: Vec<Ident> =
            name.0.iter().filter_map(|part| part.as_ident().cloned()).collect();
        let names: Vec<_> = idents.iter().map(|ident| self.name(ident)).collect();
        let item = scope.levels().find_map(|level| level.item(&names));
        match item {
            Some(item)
                if self.dialect.dotted_members
                    && let Some(value) = &item.value =>
            {
                self.struct_columns((value.node, value.info.clone()))
            }
            Some(item) => item.slots.clone(),
            None if idents.is_empty() => self.opaque_relation(self.start, "a computed name").slots,
            None => {
                let mut inputs = Vec::new();
                let info = self.bind_reference(&idents, scope, Derivation::COPY, &mut inputs);
                let node = self.graph.merge(inputs);
                // A record's fields are the columns of a row, so reading them is a plain copy.
                let is_record = self.cx.variables.get(&idents[0].value).is_some();
                self.struct_columns_with_transform(
                    (node, info),
                    if is_record { Transform::Copy } else { Transform::Extract },
                )
            }
        }
    }

    /// The members of a struct, as columns.
    pub fn struct_columns(&mut self, value: (NodeId, ValueInfo)) -> Vec<Slot> {
        self.struct_columns_with_transform(value, Transform::Extract)
    }

    pub fn struct_columns_with_transform(
        &mut self,
        value: (NodeId, ValueInfo),
        transform: Transform,
    ) -> Vec<Slot> {
        let Some(members) = value.1.data_type.as_ref().and_then(|known| known.members.clone())
        else {
            let why = UnlistedReason {
                cause: "the members of a struct are not listed anywhere".into(),
                next: "declare the struct's type, or name the members in the query".into(),
            };
            let node = self.merge([value.0], Derivation::COPY.through_whole(transform));
            let why = (node != NodeId::CONSTANT).then(|| why.into());
            return vec![OpenColumns::new(node, why, value.1.digest).into()];
        };
        let column = |(name, _): &(crate::catalog::Name, _)| {
            let (node, info) = self.member_with_transform(value.clone(), name, transform);
            Column::new(name.clone(), node, info).into()
        };
        members.iter().map(column).collect()
    }

    /// Passes slots through the star at this offset.
    pub fn pass_through_star(&mut self, mut slots: Vec<Slot>, at: u32) -> Vec<Slot> {
        if !self.charge_work(slots.len() * 4) {
            return Vec::new();
        }
        for slot in &mut slots {
            let node = match slot.node() {
                NodeId::CONSTANT => NodeId::CONSTANT,
                node => self.graph.add(GraphNode::Star(node, at)),
            };
            *slot = match slot {
                Slot::Column(column) => {
                    Column { node, at: Some(at), ..Column::clone(column) }.into()
                }
                Slot::Open(open) => {
                    OpenColumns { node, at: Some(at), ..OpenColumns::clone(open) }.into()
                }
            };
        }
        slots
    }

    pub fn bind_star(
        &mut self,
        mut slots: Vec<Slot>,
        options: &'a WildcardAdditionalOptions,
        scope: &Scope<'_, 'a>,
    ) -> Vec<Slot> {
        let at = tokens::offset(options.wildcard_token.0.span).unwrap_or(self.start);
        self.leave_out(&mut slots, options, scope);
        slots.retain(|slot| !slot.is_hidden());
        let mut slots = self.pass_through_star(slots, at);
        for item in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            let (node, info) = self.bind_step(&item.expr, scope, Derivation::COPY);
            let column = Column {
                at: Some(self.offset_of(&item.column_name)),
                ..Column::new(self.name(&item.column_name), node, info)
            };
            self.replace_column(&mut slots, &column.name.clone(), column);
        }
        let renames = match &options.opt_rename {
            Some(RenameSelectItem::Single(one)) => std::slice::from_ref(one),
            Some(RenameSelectItem::Multiple(many)) => many,
            None => &[],
        };
        self.apply_renames(&mut slots, renames);
        slots
    }

    /// Applies a star's EXCLUDE, EXCEPT and ILIKE.
    pub fn leave_out(
        &mut self,
        slots: &mut Vec<Slot>,
        options: &WildcardAdditionalOptions,
        scope: &Scope<'_, 'a>,
    ) {
        if let Some(excluded) = &options.opt_exclude {
            self.apply_exclude(slots, excluded, scope);
        }
        for ident in options
            .opt_except
            .iter()
            .flat_map(|e| [&e.first_element].into_iter().chain(&e.additional_elements))
        {
            self.exclude_column(slots, ident);
        }
        if let Some(ilike) = &options.opt_ilike {
            let fits = like_pattern(&ilike.pattern);
            slots.retain(|slot| {
                slot.column()
                    .is_none_or(|c| fits.as_ref().is_some_and(|f| f.is_match(c.name.text())))
            });
        }
    }

    /// All renames happen at once, so one may take the name that another gives up.
    pub fn apply_renames(&mut self, slots: &mut Vec<Slot>, renames: &[IdentWithAlias]) {
        let before = slots.clone();
        for rename in renames {
            let old = self.name(&rename.ident);
            let at = self.offset_of(&rename.ident);
            let found = self.find_in_slots(&before, &old);
            let column = self.column_for_binding(found, &old, at, &before);
            self.record_site(&column, at);
            let renamed = column.renamed(self.name(&rename.alias));
            match before
                .iter()
                .position(|slot| slot.column().is_some_and(|c| c.name.eq_ignore_case(&old)))
            {
                Some(index) => {
                    slots[index] = Column { has_position: column.has_position, ..renamed }.into()
                }
                None => self.replace_column(slots, &old, renamed),
            }
        }
    }

    /// Puts a column in the place of the one called `old`, which may be among the unknown ones.
    pub fn replace_column(
        &mut self,
        slots: &mut Vec<Slot>,
        old: &crate::catalog::Name,
        column: Column,
    ) {
        match slots
            .iter()
            .position(|slot| slot.column().is_some_and(|c| c.name.eq_ignore_case(old)))
        {
            Some(index) => {
                let placed = slots[index].column().is_some_and(|old| old.has_position);
                slots[index] = Column { has_position: placed, ..column }.into();
            }
            None => {
                remove_column(slots, old);
                slots.push(Column { has_position: false, ..column }.into());
            }
        }
    }

    pub fn apply_exclude(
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
                [ident] => self.exclude_column(slots, ident),
                // `except (p.status)` keeps the other table's `status`.
                _ => {
                    let names: Vec<_> = idents.iter().map(|ident| self.name(ident)).collect();
                    let Some((column, _)) = self
                        .resolve_column(&idents, &names, scope)
                        .filter(|found| found.1 == names.len())
                    else {
                        continue;
                    };
                    let before = slots.len();
                    slots.retain(|slot| slot.node() != column.node);
                    if slots.len() == before {
                        remove_column(slots, &column.name);
                    }
                }
            }
        }
    }

    pub fn exclude_column(&mut self, slots: &mut Vec<Slot>, ident: &Ident) {
        let (name, at) = (self.name(ident), self.offset_of(ident));
        match self.find_in_slots(slots, &name) {
            Binding::Ambiguous(_) => {}
            found => {
                let column = self.column_for_binding(found, &name, at, slots);
                self.record_site(&column, at);
            }
        }
        remove_column(slots, &name);
    }
}

/// A pattern of LIKE, for names in any case.
pub fn like_pattern(pattern: &str) -> Option<regex::Regex> {
    regex::Regex::new(&format!(
        "(?i)^{}$",
        regex::escape(pattern).replace('%', ".*").replace('_', ".")
    ))
    .ok()
}
