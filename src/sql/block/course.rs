//! Follows a block's control. `None` is a truth that only the database knows.

use rustc_hash::FxHashMap;

use super::test::{Test, both};
use crate::catalog::{Catalog, Namespace};

pub enum Control {
    If(Test),
    ElseIf(Test),
    End,
    Return,
    Set(String, Test),
}

#[derive(Default)]
pub struct Course {
    variables: FxHashMap<String, Option<bool>>,
    branches: Vec<Branch>,
    has_returned: bool,
}

struct Branch {
    runs: Option<bool>,
    /// Whether no branch before it ran.
    is_due: Option<bool>,
}

impl Course {
    /// Whether the next statement runs.
    pub fn runs(&self) -> Option<bool> {
        let own = |branch: &Branch| both(branch.runs, branch.is_due);
        self.branches.iter().map(own).fold(Some(!self.has_returned), both)
    }

    /// Whether it runs if every undecided test holds.
    pub fn is_assumed(&self) -> bool {
        self.runs() != Some(false) && self.branches.iter().all(|branch| branch.is_due == Some(true))
    }

    pub fn take(&mut self, control: &Control, catalog: &Catalog, namespace: &Namespace) {
        let answer = |test: &Test| test.answer(&self.variables, catalog, namespace);
        match control {
            Control::If(test) => {
                self.branches.push(Branch { runs: answer(test), is_due: Some(true) })
            }
            Control::ElseIf(test) => {
                let runs = answer(test);
                if let Some(last) = self.branches.last_mut() {
                    *last = Branch { runs, is_due: both(last.is_due, last.runs.map(|ran| !ran)) };
                }
            }
            Control::End => drop(self.branches.pop()),
            Control::Return => self.has_returned |= self.runs() == Some(true),
            Control::Set(_, _) if self.runs() == Some(false) => {}
            Control::Set(name, test) => {
                let value = answer(test).filter(|_| self.runs().is_some());
                self.variables.insert(name.clone(), value);
            }
        }
    }
}
