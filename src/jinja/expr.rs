//! Evaluates expressions.

use super::evaluator::{EvalResult, Evaluator, Host};
use super::text::{Mark, MarkedStr};
use super::tree::Expr;
use super::value::Value;

/// Holds the innermost loop's index and items. Its attributes are worked out when they are asked for.
pub const LOOP: &str = "loop";

impl<H: Host> Evaluator<H> {
    pub(super) fn expr(&mut self, expr: &Expr) -> EvalResult {
        self.charge_steps(1)?;
        Ok(match expr {
            Expr::Name(name) => self.variable(name)?,
            Expr::None => Value::None,
            Expr::Bool(truth) => Value::Bool(*truth),
            Expr::Int(whole) => Value::Int(*whole),
            Expr::Float(number) => Value::Float(*number),
            Expr::Text(text, offset) => {
                self.charge_bytes(text.len())?;
                MarkedStr::marked(text, Mark { offset: *offset, verbatim: true, ..self.here })
                    .into()
            }
            Expr::Captured => std::mem::take(&mut self.captured),
            _ => self.nested(|evaluator| evaluator.eval_compound(expr))?,
        })
    }

    fn eval_all(&mut self, exprs: &[Expr]) -> EvalResult<Vec<Value>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn eval_compound(&mut self, expr: &Expr) -> EvalResult {
        Ok(match expr {
            Expr::List(items) => self.eval_all(items)?.into_iter().collect(),
            Expr::Tuple(items) => Value::Tuple(self.eval_all(items)?.into()),
            Expr::Dict(pairs) => {
                let pairs =
                    pairs.iter().map(|(key, value)| Ok((self.expr(key)?, self.expr(value)?)));
                Value::dict(pairs.collect::<EvalResult<Vec<_>>>()?)
            }
            Expr::Not(inner) => negate(self.expr(inner)?),
            Expr::And(pair) => self.short_circuit(pair, false)?,
            Expr::Or(pair) => self.short_circuit(pair, true)?,
            Expr::Binary(operator, pair) => {
                let (left, right) = (self.expr(&pair[0])?, self.expr(&pair[1])?);
                self.binary(*operator, &left, &right)?
            }
            Expr::Conditional { test, then, otherwise } => {
                let test = self.expr(test)?;
                self.branch(&test, |evaluator, truth| {
                    match if truth { Some(then) } else { otherwise.as_ref() } {
                        Some(chosen) => evaluator.expr(chosen),
                        None => Ok(Value::undefined()),
                    }
                })?
            }
            Expr::Attribute(owner, name) if matches!(&**owner, Expr::Name(owner) if &**owner == LOOP) => {
                loop_attribute(&self.variable(LOOP)?, name).unwrap_or_else(Value::undefined)
            }
            Expr::Attribute(owner, name) => {
                let owner = self.expr(owner)?;
                self.attribute(&owner, name)?
            }
            Expr::Item(pair) => {
                let (owner, key) = (self.expr(&pair[0])?, self.expr(&pair[1])?);
                self.item(&owner, &key)?
            }
            Expr::Slice(owner, bounds) => {
                let (owner, bounds) = (self.expr(owner)?, self.eval_all(&**bounds)?);
                self.slice(&owner, &bounds)?
            }
            Expr::Call(callee, arguments) => self.call_expr(callee, arguments, None)?,
            Expr::Filter(name, value, arguments) => {
                let (value, arguments) = (self.expr(value)?, self.eval_arguments(arguments)?);
                self.filter(name, value, arguments)?
            }
            Expr::Test(name, value, arguments) => {
                let (value, arguments) = (self.expr(value)?, self.eval_arguments(arguments)?);
                self.test(name, &value, &arguments.positional)?
            }
            _ => self.expr(expr)?,
        })
    }

    pub(super) fn variable(&mut self, name: &str) -> EvalResult {
        self.charge_steps((self.variables.len() - self.frame) / 32)?;
        let named = |(known, _): &&(std::rc::Rc<str>, Value)| **known == *name;
        // A macro that the outermost template defines sees that template's variables.
        let from = if self.here.origin == self.here.call_site.0 { 0 } else { self.frame };
        if let Some((_, value)) = self.variables[from..].iter().rev().find(named) {
            return Ok(value.clone());
        }
        Ok(H::global(self, name)?.unwrap_or_else(|| Value::Undefined(name.into())))
    }

    /// `and`, or if `decisive` is true, `or`.
    fn short_circuit(&mut self, pair: &[Expr; 2], decisive: bool) -> EvalResult {
        let left = self.expr(&pair[0])?;
        let Value::Unknown(id, guess) = left else {
            return if left.is_true() == decisive { Ok(left) } else { self.expr(&pair[1]) };
        };
        Ok(match self.expr(&pair[1])? {
            Value::Bool(truth) if truth == decisive => Value::Bool(truth),
            right => Value::Unknown(id, if guess == decisive { guess } else { right.is_true() }),
        })
    }

    pub fn attribute(&mut self, owner: &Value, name: &str) -> EvalResult {
        Ok(match owner {
            Value::Object(object) => H::attribute(self, object, name)?,
            Value::Unknown(id, _) => Value::Unknown(*id, true),
            Value::Undefined(path) if !path.is_empty() => {
                Value::Undefined(format!("{path}.{name}").into())
            }
            _ => owner.get(name).unwrap_or_else(Value::undefined),
        })
    }

    pub(super) fn item(&mut self, owner: &Value, key: &Value) -> EvalResult {
        let at = |length: usize| {
            let index = key.as_int()?;
            usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
        };
        let found = match (owner, key) {
            (Value::Unknown(id, _), _) => Some(Value::Unknown(*id, true)),
            (Value::Dict(_), _) => owner.get(&key.dict_key()),
            (_, Value::Str(name)) => return self.attribute(owner, name.as_str()),
            (Value::List(items), _) => {
                at(items.borrow().len()).and_then(|index| items.borrow().get(index).cloned())
            }
            (Value::Tuple(items), _) => at(items.len()).and_then(|index| items.get(index).cloned()),
            (Value::Str(text), _) => {
                self.charge_steps(text.as_str().len() / 64)?;
                at(owner.len().unwrap_or(0))
                    .and_then(|index| text.as_str().chars().nth(index))
                    .map(|c| c.to_string().into())
            }
            _ => None,
        };
        Ok(found
            .or_else(|| key.unknown_id().map(|id| self.unknown_choice(id)))
            .unwrap_or_else(Value::undefined))
    }

    fn slice(&mut self, owner: &Value, bounds: &[Value]) -> EvalResult {
        if let Some(id) = bounds
            .iter()
            .chain(Some(owner).filter(|owner| owner.as_str().is_none()))
            .find_map(Value::unknown_id)
        {
            return Ok(Value::Unknown(id, true));
        }
        let Some(length) = owner.len().map(|length| length as i64) else {
            return self.fail("only a list or a string can be sliced");
        };
        self.charge_steps(length as usize / 16)?;
        let step = bounds[2].as_int().filter(|&step| step != 0).unwrap_or(1);
        let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
        let bound = |value: &Value, default| {
            value.as_int().map_or(default, |at| {
                if at < 0 { at.saturating_add(length) } else { at }.clamp(low, high)
            })
        };
        let (start, stop) = if step > 0 {
            (bound(&bounds[0], low), bound(&bounds[1], high))
        } else {
            (bound(&bounds[0], high), bound(&bounds[1], low))
        };
        if let (Value::Str(text), 1) = (owner, step) {
            let byte = |at: i64| {
                text.as_str()
                    .char_indices()
                    .nth(at as usize)
                    .map_or(text.as_str().len(), |(byte, _)| byte)
            };
            self.charge_bytes(text.memory_size())?;
            return Ok(text.substring(&text.as_str()[byte(start)..byte(stop.max(start))]).into());
        }
        let items = self.iterate(owner)?;
        let indexes = std::iter::successors(Some(start), |at| at.checked_add(step))
            .take_while(|&at| if step > 0 { at < stop } else { at > stop });
        let picked = indexes.map(|at| items[at as usize].clone());
        Ok(match owner {
            Value::Str(_) => {
                picked.filter_map(|c| c.as_str().map(String::from)).collect::<String>().into()
            }
            _ => picked.collect(),
        })
    }
}

pub fn negate(value: Value) -> Value {
    match value {
        Value::Unknown(id, guess) => Value::Unknown(id, !guess),
        known => Value::Bool(!known.is_true()),
    }
}

pub fn loop_attribute(state: &Value, name: &str) -> Option<Value> {
    let Value::Tuple(state) = state else { return state.get(name) };
    let [Value::Int(index), Value::Tuple(items)] = &**state else { return None };
    let (index, length) =
        (usize::try_from(*index).ok().filter(|&index| index < items.len())?, items.len());
    Some(match name {
        "index" => (index + 1).into(),
        "index0" => index.into(),
        "revindex" => (length - index).into(),
        "revindex0" => (length - index - 1).into(),
        "first" => (index == 0).into(),
        "last" => (index + 1 == length).into(),
        "length" => length.into(),
        "previtem" => items.get(index.checked_sub(1)?)?.clone(),
        "nextitem" => items.get(index + 1)?.clone(),
        _ => return None,
    })
}
