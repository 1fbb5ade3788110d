//! The lineage of a SQL variable or of a routine's result: where its data comes from.

use rustc_hash::FxHashMap;

use super::{Flow, Name, PendingGap, Type};

#[derive(Clone, Default)]
pub struct ValueLineage {
    /// A flow with no `to` is a row dependency: it only picks the row that the value comes from.
    pub flows: Vec<Flow>,
    pub gaps: Vec<PendingGap>,
    pub data_type: Option<Type>,
    pub digest: u64,
}

/// The lineage of a routine's result. Flows from its parameters stand for the caller's arguments.
#[derive(Default)]
pub struct RoutineSummary {
    pub value: ValueLineage,
    /// The routine writes its parameters somewhere, so each call must record its arguments.
    pub has_effects: bool,
}

impl ValueLineage {
    /// Adds the sources of `other`. True if any of them is new.
    pub fn merge(&mut self, other: &Self) -> bool {
        let before = self.flows.len() + self.gaps.len();
        let key = |flow: &Flow| {
            (
                flow.from.clone(),
                flow.to.is_some(),
                flow.nested.clone(),
                flow.hop.transform,
                flow.hop.whole,
            )
        };
        let mut known = FxHashMap::<_, Vec<usize>>::default();
        for (index, flow) in self.flows.iter().enumerate() {
            known.entry(key(flow)).or_default().push(index);
        }
        for flow in &other.flows {
            let mut alike = known.get(&key(flow)).into_iter().flatten().copied();
            match alike.find(|&index| self.flows[index].table == flow.table) {
                Some(index) if flow.hop.is_better_than(&self.flows[index].hop) => {
                    self.flows[index] = flow.clone()
                }
                Some(_) => {}
                None => self.flows.push(flow.clone()),
            }
        }
        for pending in &other.gaps {
            if !self.gaps.iter().any(|known| known.gap == pending.gap) {
                self.gaps.push(pending.clone());
            }
        }
        self.data_type = match (self.data_type.take(), &other.data_type) {
            (Some(ours), Some(theirs)) if before > 0 && !other.flows.is_empty() => {
                let names = |of: &Type| {
                    of.members
                        .as_ref()
                        .map(|all| all.iter().map(|m| m.0.clone()).collect::<Vec<_>>())
                };
                Some(ours).filter(|ours| names(ours) == names(theirs))
            }
            (ours, theirs) if before == 0 => theirs.clone().or(ours),
            (ours, _) => ours.filter(|_| other.flows.is_empty()),
        };
        let has_grown = self.flows.len() + self.gaps.len() > before;
        if has_grown {
            self.digest = self.digest.wrapping_add(other.digest);
        }
        has_grown
    }

    /// Assigns a new value to the member at `path`.
    pub fn set_member(&mut self, path: &[Name], mut member: Self) {
        let is_inside = |at: &[Name]| {
            at.len() >= path.len() && path.iter().zip(at).all(|(a, b)| a.eq_ignore_case(b))
        };
        self.flows.retain(|flow| !is_inside(&flow.nested.to));
        for flow in self.flows.iter_mut().filter(|flow| flow.hop.whole) {
            if let [name] = path
                && flow.nested.to.is_empty()
            {
                flow.hop.except.push(name.clone());
            }
        }
        for flow in member.flows.iter_mut().filter(|flow| flow.to.is_some()) {
            flow.nested.to.splice(..0, path.iter().cloned());
        }
        let data_type = self
            .data_type
            .take()
            .filter(|own| path.first().is_some_and(|name| own.member(name).is_some()));
        self.merge(&member);
        self.data_type = data_type;
    }
}
