//! Imports the values of variables, and a trigger's rows, into a statement's graph.

use std::rc::Rc;

use sqlparser::ast::Ident;

use super::graph::{Derivation, GraphNode, Input, NodeId, Projection};
use super::relation::{Column, FromItem, OuterScope, Relation, Scope, columns, open_columns};
use super::value_info::{Digest, ValueInfo};
use super::{Binder, ReadId, TableRead};
use crate::catalog::{Flow, Name, TableRef, UnlistedReason, ValueLineage};
use crate::ledger::{Class, Transform};
use crate::sql::dialect::BareNames;
use crate::sql::variables::{parameter_key, variable_key};

/// A routine's parameters, and what one call passes for each.
pub type CallArguments<'p> = (&'p TableRef, &'p [(Name, NodeId)]);

impl<'a> Binder<'a> {
    /// Runs `bind` with a trigger's NEW and OLD in scope.
    pub fn with_trigger_scope<T>(
        &mut self,
        bind: impl FnOnce(&mut Self, OuterScope<'_, 'a>) -> T,
    ) -> T {
        let Some(trigger) = &self.cx.variables.trigger else { return bind(self, None) };
        let slots = self.trigger_relation(self.start).map(|table| table.slots).unwrap_or_default();
        let names = trigger.rows.iter().flat_map(|row| [row.clone(), Name::new(format!(":{row}"))]);
        let item =
            |name: Name| FromItem::alias(name.clone(), slots.clone(), Digest::of(name.text()));
        let items: Vec<_> = names.map(item).collect();
        bind(self, Some(&Scope { items: &items, ..Scope::empty(None) }))
    }

    pub fn trigger_relation(&mut self, at: u32) -> Option<Relation> {
        let trigger = self.cx.variables.trigger.as_ref()?;
        let read = self.read_of(&trigger.table)?;
        Some(self.relation_of(read, self.cx.tables.definition(&trigger.table), at))
    }

    pub fn read_of(&mut self, table: &TableRef) -> Option<ReadId> {
        let (name, unlisted) = match (self.cx.tables.definition(table), table) {
            (Some(known), _) => (known.address.name.clone(), known.unlisted.clone()),
            (None, TableRef::Assumed(address)) => {
                (address.name.clone(), Some(UnlistedReason::undefined(address)))
            }
            (None, _) => return None,
        };
        Some(self.record_read(TableRead {
            table: table.clone(),
            name,
            class: Class::Verified,
            unlisted,
        }))
    }

    /// Adds a stored value to the graph. Returns its node and the node of its row dependencies.
    pub fn import_value(
        &mut self,
        value: &ValueLineage,
        passed: Option<CallArguments>,
    ) -> (NodeId, NodeId) {
        let mut inputs = Vec::new();
        let mut rows = Vec::new();
        self.charge_work(value.flows.len() * 8);
        for flow in &value.flows {
            let node = self.import_flow(flow, passed);
            if flow.to.is_some() { inputs.push(node) } else { rows.push(node) }
        }
        if value.flows.iter().any(|flow| flow.hop.volatile) {
            inputs.push(self.graph.add(GraphNode::Volatile));
        }
        for pending_gap in &value.gaps {
            self.gaps.push(pending_gap.clone());
            inputs.push(self.graph.add(GraphNode::Gap(self.gaps.len() - 1)));
        }
        (self.merge(inputs, Derivation::COPY), self.merge(rows, Derivation::COPY))
    }

    pub fn import_flow(
        &mut self,
        Flow { table, from, to, nested: within, hop }: &Flow,
        passed: Option<CallArguments>,
    ) -> NodeId {
        let source = match (passed.filter(|(own, _)| *own == table), from) {
            (Some((_, arguments)), _) => {
                let given = arguments.iter().filter(|(name, _)| from.as_ref() == Some(name));
                self.merge(given.map(|(_, node)| *node), Derivation::COPY)
            }
            _ => {
                let Some(read) = self.read_of(table) else { return NodeId::CONSTANT };
                self.graph.add(match (from, to) {
                    (Some(column), _) => GraphNode::Column(read, column.clone()),
                    (None, Some(_)) => GraphNode::Unlisted(read),
                    (None, None) => GraphNode::Rows(read),
                })
            }
        };
        let mut wrap = |node, part| {
            self.graph.merge(vec![Input::new(node, Derivation::COPY).projection(part)])
        };
        let taken = within
            .from
            .iter()
            .fold(source, |node, name| wrap(node, Projection::GetMember(name.clone())));
        if taken == NodeId::CONSTANT {
            return taken;
        }
        let derivation = Derivation {
            transform: hop.transform,
            class: hop.class,
            whole: hop.whole,
            lossy: hop.lossy,
        };
        let input = Input::new(taken, derivation)
            .projection(Projection::AllExcept(hop.except.iter().cloned().collect()));
        let cited = self.graph.add(GraphNode::Precomputed(hop.evidence.clone(), input));
        self.wrap_in_struct(cited, &within.to)
    }

    /// The variable of this name, as a column.
    pub fn variable_column(&mut self, name: &str) -> Option<Rc<Column>> {
        let value = &self.cx.variables.get(name)?.value;
        if let Some(known) = self.variable_columns.get(&variable_key(name)) {
            return Some(known.clone());
        }
        let (node, rows) = self.import_value(value, None);
        self.row_dependencies.push(rows);
        let info = ValueInfo::unknown(Digest(value.digest)).typed(value.data_type.clone());
        let column = Rc::new(Column::new(Name::new(name), node, info));
        self.variable_columns.insert(variable_key(name), column.clone());
        Some(column)
    }

    /// Resolves the start of a dotted name to a variable, unless it means a column. Also returns
    /// the number of name parts used.
    pub fn resolve_variable(
        &mut self,
        idents: &[Ident],
        names: &[Name],
        scope: &Scope,
    ) -> Option<(Rc<Column>, usize)> {
        if idents[0].value.starts_with(':')
            && let Some(column) =
                self.variable_column(&parameter_key("?", self.offset_of(&idents[0])))
        {
            return Some((column, 1));
        }
        // A block's label or a routine's name may stand before a variable.
        let (first, name) = (&idents[0].value, &names[0]);
        let is_qualifier = |level: &Scope| level.item(&names[..1]).is_some();
        if names.len() > 1
            && self.cx.variables.get(first).is_none()
            && !self.dialect.dotted_members
            && !scope.levels().any(is_qualifier)
        {
            let column = self.variable_column(&idents[1].value)?;
            if !self.cx.variables.get(&idents[1].value)?.shadows {
                return Some((column, 2));
            }
            let node =
                self.unsupported(self.offset_of(&idents[0]), "a variable that an inner one hides");
            return Some((Column::new(names[1].clone(), node, ValueInfo::default()).into(), 2));
        }
        let variable = self.cx.variables.get(first)?;
        let slots = || scope.levels().flat_map(|level| [level.slots, level.aliases]);
        let is_listed = slots().flat_map(columns).any(|column| column.name.eq_ignore_case(name))
            || scope.levels().any(|level| level.item(&names[..1]).is_some());
        let may_be_column = slots().flat_map(open_columns).any(|open| open.may_hold(name));
        let is_marked =
            first.starts_with(['@', ':', '$']) || names.len() > 1 && !self.dialect.dotted_members;
        let class = match self.dialect.scripting.bare_names {
            _ if is_marked || !(is_listed || may_be_column) => Class::Verified,
            BareNames::Variable => Class::Verified,
            _ if is_listed => return None,
            BareNames::Refused => Class::Verified,
            BareNames::Marked if self.cx.variables.in_block => return None,
            // An unassigned variable is unlikely to be meant, so the name is a column.
            _ if variable.value.digest == 0 => return None,
            _ => Class::Inferred,
        };
        if let [_, method] = names
            && self.dialect.words.collection_methods.has(method.text())
        {
            return Some((
                Column::new(method.clone(), NodeId::CONSTANT, ValueInfo::default()).into(),
                2,
            ));
        }
        let column = self.variable_column(first)?;
        let column = self.cap_class(column, class);
        let Some(member) = names.get(1) else { return Some((column, 1)) };
        let (node, info) =
            self.member_with_transform((column.node, column.info.clone()), member, Transform::Copy);
        Some((Column::new(member.clone(), node, info).into(), 2))
    }

    /// Adds the row dependencies of the variables read and, if `is_guarded`, the enclosing
    /// conditions.
    pub fn add_control_dependencies(
        &mut self,
        mut relation: Relation,
        is_guarded: bool,
    ) -> Relation {
        let mut nodes = vec![relation.rows.node];
        if is_guarded {
            for guard in &self.cx.variables.guards {
                let (node, rows) = self.import_value(guard, None);
                nodes.push(self.merge([node, rows], Derivation::of(Transform::Filter)));
                let guarded = relation.rows.digest.and(Digest(guard.digest));
                self.alias_part(relation.rows.digest, guarded);
                relation.rows.digest = guarded;
            }
        }
        nodes.extend(&self.row_dependencies);
        relation.rows.node = self.merge(nodes, Derivation::COPY);
        relation
    }
}
