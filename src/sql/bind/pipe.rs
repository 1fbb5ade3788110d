//! Pipe syntax: each operator transforms the result of the one before it.

use sqlparser::ast::{AssignmentTarget, PipeOperator, SetOperator};

use super::Binder;
use super::graph::Way;
use super::join::Joining;
use super::relation::{Column, Grouping, Item, Outer, Relation, Scope, Slot, Sources, without};
use crate::ledger::Transform::{Filter, Group, Sort};
use crate::sql::dialect::Sight;

impl<'a> Binder<'a> {
    /// `items` come from the initial FROM. Their names stay in scope until an operator replaces the
    /// columns.
    pub fn piped(
        &mut self,
        start: Relation,
        items: Vec<Item>,
        operators: &'a [PipeOperator],
        outer: Outer<'_, 'a>,
    ) -> Relation {
        let mut sources = Sources { items, slots: start.slots, ..Sources::default() };
        sources.steer(start.rows);
        for operator in operators {
            if self.spend(sources.slots.len()) {
                self.operator(operator, &mut sources, outer);
            }
        }
        Relation { rows: self.rows_of(&sources), slots: sources.slots }
    }

    fn operator(
        &mut self,
        operator: &'a PipeOperator,
        sources: &mut Sources,
        outer: Outer<'_, 'a>,
    ) {
        let scope = Scope::new(sources, outer);
        let mut slots = sources.slots.clone();
        let mut row_deps = Vec::new();
        let mut keeps_items = true;
        match operator {
            PipeOperator::Limit { .. } | PipeOperator::TableSample { .. } => {}
            PipeOperator::Where { expr } => row_deps.push(self.condition(expr, &scope, Filter)),
            PipeOperator::OrderBy { exprs } => row_deps.extend(
                exprs.iter().map(|key| self.key(&key.expr, &slots, &scope, Sight::Never, Sort)),
            ),
            PipeOperator::Select { exprs } => {
                (slots, keeps_items) = (self.projection(exprs, &scope), false)
            }
            PipeOperator::Extend { exprs } => slots.extend(self.projection(exprs, &scope)),
            PipeOperator::Drop { columns } => {
                for column in columns.iter() {
                    self.leave_out(&mut slots, column);
                }
            }
            PipeOperator::Set { assignments } => {
                for assignment in assignments {
                    let AssignmentTarget::ColumnName(name) = &assignment.target else { continue };
                    let column = self.output(
                        &assignment.value,
                        name.0.last().and_then(|part| part.as_ident()),
                        0,
                        &scope,
                    );
                    self.substitute(&mut slots, &column.name.clone(), column);
                }
            }
            PipeOperator::Rename { mappings } => self.rename_all(&mut slots, mappings),
            PipeOperator::Aggregate { full_table_exprs, group_by_expr } => {
                let scope = Scope {
                    grouping: if group_by_expr.is_empty() {
                        Grouping::None
                    } else {
                        Grouping::Plain
                    },
                    ..scope
                };
                row_deps.extend(
                    group_by_expr
                        .iter()
                        .map(|key| self.key(&key.expr.expr, &[], &scope, Sight::Never, Group)),
                );
                let items = group_by_expr.iter().chain(full_table_exprs).enumerate();
                slots = items
                    .map(|(index, item)| {
                        self.output(&item.expr.expr, item.expr.alias.as_ref(), index, &scope).into()
                    })
                    .collect();
                keeps_items = false;
            }
            PipeOperator::As { alias } => {
                sources.items = vec![Item::alias(self.name(alias), slots, sources.digest)];
                return;
            }
            PipeOperator::Join(join) => {
                return self.join_onto(join, sources, outer, &mut Joining::at_once());
            }
            PipeOperator::Union { set_quantifier, queries }
            | PipeOperator::Intersect { set_quantifier, queries }
            | PipeOperator::Except { set_quantifier, queries } => {
                let kind = if matches!(operator, PipeOperator::Union { .. }) {
                    &SetOperator::Union
                } else {
                    &SetOperator::Except
                };
                let others: Vec<_> = queries
                    .iter()
                    .map(|query| (kind, set_quantifier, self.query(query, outer)))
                    .collect();
                let relation = self.combined(Relation::of(slots), others);
                (slots, keeps_items) = (relation.slots, false);
                row_deps.push(relation.rows);
            }
            PipeOperator::Unpivot { value_column, name_column, unpivot_columns, .. } => {
                let mut inputs = Vec::new();
                for column in unpivot_columns {
                    self.reference(std::slice::from_ref(column), &scope, Way::COPY, &mut inputs);
                    without(&mut slots, &self.name(column));
                }
                let node = self.graph.labelled(super::graph::Label::Clause("UNPIVOT"), inputs);
                let made = [(value_column, node), (name_column, super::graph::NodeId::NOTHING)];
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
            sources.steer(rows);
        }
        if !keeps_items {
            sources.items.clear();
        }
        sources.slots = slots;
    }
}
