//! Checks that the columns in a connector's settings exist, since masking a renamed column fails silently.

use super::graph::{DatasetIndex, Graph};
use super::plan::Plan;
use super::route;
use super::row::RowMapping;
use crate::ledger::{Action, Class, Connector, FilterAction, Gap, GapCode, Position};

pub struct ColumnChecker<'a> {
    pub connector: &'a Connector,
    pub table: DatasetIndex,
    pub row: &'a RowMapping,
}

impl ColumnChecker<'_> {
    /// Checks the columns that the connector's lists name literally.
    pub fn check_lists(&self, graph: &mut Graph) {
        for (list, _) in &self.row.lists {
            for pattern in &list.patterns {
                let name = pattern.replace("\\.", ".");
                let catalogs = self
                    .row
                    .catalogs
                    .iter()
                    .filter(|_| matches!(list.does, FilterAction::Change(_)));
                let in_catalog =
                    catalogs.filter_map(|own| route::strip_parent(&name, own)?.strip_prefix('.'));
                let column = in_catalog
                    .chain([&*name])
                    .find_map(|name| route::strip_parent(name, &self.row.name))
                    .and_then(|rest| rest.strip_prefix('.'));
                if let Some(column) =
                    column.filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
                {
                    self.check_column(graph, column, &list.at);
                }
            }
        }
    }

    /// Checks the columns that transforms name. Transforms run for every table, so a column must exist
    /// only if this is the connector's only table (`is_alone`).
    pub fn check_steps(&self, graph: &mut Graph, plan: &Plan, is_alone: bool) {
        let columns: Vec<_> =
            graph.datasets[self.table].fields.iter().map(|field| field.name.clone()).collect();
        let mut routes: Vec<_> = columns
            .iter()
            .map(|column| self.row.record_fields(graph, self.table, column))
            .collect();
        for (index, (step, _)) in plan.steps.iter().enumerate() {
            let inserted = route::inserted_paths(&plan.steps[..index]);
            let paths = if step.actions.contains(&Action::Unwrap) {
                Vec::new()
            } else {
                step.actions.iter().flat_map(named_paths).collect()
            };
            for path in paths {
                let Some(name) =
                    path.strip_prefix("value.").filter(|name| !name.contains(['.', ' ', '*']))
                else {
                    continue;
                };
                let holder = routes.iter().position(|parts| {
                    parts.iter().any(|part| part.path.eq_ignore_ascii_case(path))
                });
                let is_row = plan.steps[..index]
                    .iter()
                    .any(|(step, _)| step.actions.contains(&Action::Unwrap))
                    || !self.row.is_enveloped;
                let is_plain = is_alone
                    && is_row
                    && plan.class == Class::Verified
                    && !inserted.iter().any(|own| own == path);
                match holder {
                    Some(column) if columns[column].eq_ignore_ascii_case(name) => {
                        self.check_column(graph, name, &step.at)
                    }
                    None if is_plain => self.check_column(graph, name, &step.at),
                    _ => {}
                }
            }
            for parts in &mut routes {
                *parts = route::forward(&plan.steps[index..=index], std::mem::take(parts), false);
            }
        }
    }

    fn check_column(&self, graph: &mut Graph, column: &str, at: &Position) {
        graph.save_original(self.table);
        if let Some(field) = graph.field(self.table, column) {
            if let Err(place) = field.sites.binary_search(at) {
                field.sites.insert(place, at.clone());
            }
        } else if graph.datasets[self.table].complete {
            let table = &graph.datasets[self.table];
            let message = format!(
                "the connector {} names `{column}`, and {} has no such column",
                self.connector.name, table.name
            );
            let gap = Gap::new(
                GapCode::Unresolved,
                at.clone(),
                message,
                "correct the name, or take it out",
            );
            let gap = gap.with_cause("a connector names columns that their tables do not have");
            graph.add_gap(gap.with_missing_field(&table.id, column));
        }
    }
}

fn named_paths(action: &Action) -> Vec<&str> {
    match action {
        Action::Move(pairs) | Action::Copy(pairs) => {
            pairs.iter().map(|(from, _)| &**from).collect()
        }
        Action::Keep { paths, .. } | Action::Drop(paths) | Action::Change { paths, .. } => {
            paths.iter().map(|path| &**path).collect()
        }
        _ => Vec::new(),
    }
}
