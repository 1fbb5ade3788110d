//! Other files that code takes text from.

use super::Machine;
use super::value::Value;
use crate::ledger::{Class, Transform};

impl Machine {
    pub(super) fn included(&mut self, _path: &str) -> Option<Value> {
        None
    }

    pub(super) fn render(&mut self, _name: &Value, given: &Value) -> Value {
        self.derive(given, Transform::Compute, Class::Inferred)
    }
}
