//! The steps that an entry point may take. Once a call has used its share of them, the functions that it goes on to
//! call are summarised. Fuel is the hard limit, past which nothing runs.

use super::{Interpreter, value};
use crate::limits;

/// A call leaves one part in this many of its caller's remaining steps for what the caller does next.
const CALLER_SHARE: usize = 8;

impl Interpreter {
    /// Returns false once the entry point is out of fuel.
    pub fn spend_fuel(&mut self, work: usize) -> bool {
        let work = work + value::take_work();
        self.fuel = self.fuel.saturating_sub(work);
        self.steps += work;
        self.fuel > 0
    }

    /// The fuel for an entry point or a module. It shrinks only for an application that would otherwise never end.
    pub fn full_fuel(&self) -> usize {
        let limit = limits::APPLICATION_STEPS + limits::STEPS_PER_FILE * self.application.own.len();
        if self.steps < limit { limits::ENTRY_STEPS } else { limits::MIN_ENTRY_STEPS }
    }

    pub fn grant_budget(&mut self) {
        self.fuel = self.full_fuel();
        self.deadline = self.fuel - limits::EXACT_STEPS.min(self.fuel / 2);
    }

    pub fn is_over_budget(&self) -> bool {
        self.fuel < self.deadline
    }

    /// Runs a call on its share of the remaining steps.
    pub fn with_share_of_budget<T>(&mut self, call: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.deadline;
        if outer > 0 {
            self.deadline += self.fuel.saturating_sub(outer) / CALLER_SHARE;
        }
        let own = self.deadline;
        let result = call(self);
        // What the call spent beyond its share is not taken from its caller's.
        let excess = own.saturating_sub(self.fuel);
        self.deadline = if outer > 0 { outer.saturating_sub(excess).max(1) } else { 0 };
        result
    }
}
