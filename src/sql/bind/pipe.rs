//! Pipe syntax: each operator transforms the result of the one before it.

use sqlparser::ast::{AssignmentTarget, PipeOperator, SetOperator};

use super::Binder;
use super::graph::Derivation;
use super::join::DeferredJoins;
use super::relation::{
    Column, FromClause, FromItem, Grouping, OuterScope, Relation, Scope, Slot, remove_column,
};
use crate::ledger::Transform::{Filter, Group};
use crate::sql::dialect::AliasVisibility;

impl<'a> Binder<'a> {
    /// `items` come from the initial FROM. Their names stay in scope until an operator replaces the
    /// columns.
    pub fn bind_pipe(
        &mut self,
        start: Relation,
        items: Vec<FromItem>,
        operators: &'a [PipeOperator],
        outer: OuterScope<'_, 'a>,
    ) -> Relation {
        let mut sources = FromClause { items, slots: start.slots, ..FromClause::default() };
        sources.add_row_dependency(start.rows);
        for operator in operators {
            if self.charge_work(sources.slots.len()) {
                self.bind_pipe_operator(operator, &mut sources, outer);
                // Each operator sees the result of the one before, so here the order matters.
                sources.rows = vec![self.row_dependencies_of(&sources)];
            }
        }
        Relation { rows: self.row_dependencies_of(&sources), slots: sources.slots }
    }

    fn bind_pipe_operator(
        &mut self,
        operator: &'a PipeOperator,
        sources: &mut FromClause,
        outer: OuterScope<'_, 'a>,
    ) {
        let scope = Scope::new(sources, outer);
        let mut slots = sources.slots.clone();
        let mut row_deps = Vec::new();
        let mut keeps_items = true;
        match operator {
            PipeOperator::Limit { .. } | PipeOperator::TableSample { .. } => {
                row_deps.push(self.bind_option(&operator.to_string(), self.start))
            }
            PipeOperator::Where { expr } => {
                row_deps.extend(self.bind_condition(expr, &scope, Filter))
            }
            PipeOperator::OrderBy { exprs } => {
                row_deps.push(self.bind_order(exprs, &slots, &scope, AliasVisibility::Never))
            }
            PipeOperator::Select { exprs } => {
                (slots, keeps_items) = (self.bind_select_list(exprs, &scope), false)
            }
            PipeOperator::Extend { exprs } => slots.extend(self.bind_select_list(exprs, &scope)),
            PipeOperator::Drop { columns } => {
                for column in columns.iter() {
                    self.exclude_column(&mut slots, column);
                }
            }
            PipeOperator::Set { assignments } => {
                for assignment in assignments {
                    let AssignmentTarget::ColumnName(name) = &assignment.target else { continue };
                    let column = self.bind_output_column(
                        &assignment.value,
                        name.0.last().and_then(|part| part.as_ident()),
                        0,
                        &scope,
                    );
                    self.replace_column(&mut slots, &column.name.clone(), column);
                }
            }
            PipeOperator::Rename { mappings } => self.apply_renames(&mut slots, mappings),
            PipeOperator::Aggregate { full_table_exprs, group_by_expr } => {
                let scope = Scope {
                    grouping: if group_by_expr.is_empty() {
                        Grouping::None
                    } else {
                        Grouping::Plain
                    },
                    ..scope
                };
                row_deps.extend(group_by_expr.iter().map(|key| {
                    self.bind_key(&key.expr.expr, &[], &scope, AliasVisibility::Never, Group)
                }));
                let items = group_by_expr.iter().chain(full_table_exprs).enumerate();
                slots = items
                    .map(|(index, item)| {
                        self.bind_output_column(
                            &item.expr.expr,
                            item.expr.alias.as_ref(),
                            index,
                            &scope,
                        )
                        .into()
                    })
                    .collect();
                keeps_items = false;
            }
            PipeOperator::As { alias } => {
                sources.items = vec![FromItem::alias(self.name(alias), slots, sources.digest())];
                return;
            }
            PipeOperator::Join(join) => {
                return self.bind_join_to_all(join, sources, outer, &mut DeferredJoins::disabled());
            }
            PipeOperator::Union { set_quantifier, queries }
            | PipeOperator::Intersect { set_quantifier, queries }
            | PipeOperator::Except { set_quantifier, queries } => {
                let kind = match operator {
                    PipeOperator::Union { .. } => &SetOperator::Union,
                    PipeOperator::Intersect { .. } => &SetOperator::Intersect,
                    _ => &SetOperator::Except,
                };
                let others: Vec<_> = queries
                    .iter()
                    .map(|query| (kind, set_quantifier, self.bind_query(query, outer)))
                    .collect();
                let relation = self.combine_branches(Relation::of(slots), others);
                (slots, keeps_items) = (relation.slots, false);
                row_deps.push(relation.rows);
            }
            PipeOperator::Unpivot { value_column, name_column, unpivot_columns, .. } => {
                let mut inputs = Vec::new();
                for column in unpivot_columns {
                    self.bind_reference(
                        std::slice::from_ref(column),
                        &scope,
                        Derivation::COPY,
                        &mut inputs,
                    );
                    remove_column(&mut slots, &self.name(column));
                }
                let node = self.graph.add_step(super::graph::StepLabel::Clause("UNPIVOT"), inputs);
                let made = [(value_column, node), (name_column, super::graph::NodeId::CONSTANT)];
                slots.extend(made.map(|(name, node)| {
                    Slot::from(Column::new(self.name(name), node, Default::default()))
                }));
                keeps_items = false;
            }
            PipeOperator::Pivot { .. } | PipeOperator::Call { .. } => {
                let relation = self.opaque_relation(self.start, "this pipe operator");
                (slots, keeps_items) = (relation.slots, false);
                row_deps.push(relation.rows);
            }
        }
        for rows in row_deps {
            sources.add_row_dependency(rows);
        }
        if !keeps_items {
            sources.items.clear();
        }
        sources.slots = slots;
    }
}
