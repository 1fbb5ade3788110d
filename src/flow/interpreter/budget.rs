//! The steps that an entry point may take. Once a call has used its share of them, the functions that it goes on to
//! call are summarised. Fuel is the hard limit, past which nothing runs.

use super::Interpreter;
use super::value::{self, Value};
use crate::flow::ir::Function;
use crate::limits;

/// A call leaves one part in this many of its caller's remaining steps for what the caller does next.
const CALLER_SHARE: usize = 8;

/// The limits of `crate::limits`, which an application with very many entry points must share among them.
#[derive(Clone, Copy)]
pub struct Budget {
    /// A power of two, so that one more route seldom changes it.
    divisor: usize,
}

impl Budget {
    pub const FULL: Self = Self { divisor: 1 };

    pub fn for_application(requests: usize, functions: usize) -> Self {
        let size = (requests / limits::REQUESTS_AT_FULL_BUDGET)
            .max(functions / limits::FUNCTIONS_AT_FULL_BUDGET);
        // More entry points also reach more code each.
        let divisor = (size.saturating_mul(size) / 2).min(limits::BUDGET_DIVISOR);
        Self { divisor: divisor.next_power_of_two() }
    }

    pub fn is_reduced(self) -> bool {
        self.divisor > 1
    }

    /// For the functions that nothing called. Little is known of their arguments, and whatever they call in turn is run
    /// on its own if it is not reached.
    pub fn for_remaining_functions(self) -> Self {
        Self { divisor: self.divisor * self.divisor }
    }

    pub fn share(self, limit: usize) -> usize {
        limit.div_ceil(self.divisor)
    }

    /// For a limit past which work is lost, and not only summarised.
    pub fn generous_share(self, limit: usize) -> usize {
        limit.div_ceil(self.divisor.isqrt())
    }
}

impl Interpreter {
    /// Returns false once the entry point or the running call is out of fuel.
    #[inline]
    pub fn spend_fuel(&mut self, work: usize) -> bool {
        let work = work + value::take_work();
        self.fuel = self.fuel.saturating_sub(work);
        self.call_fuel = self.call_fuel.saturating_sub(work);
        self.steps += work;
        self.fuel > 0 && self.call_fuel > 0
    }

    /// The fuel for an entry point or a module. It shrinks only for an application that would otherwise never end.
    pub fn full_fuel(&self) -> usize {
        let limit = limits::APPLICATION_STEPS + limits::STEPS_PER_FILE * self.application.own.len();
        let times = if self.program.is_thorough { limits::THOROUGH_FACTOR } else { 1 };
        if self.steps < limit * times {
            self.budget.generous_share(limits::ENTRY_STEPS)
        } else {
            limits::MIN_ENTRY_STEPS
        }
    }

    pub fn grant_budget(&mut self) {
        (self.fuel, self.call_fuel) = (self.full_fuel(), usize::MAX);
        self.deadline = 0;
        // A summary cannot put routers together, so nothing is summarised while the application is set up.
        if self.entry_points.is_set_up() {
            self.allow_exact_steps(self.budget.share(limits::EXACT_STEPS));
        }
    }

    pub fn allow_exact_steps(&mut self, steps: usize) {
        self.deadline = self.fuel - steps.min(self.fuel / 2);
        self.last_deadline = self.fuel.saturating_sub(2 * steps);
    }

    /// The steps that are left until functions are summarised.
    pub fn allowance(&self) -> usize {
        match self.deadline {
            0 => usize::MAX,
            deadline => self.fuel.saturating_sub(deadline.max(self.last_deadline)),
        }
    }

    pub fn is_over_budget(&self) -> bool {
        self.deadline > 0 && self.fuel < self.deadline.max(self.last_deadline)
    }

    /// Runs a function's body. One of the repository's is cut off if its own statements take too many steps, so that
    /// it cannot use up the fuel of its callers.
    pub fn with_call_fuel(
        &mut self,
        function: &Function,
        body: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let is_limited = function.at.is_in_source() && !function.is_generator && self.deadline > 0;
        let own =
            if is_limited { self.budget.generous_share(limits::CALL_STEPS) } else { usize::MAX };
        let outer = std::mem::replace(&mut self.call_fuel, own);
        let result = body(self);
        if std::mem::replace(&mut self.call_fuel, outer) > 0 {
            return result;
        }
        self.at = function.at;
        self.record_budget_gap("this function takes too many steps to follow to its end");
        result.union(Value::UNKNOWN)
    }

    pub fn can_afford_own_budget(&self) -> bool {
        // Inside a summary, such calls must leave steps for other summaries.
        let spare = self.budget.share(limits::ENTRY_SUMMARY_STEPS) / 2;
        self.fuel > 4 * limits::CONSTANT_CALL_STEPS
            && (!self.summaries.is_making_one() || self.summary_steps() < spare)
    }

    /// Runs a call that later ones will replay, with enough steps to be followed even if its caller has none left.
    pub fn with_own_budget<T>(&mut self, call: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.deadline, self.last_deadline);
        let least = self.fuel - 2 * limits::CONSTANT_CALL_STEPS;
        (self.deadline, self.last_deadline) = (outer.0.min(least), outer.1.min(least));
        let result = call(self);
        (self.deadline, self.last_deadline) = outer;
        result
    }

    /// Runs a call on its share of the remaining steps.
    pub fn with_share_of_budget<T>(&mut self, call: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.deadline;
        if outer > 0 {
            // The shares of a long chain of calls must not dwindle to nothing.
            let least = self.budget.share(limits::EXACT_STEPS) / CALLER_SHARE;
            self.deadline += self.fuel.saturating_sub(outer + least) / CALLER_SHARE;
        }
        let own = self.deadline;
        let result = call(self);
        // What the call spent beyond its share is not taken from its caller's, until the last deadline.
        let excess = own.saturating_sub(self.fuel);
        self.deadline = if outer > 0 { outer.saturating_sub(excess).max(1) } else { 0 };
        result
    }
}
