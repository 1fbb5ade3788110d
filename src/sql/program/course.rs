//! Tracks control flow. Every branch is taken, and variables are merged where paths meet. A truth
//! value of `None` means that it is only known at run time.

use std::sync::Arc;

use super::test::both;
use crate::catalog::Value;
use crate::sql::Variables;
use crate::sql::variables::Variable;

/// The most passes over a loop's body while its variables still gain sources.
const ROUNDS: usize = 32;
/// The most passes over a loop that is repeated because it fills temporary tables.
const STEP_ROUNDS: usize = 3;

#[derive(Default)]
pub struct Course {
    pub variables: Variables,
    branches: Vec<Branch>,
    /// The variables at each RETURN so far.
    returned: Option<Variables>,
    has_surely_returned: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Block,
    If,
    /// With the index of its first operation.
    Loop(usize),
}

struct Branch {
    shape: Shape,
    entry: Variables,
    /// The variables at the end of each earlier arm.
    exits: Option<Variables>,
    runs: Option<bool>,
    /// Whether no arm before it ran.
    is_due: Option<bool>,
    /// Control does not reach the end of this arm.
    is_left: bool,
    /// How many arms or rounds have been before this one.
    turn: usize,
    /// The number of catalog tables, and below of guards, when the branch was opened.
    tables: usize,
    guards: usize,
    /// Outer variables that the branch's declarations shadow.
    hidden: Vec<(String, Variable)>,
    /// Values overwritten inside the block, which an exception handler may still see.
    replaced: Vec<(String, Variable)>,
    fills_steps: bool,
}

fn meet(paths: &mut Option<Variables>, path: &Variables) {
    match paths {
        Some(all) => drop(all.join(path)),
        None => *paths = Some(path.clone()),
    }
}

impl Course {
    pub fn new(variables: Variables) -> Self {
        Self { variables, ..Self::default() }
    }

    /// Whether the next statement runs.
    pub fn runs(&self) -> Option<bool> {
        let own = |branch: &Branch| both(branch.runs, branch.is_due);
        self.branches.iter().map(own).fold(Some(!self.has_surely_returned), both)
    }

    /// Whether the next statement runs if every undecided condition is true.
    pub fn is_assumed(&self) -> bool {
        self.branches.iter().all(|branch| branch.is_due == Some(true))
    }

    /// Whether an earlier arm or round has made the table of this number.
    pub fn has_made(&self, table: usize) -> bool {
        self.branches.iter().any(|branch| branch.turn > 0 && table >= branch.tables)
    }

    pub fn is_repeating(&self) -> bool {
        self.branches.iter().any(|branch| matches!(branch.shape, Shape::Loop(_)) && branch.turn > 0)
    }

    /// A later round of a loop may read what this one has put into a temporary table.
    pub fn note_step(&mut self) {
        for branch in &mut self.branches {
            branch.fills_steps = true;
        }
    }

    pub fn declare(&mut self, name: &str, mut variable: Variable) {
        variable.hides = self.variables.get(name).is_some() && !self.is_repeating();
        // T-SQL's declarations are not run, so one in a loop resets nothing.
        if name.starts_with('@') && self.is_repeating() {
            return;
        }
        let old = self.variables.set(name, variable);
        if let Some((branch, old)) = self.branches.last_mut().zip(old)
            && branch.turn == 0
            && !name.starts_with('@')
        {
            branch.hidden.push((name.into(), old));
        }
    }

    pub fn assign(&mut self, name: &str, variable: Variable) {
        let old = self.variables.set(name, variable).filter(|old| !old.value.flows.is_empty());
        let block = self.branches.iter_mut().rfind(|branch| branch.shape == Shape::Block);
        if let Some((block, old)) = block.zip(old) {
            block.replaced.push((name.into(), old));
        }
    }

    pub fn open(&mut self, shape: Shape, runs: Option<bool>, guard: Option<Value>, tables: usize) {
        let guards = self.variables.guards.len();
        self.variables.guards.extend(guard.map(Arc::new));
        self.variables.in_block |= shape == Shape::Block;
        self.branches.push(Branch {
            shape,
            entry: self.variables.clone(),
            exits: None,
            runs,
            is_due: Some(true),
            is_left: false,
            turn: 0,
            tables,
            guards,
            hidden: Vec::new(),
            replaced: Vec::new(),
            fills_steps: false,
        });
    }

    /// The next arm of an IF.
    pub fn otherwise(&mut self) {
        let Some(branch) = self.branches.last_mut() else { return };
        branch.finish_arm(&self.variables);
        branch.is_due = both(branch.is_due, branch.runs.map(|ran| !ran));
        branch.runs = Some(true);
        self.variables = branch.entry.clone();
    }

    /// Sets the condition of the arm that `begin_else` started.
    pub fn provided(&mut self, runs: Option<bool>, guard: Option<Value>) {
        let Some(branch) = self.branches.last_mut() else { return };
        branch.runs = runs;
        branch.entry.guards.extend(guard.map(Arc::new));
        self.variables.guards.clone_from(&branch.entry.guards);
    }

    /// A handler starts from any point of its block.
    pub fn handle(&mut self, runs: Option<bool>) {
        let Some(branch) = self.branches.last_mut() else { return };
        if branch.turn == 0 {
            branch.entry.join(&self.variables);
            for (name, mut old) in branch.replaced.drain(..) {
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

    /// Closes the innermost branch. Returns the operation to jump back to, if a loop needs another
    /// pass and `may_repeat`.
    pub fn close(&mut self, may_repeat: bool) -> Option<usize> {
        let mut branch = self.branches.pop()?;
        branch.finish_arm(&self.variables);
        let is_skipped = branch.shape != Shape::Block
            && both(branch.is_due, branch.runs.map(|ran| !ran)) != Some(false);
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
        if let Shape::Loop(start) = branch.shape
            && may_repeat
            && branch.turn < ROUNDS
            && (has_grown || (branch.fills_steps && branch.turn < STEP_ROUNDS))
        {
            self.branches.push(branch);
            return Some(start);
        }
        self.variables.guards.truncate(branch.guards);
        self.variables.in_block = self.branches.iter().any(|outer| outer.shape == Shape::Block);
        // The outermost block's variables stay, for what a function returns at its end.
        if !self.branches.is_empty() {
            for (name, old) in branch.hidden.into_iter().rev() {
                self.variables.set(&name, old);
            }
        }
        None
    }

    pub fn leave(&mut self, is_labelled: bool) {
        let loops = self.branches.iter_mut().rev().filter(|branch| {
            branch.shape != Shape::If && (is_labelled || branch.shape != Shape::Block)
        });
        let mut has_left = false;
        for branch in loops.take(if is_labelled { usize::MAX } else { 1 }) {
            meet(&mut branch.exits, &self.variables);
            has_left = true;
        }
        if has_left {
            self.abandon();
        }
    }

    /// `may_skip` is set only in migrations, where conditions are reliable enough to skip the code
    /// after a RETURN.
    pub fn return_(&mut self, may_skip: bool) {
        self.has_surely_returned |= may_skip && self.runs() == Some(true);
        meet(&mut self.returned, &self.variables);
        self.abandon();
    }

    fn abandon(&mut self) {
        if let Some(branch) =
            self.branches.iter_mut().rfind(|branch| branch.shape != Shape::Block || branch.turn > 0)
        {
            branch.is_left = branch.shape == Shape::If;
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
        if !std::mem::take(&mut self.is_left) && both(self.runs, self.is_due) != Some(false) {
            meet(&mut self.exits, variables);
        }
        self.turn += 1;
    }
}
