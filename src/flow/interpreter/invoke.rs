//! Runs the body of a function.

use std::rc::Rc;

use super::Interpreter;
use super::aliases::MutArgumentUpdates;
use super::arguments::Arguments;
use super::call::function_id;
use super::control::Jump;
use super::heap::{CellKey, ObjectRef};
use super::value::{Atom, Closure, Value};
use crate::flow::ir::Expr;
use crate::flow::sym::{Sym, sym};
use crate::limits;

/// How many calls of one model may be on the stack. One model stands for many library functions.
const MAX_MODEL_RECURSION: usize = 10;

/// Room for these is made in a function's scope, besides the parameters. A model has only `self` and `called`.
const USUAL_VARIABLES: usize = 6;

/// A running call of a function that the repository defines.
#[derive(Clone)]
pub struct Frame {
    pub scope: ObjectRef,
    /// The function and its defining scope. Both are needed because one decorator makes many
    /// wrappers.
    closure: (usize, usize),
    is_recursive: bool,
}

fn closure_id(closure: &Closure) -> (usize, usize) {
    (function_id(&closure.function), closure.scope.id())
}

impl Interpreter {
    pub fn invoke(
        &mut self,
        closure: &Rc<Closure>,
        mut receiver: Option<Value>,
        mut arguments: Arguments,
    ) -> Value {
        let function = &closure.function;
        let id = function_id(&closure.function);
        let is_own = function.at.is_in_source();
        if is_own && let Some(model) = self.user_model_for(closure) {
            self.entry_points.mark_reached(id);
            return self.call_with_receiver(&model, receiver, arguments);
        }
        if function.body.is_none()
            && let Some(name) = function.name
            && let Some(result) = self.frontend.call_implementation(self, name, &mut arguments)
        {
            return result;
        }
        if function.body.is_none() {
            let overridden = function
                .name
                .zip(receiver.as_ref())
                .and_then(|(name, receiver)| self.call_overrides(name, receiver, &arguments));
            return overridden.unwrap_or_else(|| self.approximate_call(closure, &arguments));
        }
        let is_named = is_own && function.name.is_some();
        if is_named {
            // The call is an evidence step for each argument.
            let named = arguments.named.iter_mut().map(|(_, value)| value);
            for value in receiver.iter_mut().chain(&mut arguments.positional).chain(named) {
                *value = self.with_call_step(std::mem::take(value));
            }
            if let Some(result) = self.replay_call(closure, &receiver, &arguments) {
                return result;
            }
        }
        let is_too_deep = self.call_stack.len() >= limits::FUNCTION_DEPTH;
        let may_run = match is_own {
            true => self.may_recurse(closure),
            false => {
                self.call_stack.iter().filter(|&&other| other == id).count() < MAX_MODEL_RECURSION
            }
        };
        // A local function is part of the one that made it, and a generator of the one that consumes it.
        let has_summaries =
            is_named && closure.scope.is_global && !function.is_generator && self.deadline > 0;
        let is_too_costly = has_summaries && self.is_over_budget() && !self.summaries.is_cheap(id);
        if may_run && !is_too_deep {
            if has_summaries && self.memo.computes_constants(id) && self.can_afford_own_budget() {
                return self
                    .with_own_budget(|it| it.run_and_remember(closure, receiver, arguments));
            } else if !is_too_costly {
                return match (has_summaries, is_named) {
                    (true, _) => self.call_within_budget(closure, receiver, arguments),
                    (false, true) => self.run_and_remember(closure, receiver, arguments),
                    (false, false) => self.run_function(closure, receiver, arguments),
                };
            }
        }
        self.entry_points.is_summarized |= is_too_costly;
        if is_own
            && !is_too_deep
            && let Some(result) = self.call_by_summary(closure, &receiver, &arguments)
        {
            return result;
        }
        if is_too_deep {
            self.record_limit_gap("calls nest too deeply to follow");
        } else if is_too_costly {
            self.record_budget_gap(
                "this call is not followed, since the steps for following calls have run out",
            );
        } else if is_own && self.contains_tracked(&arguments.all()) {
            self.record_limit_gap("this recursive call is not followed any deeper");
        }
        self.approximate_call(closure, &arguments)
    }

    pub fn run_function(
        &mut self,
        closure: &Rc<Closure>,
        receiver: Option<Value>,
        mut arguments: Arguments,
    ) -> Value {
        let (function, id) = (&closure.function, function_id(&closure.function));
        let is_own = function.at.is_in_source();
        let Some(body) = &function.body else { return Value::UNKNOWN };
        let scope = self.new_scope(&closure.scope);
        scope.reserve(function.parameters.len() + if is_own { USUAL_VARIABLES } else { 2 });
        if let Some(called) = closure.model_name {
            scope.put(CellKey::Name(sym!("self")), receiver.unwrap_or(Value::NULL));
            scope.put(CellKey::Name(sym!("called")), called.into());
            if !arguments.generics.is_empty() {
                scope.put(
                    CellKey::Name(sym!("generics")),
                    self.new_list(arguments.generics.to_vec()),
                );
            }
        } else if is_own {
            self.frontend.bind_receiver(self, closure, &scope, receiver, &mut arguments);
        } else {
            arguments.prepend(receiver);
        }
        let at = self.at;
        let outer = (self.function, self.function_name);
        if is_own {
            self.entry_points.mark_reached(id);
            if function.name.is_some() {
                (self.function, self.function_name) = (id, function.name);
            }
        }
        // A generated getter, setter or constructor has no source, so the evidence cites the call.
        let is_generated = !is_own && closure.model_name.is_none();
        if is_generated {
            for one in &mut arguments.positional {
                *one = self.with_call_step(std::mem::take(one));
            }
        }
        self.call_stack.push(id);
        if is_own {
            let scope = scope.clone();
            let closure = closure_id(closure);
            let is_again = self.frames.iter().any(|frame| frame.closure == closure);
            self.frames.push(Frame { scope, closure, is_recursive: is_again });
        }
        let result = self.with_scope(&scope, &closure.module, |it| {
            it.bind_parameters(closure, arguments).ok()?;
            let run_body =
                |it: &mut Self| it.with_call_fuel(function, |it| it.run_body(closure, body));
            let run = |it: &mut Self| it.with_mut_parameters(closure, run_body);
            Some(match (is_own, function.name) {
                (true, Some(_)) if it.own_consumer().is_some() => run(it),
                (true, Some(_)) => it.with_share_of_budget(run),
                (true, None) => run(it),
                (false, _) => run_body(it),
            })
        });
        self.call_stack.pop();
        if is_own {
            self.frames.pop();
        } else {
            self.mut_argument_updates = MutArgumentUpdates::Nothing;
        }
        (self.at, self.function, self.function_name) = (at, outer.0, outer.1);
        let result = result.unwrap_or_default();
        let result = if is_own { self.after_call(closure, &scope, result) } else { result };
        scope.free_if_unreachable();
        if is_generated { self.with_call_step(result) } else { result }
    }

    /// A function may recurse once. Mutual recursion multiplies the work, so at most two functions
    /// may be recursing at a time.
    fn may_recurse(&self, closure: &Closure) -> bool {
        let mut own = self.frames.iter().filter(|frame| frame.closure == closure_id(closure));
        match (own.next(), own.next()) {
            (None, _) => true,
            _ if self.summaries.is_making_one() => false,
            (Some(_), None) => self.frames.iter().filter(|frame| frame.is_recursive).count() < 2,
            _ => false,
        }
    }

    fn run_body(&mut self, closure: &Closure, body: &Expr) -> Value {
        let function = &closure.function;
        let list = function.is_generator.then(|| self.new_object(self.libraries.list.clone()));
        let outer = std::mem::replace(&mut self.yielded, list.clone());
        let result = self.with_jump_target(Jump::Return, |it| it.eval(body)).unwrap_or_default();
        self.yielded = outer;
        match (list, &function.returns) {
            (Some(list), _) => {
                if self.contains_tracked(&result) {
                    self.heap.set(&list, CellKey::Name(sym!("__result__")), result);
                }
                list.into()
            }
            (None, Some(declared)) if self.may_change_type(&result) => {
                let declared = self.declared_type(closure, declared);
                self.set_location(function.at);
                self.coerce(result, &declared)
            }
            _ => result,
        }
    }

    /// Approximates the result of a function that has no body, or that may not recurse further.
    fn approximate_call(&mut self, closure: &Closure, arguments: &Arguments) -> Value {
        let function = &closure.function;
        let made = match function.body {
            None => self.unknown_call(function.name, &Value::Nothing, arguments),
            Some(_) => self.derive(
                &arguments.all().filter(|atom| !matches!(atom, Atom::Object(one) if one.class.definition.is_some() && !self.frontend.has_inheritance())),
                crate::ledger::Transform::Compute,
                crate::ledger::Class::Inferred,
            ),
        };
        let Some(declared) = &function.returns else { return made };
        let declared = self.declared_type(closure, declared);
        self.coerce(made, &declared)
    }

    /// The user's model of one of the repository's own functions.
    fn user_model_for(&mut self, closure: &Closure) -> Option<Value> {
        self.program.user_models.as_ref()?;
        let owner = self.classes_of(&closure.scope.get(sym!("__class__"))).pop();
        let owner = owner.map_or(String::new(), |owner| format!("{}.", owner.name));
        let name = closure.function.name?;
        let path = format!("{}.{owner}{name}", closure.module.name);
        let row = self.models.get(&path).filter(|row| row.is_user_defined)?;
        Some(self.model_closure(&row, Sym::new(&path), name))
    }
}
