//! The arguments of a call, and the parameters that they are bound to.

use std::rc::Rc;

use super::generators::Consumer;
use super::heap::{CellKey, ObjectRef};
use super::value::{Atom, Closure, Value};
use super::{Diverged, EvalResult, Interpreter};
use crate::flow::ir::{Expr, Item, Parameter, ParameterKind};
use crate::flow::sym::Sym;

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(Sym, Value)>,
    /// The value of any further positional argument, when their number is unknown.
    pub extra_positional: Value,
    /// Those further arguments are the columns of the one row in `extra_positional`.
    pub is_row_spread: bool,
    /// Records whose members are further named arguments.
    pub extra_named: Value,
    pub generics: Box<[Value]>,
    pub is_discarded: bool,
    /// What takes each value, if the function is a generator.
    pub consumer: Option<Rc<Consumer>>,
}

impl Arguments {
    pub fn of(positional: Vec<Value>) -> Self {
        Self { positional, ..Self::default() }
    }

    pub fn at(&self, index: usize) -> Value {
        self.positional.get(index).unwrap_or(&self.extra_positional).clone()
    }

    /// Makes the receiver the first argument.
    pub fn prepend(&mut self, receiver: Option<Value>) {
        if let Some(receiver) = receiver {
            self.positional.insert(0, receiver);
        }
    }

    pub fn named(&self, name: Sym) -> Option<Value> {
        self.named.iter().find(|(own, _)| *own == name).map(|(_, value)| value.if_set())
    }

    pub fn all(&self) -> Value {
        let mut all = Value::Nothing;
        for value in &self.positional {
            all.join(value);
        }
        all.join(&self.extra_positional);
        all.join(&self.extra_named);
        for (_, value) in &self.named {
            all.join(&value.if_set());
        }
        all
    }
}

/// The cell in a closure's scope that holds a parameter's default, captured at definition.
pub fn default_key(parameter: &Parameter) -> CellKey {
    CellKey::Index(parameter.at.start)
}

fn captured_default(closure: &Closure, parameter: &Parameter) -> Option<Value> {
    let scopes = std::iter::successors(Some(&closure.scope), |scope| scope.parent_scope.as_ref());
    let mut own = scopes.take(closure.function.parameters.len());
    own.find_map(|scope| Some(scope.held(default_key(parameter))).filter(|held| !held.is_nothing()))
}

impl Interpreter {
    pub fn eval_arguments(&mut self, items: &[Item]) -> Result<Arguments, Diverged> {
        self.eval_arguments_of(None, items)
    }

    /// `callee` is the last name of what is called.
    pub fn eval_arguments_of(
        &mut self,
        callee: Option<Sym>,
        items: &[Item],
    ) -> Result<Arguments, Diverged> {
        let mut all = Arguments::default();
        let placed = items.iter().filter(|item| matches!(item, Item::Positional(_))).count();
        if placed > 0 {
            // With room for a receiver.
            all.positional = Vec::with_capacity(placed + 1);
        }
        for item in items {
            match item {
                Item::Positional(value) if all.extra_positional.is_nothing() => {
                    all.positional.push(self.eval(value)?)
                }
                Item::Positional(value) | Item::Keyed(_, value) => {
                    all.extra_positional.join(&self.eval(value)?)
                }
                Item::Named(name, value) => all.named.push((*name, self.eval(value)?)),
                Item::Spread(list) => {
                    let list = self.eval(list)?;
                    let is_row = |atom: &Atom| {
                        matches!(atom, Atom::Tracked(row) if row.kind.keeps_members
                            && self.access_paths.depth(row.access_path) == 0
                            && self.place_kind(row.access_path).is_none())
                    };
                    all.is_row_spread = list.any(is_row)
                        && all.extra_positional.is_nothing()
                        && std::ptr::eq(item, &items[items.len() - 1]);
                    for (element, is_sure) in self.elements(&list) {
                        let is_placed = (is_sure || element.string().is_some())
                            && all.extra_positional.is_nothing();
                        if is_placed {
                            all.positional.push(element)
                        } else {
                            all.extra_positional.join(&element)
                        }
                    }
                }
                Item::SpreadMap(map) => {
                    let map = self.eval(map)?;
                    let plain = self.new_object(self.libraries.dict.clone());
                    self.merge_into(&plain, &map);
                    self.spread_map(callee, &plain, &mut all);
                }
            }
        }
        Ok(all)
    }

    fn spread_map(&mut self, callee: Option<Sym>, map: &ObjectRef, all: &mut Arguments) {
        let cells = map.cells();
        for (key, value) in &cells {
            match key {
                CellKey::Name(name) if !name.is_dunder() && !value.if_set().is_nothing() => {
                    all.named.push((*name, value.clone()))
                }
                CellKey::Base => {
                    let hidden = super::collections::shadowed_names(&cells);
                    all.extra_named.join(&super::tracked::map_tracked(&value.if_set(), |tracked| {
                        tracked.without(&hidden)
                    }))
                }
                CellKey::Any => {
                    // A condition stores nothing, and changes no field of the rows that it selects.
                    let is_condition = callee
                        .is_some_and(|name| self.models.list_contains("selecting-methods", &name));
                    if !is_condition && self.contains_tracked(value) {
                        self.report_dynamic_names(value);
                    } else if is_condition {
                        self.report_dynamic_condition(value);
                    }
                    all.extra_named.join(&Value::UNKNOWN)
                }
                _ => {}
            }
        }
    }

    pub fn bind_parameters(
        &mut self,
        closure: &Closure,
        mut arguments: Arguments,
    ) -> Result<(), Diverged> {
        let parameters = &closure.function.parameters;
        if !self.is_in_model()
            && parameters
                .iter()
                .all(|one| one.kind == ParameterKind::Positional && one.default.is_none())
        {
            self.spread_row(&mut arguments, parameters.len());
        }
        let mut positional = std::mem::take(&mut arguments.positional).into_iter();
        for parameter in &closure.function.parameters {
            let value = match parameter.kind {
                ParameterKind::Positional if let Some(value) = positional.next() => value,
                ParameterKind::Positional | ParameterKind::KeywordOnly => {
                    self.named_argument(closure, parameter, &mut arguments)?
                }
                ParameterKind::VarArgs => {
                    let rest = self.new_tuple(positional.by_ref());
                    for rest in rest.objects() {
                        self.heap.weak_update(rest, CellKey::Any, &arguments.extra_positional);
                    }
                    self.assign(&parameter.pattern, rest)?;
                    continue;
                }
                ParameterKind::VarKeywords => {
                    let rest = self.new_object(self.libraries.dict.clone());
                    rest.reserve(arguments.named.len());
                    for (name, value) in arguments.named.drain(..) {
                        rest.put(CellKey::Name(name), value);
                    }
                    self.heap.weak_update(&rest, CellKey::Base, &arguments.extra_named);
                    self.assign(&parameter.pattern, rest.into())?;
                    continue;
                }
            };
            let value = match &parameter.declared_type {
                Some(declared) if self.may_change_type(&value) => {
                    let declared = self.declared_type(closure, declared);
                    self.coerce(value, &declared)
                }
                _ => value,
            };
            self.assign(&parameter.pattern, value)?;
        }
        Ok(())
    }

    fn named_argument(
        &mut self,
        closure: &Closure,
        parameter: &Parameter,
        arguments: &mut Arguments,
    ) -> EvalResult {
        let place = arguments.named.iter().position(|(name, _)| *name == parameter.name);
        let given = place.map_or(Value::UNSET, |place| arguments.named.remove(place).1);
        let mut value = given.if_set();
        if value.atoms().len() == given.atoms().len() {
            return Ok(value);
        }
        if parameter.kind == ParameterKind::Positional {
            value.join(&self.one_of_spread(&arguments.extra_positional));
        }
        // A model's optional parameters are not filled from a record that is only passed through
        // with `**`.
        let is_option = self.is_in_model() && parameter.default.is_some();
        if !arguments.extra_named.is_nothing() && !is_option {
            value.join(&self.index(&arguments.extra_named, &parameter.name.into()));
            arguments.extra_named =
                super::tracked::map_tracked(&arguments.extra_named, |tracked| {
                    tracked.without(&[parameter.name])
                });
        }
        Ok(match &parameter.default {
            Some(Expr::Name(_) | Expr::Member(..) | Expr::Index(..))
                if let Some(held) = captured_default(closure, parameter) =>
            {
                value.union(held)
            }
            Some(default) => {
                value
                    .union(self.with_scope(&closure.scope, &closure.module, |it| it.eval(default))?)
            }
            None if value.is_nothing() && self.is_in_model() => Value::NULL,
            None => value.or_unknown(),
        })
    }
}
