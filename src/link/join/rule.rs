//! Propagation rules: how fields pass from one dataset to another.

use super::chain::Plan;
use super::graph::Node;
use super::row::Row;
use crate::ledger::{Action, Class, Connector, Edge, End, Evidence, Position, Step, Transform};
use std::rc::Rc;

pub struct Rule {
    pub from: Node,
    pub to: Node,
    /// How a table's row becomes a record.
    pub row: Option<Rc<Row>>,
    pub steps: Vec<(Step, bool)>,
    /// The attributes that all the rule's edges share.
    pub hop: Edge,
    pub reach: Reach,
}

/// Which fields a rule makes edges for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Every one. A target that cannot take one is a gap.
    All,
    /// Those that the target may have.
    Fitting,
    /// Those that the target is known to have.
    Known,
    /// Those that have no edge yet. For rules made from the ledger's own edges.
    New,
}

impl Rule {
    pub fn new(from: Node, to: Node, class: Class, evidence: Vec<Evidence>, reach: Reach) -> Self {
        let end = || End { dataset: "".into(), field: None };
        let hop = Edge::new(end(), end(), Transform::Copy, class, evidence);
        Self { from, to, row: None, steps: Vec::new(), hop, reach }
    }

    pub fn of_plan(
        from: Node,
        to: Node,
        connector: &Connector,
        plan: &Plan,
        cited: Evidence,
    ) -> Self {
        let evidence = [cited].into_iter().chain(plan.cited.iter().cloned()).collect();
        let mut rule = Self {
            steps: plan.steps.clone(),
            ..Self::new(from, to, plan.class, evidence, Reach::All)
        };
        rule.hop.by = Some(connector.name.clone());
        rule.hop.when = plan.when.clone();
        rule.hop.deletes = Some(plan.passes_deletes);
        rule
    }

    /// Appends a step that is not cited in evidence.
    pub fn then(mut self, actions: Vec<Action>) -> Self {
        let at = Position::start_of(&"".into());
        self.steps.push((Step { label: "".into(), at, guard: None, actions }, false));
        self
    }
}
