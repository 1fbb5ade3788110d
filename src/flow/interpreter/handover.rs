//! The repository's functions in the hands of code that has no model: its decorators, wrappers, routers and registries.
//!
//! Handing one over is no gap yet. It becomes one when the function turns out to handle data.

use std::rc::Rc;

use super::Interpreter;
use super::call::function_id;
use super::heap::ObjectRef;
use super::missing_model::Doubt;
use super::value::{Atom, Closure, Value};
use crate::flow::ir::{Expr, Span};
use crate::flow::sym::Sym;
use crate::ledger::{Class, GapCode};

/// How deep in lists and maps a function is looked for.
const MAX_DEPTH: usize = 2;

#[derive(Clone, Copy)]
pub struct Handover {
    origin: Sym,
    at: Span,
    /// Later calls of the function go through what it was handed to.
    is_wrapped: bool,
}

impl Interpreter {
    /// Notes each function in `given`, and each method of a class in it.
    pub fn hand_over(&mut self, origin: Sym, given: &Value, is_wrapped: bool) {
        let mut functions = Vec::new();
        self.collect_functions(given, 0, &mut functions);
        if functions.is_empty() || !self.at.is_in_source() || self.is_harmless_wrapper(origin) {
            return;
        }
        let is_wrapped = is_wrapped && !given.any(|atom| matches!(atom, Atom::Class(_)));
        for closure in functions {
            let handover = Handover { origin, at: self.at, is_wrapped };
            self.unknowns.handovers.entry(function_id(&closure.function)).or_insert(handover);
        }
    }

    pub fn note_unknown_decorator(&mut self, written: &Expr, decorator: &Value, decorated: &Value) {
        let origin = |atom: &Atom| match atom {
            Atom::Class(class) if !class.is_known => Some(class.name),
            Atom::Unknown(origin) => *origin,
            _ => None,
        };
        if let [only] = decorator.without_null_or_err().atoms()
            && let Some(origin) = origin(only).filter(|_| self.frontend.wraps_functions())
        {
            // A member of something unknown has only its holder's name.
            let callee = if let Expr::Call(call) = written { &call.callee } else { written };
            let origin = match callee {
                Expr::Member(_, name, _) if !origin.ends_with(&**name) => {
                    Sym::new(&format!("{origin}.{name}"))
                }
                _ => origin,
            };
            self.hand_over(origin, decorated, true);
        }
    }

    fn collect_functions(&self, value: &Value, depth: usize, found: &mut Vec<Rc<Closure>>) {
        for atom in value.atoms() {
            let members = match atom {
                Atom::Function(closure) => {
                    if closure.function.at.is_in_source() && closure.function.name.is_some() {
                        found.push(closure.clone());
                    }
                    self.collect_functions(&closure.wraps.borrow(), depth + 1, found);
                    continue;
                }
                Atom::BoundMethod(parts) => {
                    self.collect_functions(&parts.0, depth + 1, found);
                    continue;
                }
                // A class that extends a modelled one is run by that model.
                Atom::Class(class)
                    if class.ancestors().all(|one| one.definition.is_some() || !one.is_known) =>
                {
                    class.definition.as_ref().map(|defined| &defined.members)
                }
                Atom::Object(object) => Some(object).filter(|one| self.is_collection(one)),
                _ => None,
            };
            for (_, member) in
                members.filter(|_| depth < MAX_DEPTH).iter().flat_map(|all| all.cells())
            {
                self.collect_functions(&member, depth + 1, found);
            }
        }
    }

    /// Whether its package or its name says that it only checks, times, retries or describes a function.
    fn is_harmless_wrapper(&self, origin: Sym) -> bool {
        let package = origin.split('.').next().unwrap_or_default();
        let name = origin.rsplit('.').next().unwrap_or_default().to_lowercase();
        self.models.list_contains("harmless", package)
            || self.models.list_contains("harmless-wrappers", package)
            || name.split('_').any(|word| self.models.list_contains("harmless-wrappers", word))
    }

    /// Leaves a gap if a function that has just run was handed over, and returns its result as its caller may see it.
    pub fn after_call(&mut self, closure: &Closure, scope: &ObjectRef, result: Value) -> Value {
        let Some(&Handover { origin, at, is_wrapped }) =
            self.unknowns.handovers.get(&function_id(&closure.function))
        else {
            return result;
        };
        let is_served = self.entry_points.request.as_ref().is_some_and(|one| one.method.is_some());
        let is_handler = is_wrapped && is_served && self.frames.is_empty();
        let is_entry = self.entry_points.request.is_none()
            && self.call_stack.is_empty()
            && !self.heap.is_global;
        if !is_entry && !is_wrapped {
            return result;
        }
        let parameters = closure.function.parameters.iter();
        let given: Value = parameters.map(|parameter| scope.get(parameter.name)).collect();
        let mut reads = self.sources(&given.clone().union(result.clone()));
        if is_entry || is_handler {
            reads.extend(self.sources_in_hand());
        }
        let name = origin.rsplit('.').next().unwrap_or_default();
        let is_route = self.models.list_contains("routing-methods", name);
        let is_foreign = !self.models.is_known_prefix(origin.split('.').next().unwrap_or_default());
        let is_open = is_entry && (is_route || is_foreign && given.has_unknown());
        if reads.is_empty() && !is_handler && !is_open {
            return result;
        }
        let function = closure.function.name.map_or("", Sym::text);
        let message = format!(
            "`{function}` is handed to `{origin}`, which has no model, so what it is given and what becomes of its result are not known"
        );
        let here = std::mem::replace(&mut self.at, at);
        let (cause, next) = self.missing_model(origin, Doubt::Calls);
        self.record_gap(GapCode::Unsupported, message, cause, &next, reads);
        self.at = here;
        if is_handler { self.capped_copy(&result, Class::Inferred) } else { result }
    }
}
