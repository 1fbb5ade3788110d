//! Imports the values of variables, and a trigger's rows, into a statement's graph.

use std::rc::Rc;

use sqlparser::ast::Ident;

use super::graph::{Input, Node, NodeId, Part, Way};
use super::relation::{Column, Item, Outer, Relation, Scope, columns, opens};
use super::traits::{Digest, Traits};
use super::{Binder, Read, ReadId};
use crate::catalog::{Flow, Name, TableRef, Unlisted, Value};
use crate::ledger::{Class, Transform};
use crate::sql::dialect::BareNames;
use crate::sql::variables::{key, placeholder};

/// A routine's parameters, and what one call passes for each.
pub type Passed<'p> = (&'p TableRef, &'p [(Name, NodeId)]);

impl<'a> Binder<'a> {
    /// Runs `bind` with a trigger's NEW and OLD in scope.
    pub fn in_program<T>(&mut self, bind: impl FnOnce(&mut Self, Outer<'_, 'a>) -> T) -> T {
        let Some(trigger) = &self.cx.variables.trigger else { return bind(self, None) };
        let slots = self.trigger_relation(self.start).map(|table| table.slots).unwrap_or_default();
        let names = trigger.rows.iter().flat_map(|row| [row.clone(), Name::new(format!(":{row}"))]);
        let item = |name: Name| Item::alias(name.clone(), slots.clone(), Digest::of(name.text()));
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
                (address.name.clone(), Some(Unlisted::undefined(address)))
            }
            (None, _) => return None,
        };
        Some(self.note_read(Read { table: table.clone(), name, class: Class::Verified, unlisted }))
    }

    /// Adds a stored value to the graph. Returns its node and the node of its row dependencies.
    pub fn recall(&mut self, value: &Value, passed: Option<Passed>) -> (NodeId, NodeId) {
        let mut inputs = Vec::new();
        let mut rows = Vec::new();
        self.spend(value.flows.len() * 8);
        for flow in &value.flows {
            let node = self.recall_flow(flow, passed);
            if flow.to.is_some() { inputs.push(node) } else { rows.push(node) }
        }
        if value.flows.iter().any(|flow| flow.hop.volatile) {
            inputs.push(self.graph.add(Node::Volatile));
        }
        for pending_gap in &value.doubts {
            self.doubts.push(pending_gap.clone());
            inputs.push(self.graph.add(Node::Doubt(self.doubts.len() - 1)));
        }
        (self.merge(inputs, Way::COPY), self.merge(rows, Way::COPY))
    }

    fn recall_flow(
        &mut self,
        Flow { table, from, to, within, hop }: &Flow,
        passed: Option<Passed>,
    ) -> NodeId {
        let source = match (passed.filter(|(own, _)| *own == table), from) {
            (Some((_, arguments)), _) => {
                let given = arguments.iter().filter(|(name, _)| from.as_ref() == Some(name));
                self.merge(given.map(|(_, node)| *node), Way::COPY)
            }
            _ => {
                let Some(read) = self.read_of(table) else { return NodeId::NOTHING };
                self.graph.add(match (from, to) {
                    (Some(column), _) => Node::Column(read, column.clone()),
                    (None, Some(_)) => Node::Unlisted(read),
                    (None, None) => Node::Rows(read),
                })
            }
        };
        let mut wrap = |node, part| self.graph.merge(vec![Input::new(node, Way::COPY).part(part)]);
        let taken =
            within.from.iter().fold(source, |node, name| wrap(node, Part::Take(name.clone())));
        if taken == NodeId::NOTHING {
            return taken;
        }
        let derivation =
            Way { transform: hop.transform, class: hop.class, whole: hop.whole, lossy: hop.lossy };
        let input =
            Input::new(taken, derivation).part(Part::Rest(hop.except.iter().cloned().collect()));
        let cited = self.graph.add(Node::Cited(hop.evidence.clone(), input));
        self.within(cited, &within.to)
    }

    /// The variable of this name, as a column.
    pub fn variable(&mut self, name: &str) -> Option<Rc<Column>> {
        let value = &self.cx.variables.get(name)?.value;
        if let Some(known) = self.recalled.get(&key(name)) {
            return Some(known.clone());
        }
        let (node, rows) = self.recall(value, None);
        self.steering.push(rows);
        let info = Traits::unknown(Digest(value.digest)).typed(value.data_type.clone());
        let column = Rc::new(Column::new(Name::new(name), node, info));
        self.recalled.insert(key(name), column.clone());
        Some(column)
    }

    /// Resolves the start of a dotted name to a variable, unless it means a column. Also returns
    /// the number of name parts used.
    pub fn locate_variable(
        &mut self,
        idents: &[Ident],
        names: &[Name],
        scope: &Scope,
    ) -> Option<(Rc<Column>, usize)> {
        if idents[0].value.starts_with(':')
            && let Some(column) = self.variable(&placeholder("?", self.at(&idents[0])))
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
            let column = self.variable(&idents[1].value)?;
            if !self.cx.variables.get(&idents[1].value)?.hides {
                return Some((column, 2));
            }
            let node = self.unsupported(self.at(&idents[0]), "a variable that an inner one hides");
            return Some((Column::new(names[1].clone(), node, Traits::default()).into(), 2));
        }
        let variable = self.cx.variables.get(first)?;
        let slots = || scope.levels().flat_map(|level| [level.slots, level.aliases]);
        let is_listed = slots().flat_map(columns).any(|column| column.name.resembles(name))
            || scope.levels().any(|level| level.item(&names[..1]).is_some());
        let may_be_column = slots().flat_map(opens).any(|open| open.may_hold(name));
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
                Column::new(method.clone(), NodeId::NOTHING, Traits::default()).into(),
                2,
            ));
        }
        let column = self.variable(first)?;
        let column = self.at_most(column, class);
        let Some(member) = names.get(1) else { return Some((column, 1)) };
        let (node, info) =
            self.member_by((column.node, column.traits.clone()), member, Transform::Copy);
        Some((Column::new(member.clone(), node, info).into(), 2))
    }

    /// Adds the row dependencies of the variables read and, if `is_guarded`, the enclosing
    /// conditions.
    pub fn steered(&mut self, mut relation: Relation, is_guarded: bool) -> Relation {
        let mut nodes = vec![relation.rows.node];
        if is_guarded {
            for guard in &self.cx.variables.guards {
                let (node, rows) = self.recall(guard, None);
                nodes.push(self.merge([node, rows], Way::of(Transform::Filter)));
                relation.rows.digest = relation.rows.digest.and(Digest(guard.digest));
            }
        }
        nodes.extend(&self.steering);
        relation.rows.node = self.merge(nodes, Way::COPY);
        relation
    }
}
