//! Propagation rules: how fields pass from one dataset to another.

use super::graph::DatasetIndex;
use super::plan::Plan;
use super::row::RowMapping;
use crate::ledger::{
    Action, Class, Connector, ConnectorStep, Edge, End, Evidence, Position, Transform,
};
use std::rc::Rc;

pub struct Rule {
    pub from: DatasetIndex,
    pub to: DatasetIndex,
    /// How a table's row becomes a record.
    pub row: Option<Rc<RowMapping>>,
    pub steps: Vec<(ConnectorStep, bool)>,
    /// The attributes that all the rule's edges share.
    pub edge_template: Edge,
    pub scope: FieldScope,
}

/// Which fields a rule makes edges for.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldScope {
    /// Every one. A target that cannot take one is a gap.
    All,
    /// Those that the target may have.
    Allowed,
    /// Those that the target is known to have.
    Known,
    /// Those that have no edge yet. For rules made from the ledger's own edges.
    Unlinked,
}

impl Rule {
    pub fn new(
        from: DatasetIndex,
        to: DatasetIndex,
        class: Class,
        evidence: Vec<Evidence>,
        reach: FieldScope,
    ) -> Self {
        let end = || End { dataset: "".into(), field: None };
        let hop = Edge::new(end(), end(), Transform::Copy, class, evidence);
        Self { from, to, row: None, steps: Vec::new(), edge_template: hop, scope: reach }
    }

    pub fn from_plan(
        from: DatasetIndex,
        to: DatasetIndex,
        connector: &Connector,
        plan: &Plan,
        cited: Evidence,
        passes_deletes: bool,
    ) -> Self {
        let evidence = [cited].into_iter().chain(plan.routing_evidence.iter().cloned()).collect();
        let mut rule = Self {
            steps: plan.steps.clone(),
            ..Self::new(from, to, plan.class, evidence, FieldScope::All)
        };
        rule.edge_template.by = Some(connector.name.clone());
        rule.edge_template.when = plan.when.clone();
        rule.edge_template.deletes = Some(passes_deletes);
        rule
    }

    /// Appends a step that is not cited in evidence.
    pub fn with_final_step(mut self, actions: Vec<Action>) -> Self {
        let at = Position::start_of(&"".into());
        self.steps.push((ConnectorStep { label: "".into(), at, guard: None, actions }, false));
        self
    }
}
