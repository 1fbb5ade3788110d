//! The arguments of a call, and the parameters that they are bound to.

use super::heap::{Key, Obj};
use super::value::{Closure, Value};
use super::{Eval, Machine, Stop};
use crate::flow::ir::{Expr, Item, Parameter, Takes};
use crate::flow::sym::Sym;

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(Sym, Value)>,
    /// The value of any further positional argument, when their number is unknown.
    pub more: Value,
    /// Records whose members are further named arguments.
    pub merged: Value,
    pub generics: Vec<Value>,
    pub is_discarded: bool,
}

impl Arguments {
    pub fn of(positional: Vec<Value>) -> Self {
        Self { positional, ..Self::default() }
    }

    pub fn at(&self, index: usize) -> Value {
        self.positional.get(index).unwrap_or(&self.more).clone()
    }

    pub fn named(&self, name: Sym) -> Option<Value> {
        self.named.iter().find(|(own, _)| *own == name).map(|(_, value)| value.held())
    }

    pub fn all(&self) -> Value {
        let named = self.named.iter().map(|(_, value)| value.held());
        self.positional.iter().chain([&self.more, &self.merged]).cloned().chain(named).collect()
    }
}

/// The cell in a closure's scope that holds a parameter's default, captured at definition.
pub fn default_key(parameter: &Parameter) -> Key {
    Key::Index(parameter.at.start)
}

fn kept_default(closure: &Closure, parameter: &Parameter) -> Option<Value> {
    let scopes = std::iter::successors(Some(&closure.scope), |scope| scope.outer.as_ref());
    let mut own = scopes.take(closure.function.parameters.len());
    own.find_map(|scope| {
        Some(scope.cell(default_key(parameter)).held()).filter(|held| !held.is_nothing())
    })
}

impl Machine {
    pub(super) fn arguments(&mut self, items: &[Item]) -> Result<Arguments, Stop> {
        let mut all = Arguments::default();
        for item in items {
            match item {
                Item::Plain(value) if all.more.is_nothing() => {
                    all.positional.push(self.eval(value)?)
                }
                Item::Plain(value) | Item::Keyed(_, value) => all.more.join(&self.eval(value)?),
                Item::Named(name, value) => all.named.push((*name, self.eval(value)?)),
                Item::Spread(list) => {
                    let list = self.eval(list)?;
                    for (element, is_sure) in self.each_element(&list) {
                        let is_placed =
                            (is_sure || element.string().is_some()) && all.more.is_nothing();
                        if is_placed {
                            all.positional.push(element)
                        } else {
                            all.more.join(&element)
                        }
                    }
                }
                Item::Merge(map) => {
                    let map = self.eval(map)?;
                    let plain = self.new_object(self.libraries.dict.clone());
                    self.merge_into(&plain, &map);
                    self.spread_map(&plain, &mut all);
                }
            }
        }
        Ok(all)
    }

    fn spread_map(&mut self, map: &Obj, all: &mut Arguments) {
        let cells = map.cells();
        for (key, value) in &cells {
            match key {
                Key::Name(name) if !name.is_hidden() && !value.held().is_nothing() => {
                    all.named.push((*name, value.clone()))
                }
                Key::Base => {
                    let hidden = super::collections::hidden_by(&cells);
                    all.merged.join(&super::trace::map_traces(&value.held(), |trace| {
                        trace.without(&hidden)
                    }))
                }
                Key::Any => {
                    if self.holds_traces(value) {
                        self.unplaced(value);
                    }
                    all.merged.join(&Value::UNKNOWN)
                }
                _ => {}
            }
        }
    }

    pub(super) fn bind_parameters(
        &mut self,
        closure: &Closure,
        mut arguments: Arguments,
    ) -> Result<(), Stop> {
        let mut positional = std::mem::take(&mut arguments.positional).into_iter();
        for parameter in &closure.function.parameters {
            let value = match parameter.takes {
                Takes::One if let Some(value) = positional.next() => value,
                Takes::One | Takes::Named => {
                    self.named_argument(closure, parameter, &mut arguments)?
                }
                Takes::Rest => {
                    let rest = self.tuple(positional.by_ref());
                    for rest in rest.objects() {
                        self.heap.widen(rest, Key::Any, &arguments.more);
                    }
                    self.assign(&parameter.pattern, rest)?;
                    continue;
                }
                Takes::NamedRest => {
                    let rest = self.new_object(self.libraries.dict.clone());
                    for (name, value) in arguments.named.drain(..) {
                        rest.put(Key::Name(name), value);
                    }
                    self.heap.widen(&rest, Key::Base, &arguments.merged);
                    self.assign(&parameter.pattern, rest.into())?;
                    continue;
                }
            };
            let value = match &parameter.declared {
                Some(declared) if self.may_change_type(&value) => {
                    let declared = self.declared(closure, declared);
                    self.conform(value, &declared)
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
    ) -> Eval {
        let place = arguments.named.iter().position(|(name, _)| *name == parameter.name);
        let given = place.map_or(Value::UNSET, |place| arguments.named.remove(place).1);
        let mut value = given.held();
        if value.atoms().len() == given.atoms().len() {
            return Ok(value);
        }
        if parameter.takes == Takes::One {
            value.join(&arguments.more);
        }
        // A model's optional parameters are not filled from a record that is only passed through
        // with `**`.
        let is_option = self.is_in_model() && parameter.default.is_some();
        if !arguments.merged.is_nothing() && !is_option {
            value.join(&self.index(&arguments.merged, &parameter.name.into()));
            arguments.merged = super::trace::map_traces(&arguments.merged, |trace| {
                trace.without(&[parameter.name])
            });
        }
        Ok(match &parameter.default {
            Some(Expr::Name(_)) if let Some(held) = kept_default(closure, parameter) => {
                value.or(held)
            }
            Some(default) => {
                value.or(self.within(&closure.scope, &closure.module, |it| it.eval(default))?)
            }
            None if value.is_nothing() && self.is_in_model() => Value::NULL,
            None => value.or_unknown(),
        })
    }
}
