//! Tracks control flow. Every branch is taken, and variables are merged where paths meet. A truth
//! value of `None` means that it is only known at run time.

use std::sync::Arc;

use super::condition::three_valued_and;
use crate::catalog::ValueLineage;
use crate::sql::Variables;
use crate::sql::variables::Variable;

/// The most passes over a loop's body while its variables or tables still gain sources.
const MAX_LOOP_ROUNDS: usize = 128;

#[derive(Default)]
pub struct ControlFlowState {
    pub variables: Variables,
    branches: Vec<Branch>,
    /// The variables at each RETURN so far.
    returned: Option<Variables>,
    has_definitely_returned: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BranchKind {
    Block,
    If,
    /// With the index of its first operation.
    Loop(usize),
}

struct Branch {
    kind: BranchKind,
    entry: Variables,
    /// The variables at the end of each earlier arm.
    exits: Option<Variables>,
    runs: Option<bool>,
    /// Whether no arm before it ran.
    no_earlier_arm_ran: Option<bool>,
    /// Control does not reach the end of this arm.
    exits_early: bool,
    /// How many arms or rounds have been before this one.
    pass: usize,
    /// The number of catalog tables, and below of guards, when the branch was opened.
    table_count: usize,
    guard_count: usize,
    /// Outer variables that the branch's declarations shadow.
    shadowed: Vec<(String, Variable)>,
    /// Values overwritten inside the block, which an exception handler may still see.
    overwritten: Vec<(String, Variable)>,
}

fn merge_path(paths: &mut Option<Variables>, path: &Variables) {
    match paths {
        Some(all) => drop(all.join(path)),
        None => *paths = Some(path.clone()),
    }
}

impl ControlFlowState {
    pub fn new(variables: Variables) -> Self {
        Self { variables, ..Self::default() }
    }

    /// Whether the next statement runs.
    pub fn runs(&self) -> Option<bool> {
        let own = |branch: &Branch| three_valued_and(branch.runs, branch.no_earlier_arm_ran);
        self.branches.iter().map(own).fold(Some(!self.has_definitely_returned), three_valued_and)
    }

    /// Whether the next statement runs if every undecided condition is true.
    pub fn is_on_first_arms(&self) -> bool {
        self.branches.iter().all(|branch| branch.no_earlier_arm_ran == Some(true))
    }

    /// Whether an earlier arm or round has made the table of this number.
    pub fn created_on_earlier_path(&self, table: usize) -> bool {
        self.branches.iter().any(|branch| branch.pass > 0 && table >= branch.table_count)
    }

    pub fn is_in_loop(&self) -> bool {
        self.branches.iter().any(|branch| matches!(branch.kind, BranchKind::Loop(_)))
    }

    pub fn is_repeating(&self) -> bool {
        self.branches
            .iter()
            .any(|branch| matches!(branch.kind, BranchKind::Loop(_)) && branch.pass > 0)
    }

    pub fn declare(&mut self, name: &str, mut variable: Variable) {
        variable.shadows = self.variables.get(name).is_some() && !self.is_repeating();
        // T-SQL's declarations are not run, so one in a loop resets nothing.
        if name.starts_with('@') && self.is_repeating() {
            return;
        }
        let old = self.variables.set(name, variable);
        if let Some((branch, old)) = self.branches.last_mut().zip(old)
            && branch.pass == 0
            && !name.starts_with('@')
        {
            branch.shadowed.push((name.into(), old));
        }
    }

    pub fn assign(&mut self, name: &str, variable: Variable) {
        let old = self.variables.set(name, variable).filter(|old| !old.value.flows.is_empty());
        let block = self.branches.iter_mut().rfind(|branch| branch.kind == BranchKind::Block);
        if let Some((block, old)) = block.zip(old) {
            block.overwritten.push((name.into(), old));
        }
    }

    pub fn open(
        &mut self,
        shape: BranchKind,
        runs: Option<bool>,
        guard: Option<ValueLineage>,
        tables: usize,
    ) {
        let guards = self.variables.guards.len();
        self.variables.guards.extend(guard.map(Arc::new));
        self.variables.in_block |= shape == BranchKind::Block;
        self.branches.push(Branch {
            kind: shape,
            entry: self.variables.clone(),
            exits: None,
            runs,
            no_earlier_arm_ran: Some(true),
            exits_early: false,
            pass: 0,
            table_count: tables,
            guard_count: guards,
            shadowed: Vec::new(),
            overwritten: Vec::new(),
        });
    }

    /// The next arm of an IF.
    pub fn begin_else(&mut self) {
        let Some(branch) = self.branches.last_mut() else { return };
        branch.finish_arm(&self.variables);
        branch.no_earlier_arm_ran =
            three_valued_and(branch.no_earlier_arm_ran, branch.runs.map(|ran| !ran));
        branch.runs = Some(true);
        self.variables = branch.entry.clone();
    }

    /// Sets the condition of the arm that `begin_else` started.
    pub fn set_else_condition(&mut self, runs: Option<bool>, guard: Option<ValueLineage>) {
        let Some(branch) = self.branches.last_mut() else { return };
        branch.runs = runs;
        branch.entry.guards.extend(guard.map(Arc::new));
        self.variables.guards.clone_from(&branch.entry.guards);
    }

    /// A handler starts from any point of its block.
    pub fn begin_handler(&mut self, runs: Option<bool>) {
        let Some(branch) = self.branches.last_mut() else { return };
        if branch.pass == 0 {
            branch.entry.join(&self.variables);
            for (name, mut old) in branch.overwritten.drain(..) {
                if let Some(other) = branch.entry.get(&name) {
                    old.join(other);
                }
                branch.entry.set(&name, old);
            }
        }
        branch.finish_arm(&self.variables);
        branch.runs = runs;
        self.variables = branch.entry.clone();
    }

    /// Closes the innermost branch, unless it is a loop that needs another pass and `may_repeat`.
    /// If it needs one, returns its first operation and whether it is repeated.
    pub fn close(&mut self, may_repeat: bool) -> Option<(usize, bool)> {
        let mut branch = self.branches.pop()?;
        branch.finish_arm(&self.variables);
        let is_skipped = branch.kind != BranchKind::Block
            && three_valued_and(branch.no_earlier_arm_ran, branch.runs.map(|ran| !ran))
                != Some(false);
        let exits = branch.exits.take();
        let has_grown = match exits {
            Some(exits) if is_skipped => branch.entry.join(&exits),
            Some(exits) => {
                branch.entry = exits;
                false
            }
            None => false,
        };
        self.variables = branch.entry.clone();
        let unsettled = match branch.kind {
            BranchKind::Loop(start) if has_grown => Some(start),
            _ => None,
        };
        if let Some(start) = unsettled.filter(|_| may_repeat && branch.pass < MAX_LOOP_ROUNDS) {
            self.branches.push(branch);
            return Some((start, true));
        }
        self.variables.guards.truncate(branch.guard_count);
        self.variables.in_block = self.branches.iter().any(|outer| outer.kind == BranchKind::Block);
        // The outermost block's variables stay, for what a function returns at its end.
        if !self.branches.is_empty() {
            for (name, old) in branch.shadowed.into_iter().rev() {
                self.variables.set(&name, old);
            }
        }
        unsettled.map(|start| (start, false))
    }

    pub fn leave(&mut self, is_labelled: bool) {
        let loops = self.branches.iter_mut().rev().filter(|branch| {
            branch.kind != BranchKind::If && (is_labelled || branch.kind != BranchKind::Block)
        });
        let mut has_left = false;
        for branch in loops.take(if is_labelled { usize::MAX } else { 1 }) {
            merge_path(&mut branch.exits, &self.variables);
            has_left = true;
        }
        if has_left {
            self.mark_unreachable();
        }
    }

    /// `may_skip` is set only in migrations, where conditions are reliable enough to skip the code
    /// after a RETURN.
    pub fn return_(&mut self, may_skip: bool) {
        self.has_definitely_returned |= may_skip && self.runs() == Some(true);
        merge_path(&mut self.returned, &self.variables);
        self.mark_unreachable();
    }

    fn mark_unreachable(&mut self) {
        if let Some(branch) = self
            .branches
            .iter_mut()
            .rfind(|branch| branch.kind != BranchKind::Block || branch.pass > 0)
        {
            branch.exits_early = branch.kind == BranchKind::If;
        }
    }

    /// The variables merged over every exit.
    pub fn into_variables(mut self) -> Variables {
        if let Some(returned) = &self.returned {
            self.variables.join(returned);
        }
        self.variables
    }
}

impl Branch {
    fn finish_arm(&mut self, variables: &Variables) {
        if !std::mem::take(&mut self.exits_early)
            && three_valued_and(self.runs, self.no_earlier_arm_ran) != Some(false)
        {
            merge_path(&mut self.exits, variables);
        }
        self.pass += 1;
    }
}
