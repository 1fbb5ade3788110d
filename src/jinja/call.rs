//! Calls of macros, of Jinja's built-in functions, and of undefined names.

use std::rc::Rc;

use super::evaluator::{EvalResult, Evaluator, Host, UnknownKind};
use super::expr::{LOOP, loop_attribute};
use super::tree::{Argument, Expr};
use super::value::{Closure, Value};

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
}

impl Arguments {
    pub fn of(positional: impl IntoIterator<Item = Value>) -> Self {
        Self { positional: positional.into_iter().collect(), named: Vec::new() }
    }

    /// The argument at this position, or of this name.
    pub fn get(&self, index: usize, name: &str) -> Option<&Value> {
        self.positional.get(index).or_else(|| self.named(name))
    }

    pub fn named(&self, name: &str) -> Option<&Value> {
        self.named.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn text(&self, index: usize, name: &str) -> Option<&str> {
        self.get(index, name)?.as_str()
    }

    pub fn flag(&self, index: usize, name: &str) -> bool {
        self.get(index, name).is_some_and(Value::is_true)
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }
}

impl<H: Host> Evaluator<H> {
    pub(super) fn eval_arguments(&mut self, written: &[Argument]) -> EvalResult<Arguments> {
        let mut arguments = Arguments::default();
        for argument in written {
            match argument {
                Argument::Positional(value) => arguments.positional.push(self.expr(value)?),
                Argument::Named(name, value) => {
                    arguments.named.push((name.to_string(), self.expr(value)?))
                }
                Argument::Spread(list) => {
                    let list = self.expr(list)?;
                    arguments.positional.extend(self.iterate(&list)?);
                }
                Argument::SpreadNamed(dict) => {
                    let entries = self.expr(dict)?.entries();
                    self.charge_steps(entries.len())?;
                    arguments
                        .named
                        .extend(entries.into_iter().map(|(key, value)| (key.dict_key(), value)));
                }
            }
        }
        Ok(arguments)
    }

    pub(super) fn call_expr(
        &mut self,
        callee: &Expr,
        written: &[Argument],
        caller: Option<Value>,
    ) -> EvalResult {
        let (owner, name) = match callee {
            Expr::Attribute(owner, name) => (self.expr(owner)?, Some(name)),
            _ => (self.expr(callee)?, None),
        };
        let mut arguments = self.eval_arguments(written)?;
        if let Some(caller) = caller {
            arguments.named.push(("caller".into(), caller));
        }
        let Some(name) = name else { return self.call(&owner, arguments) };
        if matches!(callee, Expr::Attribute(owner, _) if matches!(&**owner, Expr::Name(owner) if &**owner == LOOP))
        {
            let index = loop_attribute(&owner, "index0")
                .and_then(|index| index.as_int())
                .unwrap_or(0) as usize;
            let cycled = index
                .checked_rem(arguments.positional.len())
                .map(|index| arguments.positional[index].clone());
            return match cycled {
                Some(value) if &**name == "cycle" => Ok(value),
                _ => self.fail(format!("`loop.{name}` is not supported")),
            };
        }
        match self.method(&owner, name, &arguments)? {
            Some(value) => Ok(value),
            None => match self.attribute(&owner, name)? {
                Value::Undefined(path) if path.is_empty() => {
                    self.fail(format!("the value has no method `{name}`"))
                }
                callee => self.call(&callee, arguments),
            },
        }
    }

    pub fn call(&mut self, callee: &Value, arguments: Arguments) -> EvalResult {
        match callee {
            Value::Macro(closure) => self.call_macro(closure, arguments),
            Value::Object(object) => {
                // The host may copy what it is given.
                self.charge_bytes(arguments.all().filter_map(Value::as_str).map(str::len).sum())?;
                H::call(self, object, arguments)
            }
            Value::Unknown(id, _) => Ok(Value::Unknown(*id, true)),
            Value::Undefined(name) if !name.is_empty() => {
                match self.call_built_in(name, &arguments)? {
                    Some(value) => Ok(value),
                    None => {
                        let missing = self.unknown(UnknownKind::MissingMacro, &**name);
                        if let Some(unknown) = self.unknowns.last_mut() {
                            unknown.arguments = arguments.all().cloned().collect();
                        }
                        Ok(missing)
                    }
                }
            }
            _ => self.fail("something is called that is not a macro"),
        }
    }

    fn call_macro(&mut self, closure: &Closure, arguments: Arguments) -> EvalResult {
        let definition = &closure.definition;
        self.coverage.note_call(definition);
        self.charge_steps(closure.captured.len() + arguments.positional.len())?;
        self.with_frame(&definition.origin, true, closure.captured.clone(), |evaluator| {
            let mut positional = arguments.positional.into_iter();
            let mut named = arguments.named;
            let mut take = |name: &str| {
                named.iter().position(|(known, _)| known == name).map(|index| named.remove(index).1)
            };
            if let Some(caller) = take("caller") {
                evaluator.set_variable("caller", caller);
            }
            for (name, default) in &definition.parameters {
                let value = match (positional.next().or_else(|| take(name)), default) {
                    (Some(given), _) => given,
                    (None, Some(default)) => evaluator.expr(default)?,
                    (None, None) => Value::undefined(),
                };
                evaluator.set_variable(name, value);
            }
            evaluator.set_variable("varargs", Value::Tuple(positional.collect()));
            evaluator.set_variable("kwargs", Value::dict(named));
            evaluator.capture(&definition.body).map(Value::from)
        })
    }

    /// Jinja's global functions, and those of Python that dbt adds.
    fn call_built_in(&mut self, name: &str, arguments: &Arguments) -> EvalResult<Option<Value>> {
        let first = arguments.positional.first().cloned().unwrap_or_default();
        let is_ours = ["range", "zip", "zip_strict", "set", "set_strict"].contains(&name);
        if let Some(Value::Unknown(id, _)) =
            arguments.all().find(|value| is_ours && matches!(value, Value::Unknown(..)))
        {
            return Ok(Some(Value::Unknown(*id, true)));
        }
        Ok(Some(match name {
            "range" => self.range(&arguments.positional)?,
            "dict" | "namespace" => {
                let named = arguments
                    .named
                    .iter()
                    .map(|(name, value)| (Value::from(name.as_str()), value.clone()));
                Value::dict(self.pairs(&first)?.into_iter().chain(named))
            }
            "zip" | "zip_strict" => {
                let lists = arguments
                    .positional
                    .iter()
                    .map(|list| self.iterate(list))
                    .collect::<EvalResult<Vec<_>>>()?;
                let row = |index: usize| {
                    Value::Tuple(lists.iter().map(|list| list[index].clone()).collect::<Rc<_>>())
                };
                (0..lists.iter().map(Vec::len).min().unwrap_or(0)).map(row).collect()
            }
            "set" | "set_strict" => self.filter("unique", first, Arguments::of([true.into()]))?,
            _ => return Ok(None),
        }))
    }

    /// The entries of a dict, or a list of pairs.
    pub(super) fn pairs(&mut self, value: &Value) -> EvalResult<Vec<(Value, Value)>> {
        self.charge_steps(value.len().unwrap_or(0))?;
        let pair = |item: Value| {
            item.elements().and_then(|pair| <[Value; 2]>::try_from(pair).ok()).map(Into::into)
        };
        Ok(value
            .elements()
            .map_or_else(|| value.entries(), |items| items.into_iter().filter_map(pair).collect()))
    }

    fn range(&mut self, bounds: &[Value]) -> EvalResult {
        let bounds: Option<Vec<_>> = bounds.iter().map(Value::as_int).collect();
        let (start, stop, step) = match bounds.as_deref() {
            Some(&[stop]) => (0, stop, 1),
            Some(&[start, stop]) => (start, stop, 1),
            Some(&[start, stop, step]) if step != 0 => (start, stop, step),
            _ => return self.fail("`range` takes whole numbers"),
        };
        let count = (i128::from(stop) - i128::from(start) + i128::from(step)
            - i128::from(step.signum()))
            / i128::from(step);
        let count = usize::try_from(count.max(0)).unwrap_or(usize::MAX);
        self.charge_steps(count)?;
        Ok((0..count as i64)
            .map(|index| Value::Int(start.wrapping_add(index.wrapping_mul(step))))
            .collect())
    }
}

/// Whether a name that no host defines can still be called.
pub fn is_built_in(name: &str) -> bool {
    ["range", "zip", "dict", "namespace"].contains(&name)
}
