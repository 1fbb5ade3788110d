//! Binds whole queries: WITH, the body, ORDER BY and LIMIT.

use std::ops::ControlFlow;
use std::rc::Rc;

use sqlparser::ast::{Cte, ForClause, Query, SetExpr, SetOperator, With};

use super::Binder;
use super::graph::{NodeId, Way};
use super::relation::{Column, Open, Outer, Relation, Rows, Scope, Slot, Sources};
use super::traits::{Digest, Traits};
use crate::catalog::{Name, TableName};
use crate::ledger::Transform;

impl<'a> Binder<'a> {
    pub fn query(&mut self, query: &'a Query, outer: Outer<'_, 'a>) -> Relation {
        self.scoped(query, outer, |binder| match &*query.body {
            // ORDER BY may name the select's input, so the two are bound together.
            SetExpr::Select(select) => binder.select(select, Some(query), outer),
            body => {
                let relation = binder.body(body, outer);
                binder.ordered(relation, query, outer)
            }
        })
    }

    /// Runs `bind` with the query's CTEs in scope.
    fn scoped(
        &mut self,
        query: &'a Query,
        outer: Outer<'_, 'a>,
        bind: impl FnOnce(&mut Self) -> Relation,
    ) -> Relation {
        self.nested(
            |_| Relation::of(Vec::new()),
            |binder| {
                let outer_ctes = binder.ctes.len();
                if let Some(with) = &query.with {
                    binder.with(with, outer);
                }
                let mut relation = bind(binder);
                if !query.pipe_operators.is_empty() {
                    let items = std::mem::take(&mut binder.latest_items);
                    relation = binder.piped(relation, items, &query.pipe_operators, outer);
                }
                // FOR XML and FOR JSON make one document of all the rows.
                if matches!(query.for_clause, Some(ForClause::Xml { .. } | ForClause::Json { .. }))
                {
                    let (node, info) = binder.row_of(&relation.slots);
                    let node = binder.merge([node], Way::of(Transform::Aggregate));
                    relation.slots = vec![
                        Column::new(Name::new("document"), node, Traits::unknown(info.digest))
                            .into(),
                    ];
                }
                binder.ctes.truncate(outer_ctes);
                relation
            },
        )
    }

    fn ordered(&mut self, relation: Relation, query: &'a Query, outer: Outer<'_, 'a>) -> Relation {
        let mut sources = Sources::default();
        sources.steer(relation.rows);
        let scope = Scope { slots: &relation.slots, ..Scope::empty(outer) };
        for rows in self.order_and_limit(query, &relation.slots, &scope) {
            sources.steer(rows);
        }
        Relation { rows: self.rows_of(&sources), slots: relation.slots }
    }

    pub fn rows_of(&mut self, sources: &Sources) -> Rows {
        Rows { node: self.merge(sources.rows.iter().copied(), Way::COPY), digest: sources.digest }
    }

    pub fn body(&mut self, body: &'a SetExpr, outer: Outer<'_, 'a>) -> Relation {
        match body {
            SetExpr::Select(select) => self.select(select, None, outer),
            SetExpr::Query(query) => self.query(query, outer),
            SetExpr::Values(values) => self.values(values, outer),
            SetExpr::SetOperation { .. } => {
                let (first, rest) = super::set::branches(body);
                let first = self.body(first, outer);
                self.set_operation(first, &rest, outer)
            }
            SetExpr::Insert(statement)
            | SetExpr::Update(statement)
            | SetExpr::Delete(statement)
            | SetExpr::Merge(statement) => self.statement(statement, outer),
            SetExpr::Table(table) => {
                let idents = || [&table.schema_name, &table.table_name].into_iter().flatten();
                let at = idents().last().map_or(self.start, |ident| self.at(ident));
                let Some(name) = TableName::new(idents().map(|ident| self.name(ident)).collect())
                else {
                    return self.opaque_relation(at, "this kind of query");
                };
                let relation = self.named_relation(&name, at);
                Relation { slots: self.pass(relation.slots, at), rows: relation.rows }
            }
        }
    }

    /// A relation of which nothing is known, because of a construct that is not followed.
    pub fn opaque_relation(&mut self, at: u32, what: &str) -> Relation {
        let node = self.unsupported(at, what);
        let digest = Digest::of(what);
        Relation { slots: vec![Open::new(node, None, digest).into()], rows: Rows { node, digest } }
    }

    fn with(&mut self, with: &'a With, outer: Outer<'_, 'a>) {
        let ctes = if with.recursive {
            self.in_order_of_use(&with.cte_tables)
        } else {
            with.cte_tables.iter().collect()
        };
        for cte in ctes {
            let name = self.name(&cte.alias.name);
            let names: Vec<_> =
                cte.alias.columns.iter().map(|column| self.name(&column.name)).collect();
            let relation = if with.recursive || self.dialect.implicit_recursion {
                self.recursive(&name, &names, &cte.query, outer)
            } else {
                self.query(&cte.query, outer)
            };
            let relation = self.rename(relation, &names, self.at(&cte.alias.name));
            self.ctes.push((name, Rc::new(relation)));
        }
    }

    /// Under RECURSIVE a CTE may read one that is written after it.
    fn in_order_of_use(&self, ctes: &'a [Cte]) -> Vec<&'a Cte> {
        let indexes: rustc_hash::FxHashMap<_, _> =
            ctes.iter().enumerate().map(|(i, cte)| (self.name(&cte.alias.name), i)).collect();
        let mut graph = petgraph::Graph::<(), ()>::new();
        let nodes: Vec<_> = ctes.iter().map(|_| graph.add_node(())).collect();
        let mut looks_ahead = false;
        for (index, cte) in ctes.iter().enumerate() {
            let _ = super::visit::relations(&cte.query, |name| {
                let used = self.table_name(name).filter(|(name, _)| name.qualifiers().is_empty());
                if let Some(&used) = used
                    .and_then(|(name, _)| indexes.get(name.last()))
                    .filter(|&&used| used != index)
                {
                    graph.add_edge(nodes[used], nodes[index], ());
                    looks_ahead |= used > index;
                }
                ControlFlow::<()>::Continue(())
            });
        }
        let order = petgraph::algo::toposort(&graph, None).ok().filter(|_| looks_ahead);
        order.unwrap_or(nodes).into_iter().map(|node| &ctes[node.index()]).collect()
    }

    /// A query whose later branches may read its own result as `name`. That makes a cycle in the
    /// graph, and following the graph then reaches the fixed point.
    pub fn recursive(
        &mut self,
        name: &Name,
        names: &[Name],
        query: &'a Query,
        outer: Outer<'_, 'a>,
    ) -> Relation {
        match &*query.body {
            SetExpr::SetOperation { op: SetOperator::Union, .. } => {}
            SetExpr::Query(inner) if query.with.is_none() && query.order_by.is_none() => {
                return self.recursive(name, names, inner, outer);
            }
            _ => return self.query(query, outer),
        }
        self.scoped(query, outer, |binder| {
            let (first, rest) = super::set::branches(&query.body);
            let anchor = binder.body(first, outer);
            let anchor = binder.rename(anchor, names, binder.start);
            let slots: Vec<_> = anchor.slots.iter().map(|slot| binder.promised(slot)).collect();
            let rows = Rows { node: binder.graph.promise(), digest: Digest::of("recursion") };
            let promises: Vec<_> = slots.iter().map(Slot::node).collect();
            binder.ctes.push((name.clone(), Rc::new(Relation { slots, rows })));
            let result = binder.set_operation(anchor, &rest, outer);
            for (promise, slot) in promises.into_iter().zip(&result.slots) {
                binder.graph.fulfil(promise, slot.node());
            }
            binder.graph.fulfil(rows.node, result.rows.node);
            binder.ordered(result, query, outer)
        })
    }

    fn promised(&mut self, slot: &Slot) -> Slot {
        let node: NodeId = self.graph.promise();
        match slot {
            Slot::Column(column) => {
                // Later rounds may bring nulls that the first does not.
                let info = Traits {
                    nullable: column.traits.nullable.filter(|&null| null),
                    ..column.traits.clone()
                };
                Column { node, traits: info, origin: None, ..Column::clone(column) }.into()
            }
            Slot::Open(open) => Open { node, ..Open::clone(open) }.into(),
        }
    }
}
