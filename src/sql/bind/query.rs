//! Binds whole queries: WITH, the body, ORDER BY and LIMIT.

use std::ops::ControlFlow;
use std::rc::Rc;

use sqlparser::ast::{Cte, ForClause, Query, SetExpr, SetOperator, With};

use super::Binder;
use super::graph::{Derivation, NodeId};
use super::outline::Label;
use super::relation::{
    Column, FromClause, OpenColumns, OuterScope, Relation, RowDeps, Scope, Slot,
};
use super::value_info::{Digest, ValueInfo};
use crate::catalog::{Name, TableName};
use crate::ledger::Transform;
use crate::ledger::outline::PartKind;

impl<'a> Binder<'a> {
    pub fn bind_query(&mut self, query: &'a Query, outer: OuterScope<'_, 'a>) -> Relation {
        self.with_ctes(query, outer, |binder| match &*query.body {
            // ORDER BY may name the select's input, so the two are bound together.
            SetExpr::Select(select) => binder.bind_select(select, Some(query), outer),
            body => {
                let relation = binder.bind_query_body(body, outer);
                binder.apply_order_and_limit(relation, query, outer)
            }
        })
    }

    /// Runs `bind` with the query's CTEs in scope.
    fn with_ctes(
        &mut self,
        query: &'a Query,
        outer: OuterScope<'_, 'a>,
        bind: impl FnOnce(&mut Self) -> Relation,
    ) -> Relation {
        self.with_depth_limit(
            |_| Relation::of(Vec::new()),
            |binder| {
                let (outer_ctes, start) = (binder.ctes.len(), binder.start_part());
                if let Some(with) = &query.with {
                    binder.bind_with(with, outer);
                }
                let mut relation = bind(binder);
                if !query.pipe_operators.is_empty() {
                    let items = match &*query.body {
                        SetExpr::Select(_) => std::mem::take(&mut binder.last_input.items),
                        _ => Vec::new(),
                    };
                    relation = binder.bind_pipe(relation, items, &query.pipe_operators, outer);
                }
                // FOR XML and FOR JSON make one document of all the rows.
                if matches!(query.for_clause, Some(ForClause::Xml { .. } | ForClause::Json { .. }))
                {
                    let (node, info) = binder.row_as_struct(&relation.slots);
                    let node = binder.merge([node], Derivation::of(Transform::Aggregate));
                    relation.slots = vec![
                        Column::new(Name::new("document"), node, ValueInfo::unknown(info.digest))
                            .into(),
                    ];
                }
                binder.ctes.truncate(outer_ctes);
                binder.drop_parts(start);
                relation
            },
        )
    }

    fn apply_order_and_limit(
        &mut self,
        relation: Relation,
        query: &'a Query,
        outer: OuterScope<'_, 'a>,
    ) -> Relation {
        let mut sources = FromClause::default();
        sources.add_row_dependency(relation.rows);
        let scope = Scope { slots: &relation.slots, ..Scope::empty(outer) };
        for rows in self.bind_order_and_limit(query, &relation.slots, &scope) {
            sources.add_row_dependency(rows);
        }
        Relation { rows: self.row_dependencies_of(&sources), slots: relation.slots }
    }

    pub fn row_dependencies_of(&mut self, sources: &FromClause) -> RowDeps {
        let digest = sources.digest();
        if let [first, _, ..] = sources.rows[..] {
            self.driving_tables.insert(digest.0, self.driving_table(first.digest));
            let parts = sources.rows.iter().map(|rows| rows.digest);
            self.combine_parts(digest, Label::new(PartKind::Rows, "select", &""), parts);
        }
        let nodes = sources.rows.iter().map(|rows| rows.node);
        RowDeps { node: self.merge(nodes, Derivation::COPY), digest }
    }

    /// The digest of the first table under the rows that have this digest.
    pub fn driving_table(&self, rows: Digest) -> Digest {
        self.driving_tables.get(&rows.0).copied().unwrap_or(rows)
    }

    pub fn bind_query_body(&mut self, body: &'a SetExpr, outer: OuterScope<'_, 'a>) -> Relation {
        match body {
            SetExpr::Select(select) => self.bind_select(select, None, outer),
            SetExpr::Query(query) => self.bind_query(query, outer),
            SetExpr::Values(values) => self.bind_values(values, outer),
            SetExpr::SetOperation { .. } => {
                let (first, rest) = super::set::branches(body);
                let first = self.bind_query_body(first, outer);
                self.bind_set_operation(first, &rest, outer)
            }
            SetExpr::Insert(statement)
            | SetExpr::Update(statement)
            | SetExpr::Delete(statement)
            | SetExpr::Merge(statement) => self.bind_statement(statement, outer),
            SetExpr::Table(table) => {
                let idents = || [&table.schema_name, &table.table_name].into_iter().flatten();
                let at = idents().last().map_or(self.start, |ident| self.offset_of(ident));
                let Some(name) = TableName::new(idents().map(|ident| self.name(ident)).collect())
                else {
                    return self.opaque_relation(at, "this kind of query");
                };
                let relation = self.named_relation(&name, at);
                Relation { slots: self.pass_through_star(relation.slots, at), rows: relation.rows }
            }
        }
    }

    /// A relation of which nothing is known, because of a construct that is not followed.
    pub fn opaque_relation(&mut self, at: u32, what: &str) -> Relation {
        let node = self.unsupported(at, what);
        let digest = Digest::of(what);
        Relation {
            slots: vec![OpenColumns::new(node, None, digest).into()],
            rows: RowDeps { node, digest },
        }
    }

    fn bind_with(&mut self, with: &'a With, outer: OuterScope<'_, 'a>) {
        let ctes = if with.recursive {
            self.ctes_in_dependency_order(&with.cte_tables)
        } else {
            with.cte_tables.iter().collect()
        };
        for cte in ctes {
            let name = self.name(&cte.alias.name);
            let names: Vec<_> =
                cte.alias.columns.iter().map(|column| self.name(&column.name)).collect();
            let relation = if with.recursive || self.dialect.implicit_recursion {
                self.bind_recursive(&name, &names, &cte.query, outer)
            } else {
                self.bind_query(&cte.query, outer)
            };
            let relation = self.rename_columns(relation, &names, self.offset_of(&cte.alias.name));
            self.ctes.push((name, Rc::new(relation)));
        }
    }

    /// Under RECURSIVE a CTE may read one that is written after it.
    fn ctes_in_dependency_order(&self, ctes: &'a [Cte]) -> Vec<&'a Cte> {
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
    pub fn bind_recursive(
        &mut self,
        name: &Name,
        names: &[Name],
        query: &'a Query,
        outer: OuterScope<'_, 'a>,
    ) -> Relation {
        match &*query.body {
            SetExpr::SetOperation { op: SetOperator::Union, .. } => {}
            SetExpr::Query(inner) if query.with.is_none() && query.order_by.is_none() => {
                return self.bind_recursive(name, names, inner, outer);
            }
            _ => return self.bind_query(query, outer),
        }
        self.with_ctes(query, outer, |binder| {
            let (first, rest) = super::set::branches(&query.body);
            let anchor = binder.bind_query_body(first, outer);
            let anchor = binder.rename_columns(anchor, names, binder.start);
            let slots: Vec<_> = anchor.slots.iter().map(|slot| binder.reserve_slot(slot)).collect();
            let rows = RowDeps { node: binder.graph.reserve(), digest: Digest::of("recursion") };
            let promises: Vec<_> = slots.iter().map(Slot::node).collect();
            binder.ctes.push((name.clone(), Rc::new(Relation { slots, rows })));
            let result = binder.bind_set_operation(anchor, &rest, outer);
            for (promise, slot) in promises.into_iter().zip(&result.slots) {
                binder.graph.fill_reserved(promise, slot.node());
            }
            binder.graph.fill_reserved(rows.node, result.rows.node);
            binder.apply_order_and_limit(result, query, outer)
        })
    }

    fn reserve_slot(&mut self, slot: &Slot) -> Slot {
        let node: NodeId = self.graph.reserve();
        match slot {
            Slot::Column(column) => {
                // Later rounds may bring nulls that the first does not.
                let info = ValueInfo {
                    nullable: column.info.nullable.filter(|&null| null),
                    ..column.info.clone()
                };
                Column { node, info, origin: None, ..Column::clone(column) }.into()
            }
            Slot::Open(open) => OpenColumns { node, ..OpenColumns::clone(open) }.into(),
        }
    }
}
