//! Operators and tests.

use super::evaluator::{EvalResult, Evaluator, Host, UnknownKind};
use super::expr::negate;
use super::text::MarkedStr;
use super::tree::Operator;
use super::value::Value;

impl<H: Host> Evaluator<H> {
    pub(super) fn binary(&mut self, operator: Operator, left: &Value, right: &Value) -> EvalResult {
        use Operator::*;
        let is_text = |value: &Value| matches!(value, Value::Str(_) | Value::Object(_));
        let unknown = [left, right]
            .into_iter()
            .find(|value| matches!(value, Value::Unknown(..)))
            .and_then(Value::unknown_id);
        match (operator, left, right) {
            (Equal, ..) => self.equal(left, right),
            (NotEqual, ..) => self.equal(left, right).map(negate),
            (In, ..) => self.contains(right, left),
            (Concat, ..) => self.concat(left, right),
            (Add, ..)
                if (is_text(left) || is_text(right))
                    && (unknown.is_some() || is_text(left) == is_text(right)) =>
            {
                self.concat(left, right)
            }
            (Remainder, Value::Str(pattern), _) => self.percent_format(pattern, right),
            // A list that is partly unknown keeps what is known.
            (Add, ..) if left.elements().is_some() || right.elements().is_some() => {
                let items = [self.iterate(left)?, self.iterate(right)?].concat();
                self.charge_bytes(items.len() * size_of::<Value>())?;
                Ok(items.into_iter().collect())
            }
            _ if let Some(id) = unknown => {
                Ok(Value::Unknown(id, !matches!(operator, Less | LessOrEqual)))
            }
            (Less | LessOrEqual | Greater | GreaterOrEqual, ..) => match left.compare(right) {
                Some(order) if order.is_eq() => {
                    Ok(matches!(operator, LessOrEqual | GreaterOrEqual).into())
                }
                Some(order) => Ok((order.is_lt() == matches!(operator, Less | LessOrEqual)).into()),
                None => self.fail("values of different kinds are compared"),
            },
            (Multiply, Value::Int(times), other) | (Multiply, other, Value::Int(times))
                if other.len().is_some() =>
            {
                self.repeated(other, usize::try_from(*times).unwrap_or(0))
            }
            _ => arithmetic(operator, left, right)
                .map_or_else(|| self.fail("an operator does not fit its values"), Ok),
        }
    }

    fn repeated(&mut self, value: &Value, times: usize) -> EvalResult {
        self.charge_bytes(
            value
                .len()
                .unwrap_or(0)
                .max(1)
                .saturating_mul(times)
                .saturating_mul(size_of::<Value>()),
        )?;
        Ok(match value.as_str() {
            Some(text) => text.repeat(times).into(),
            None => vec![self.iterate(value)?; times].concat().into_iter().collect(),
        })
    }

    fn concat(&mut self, left: &Value, right: &Value) -> EvalResult {
        let (left, right) = (self.stringify(left)?, self.stringify(right)?);
        self.charge_bytes(left.memory_size() + right.memory_size())?;
        let mut joined = MarkedStr::clone(&left);
        joined.append(&right);
        Ok(joined.into())
    }

    fn equal(&mut self, left: &Value, right: &Value) -> EvalResult {
        self.charge_steps(
            left.as_str().map_or_else(|| left.len().unwrap_or(0), |text| text.len() / 256),
        )?;
        if left.bounded_equals(right) {
            return Ok(true.into());
        }
        let (id, other) = match (left.unknown_id(), right.unknown_id()) {
            (Some(id), _) => (id, right),
            (_, Some(id)) => (id, left),
            _ => return Ok(false.into()),
        };
        let unknown = &mut self.unknowns[id as usize];
        let is_text = left.as_str().is_some() && right.as_str().is_some();
        Ok(match other.as_str() {
            // The unknown stands for the unlisted columns, so assume that it differs from this name.
            Some(name) if unknown.kind == UnknownKind::UnlistedColumn => {
                unknown.excluded.push(name.into());
                false.into()
            }
            Some("") if is_text => false.into(),
            _ if unknown.kind == UnknownKind::UnlistedColumn
                || (other.is_absent() && unknown.kind == UnknownKind::Setting) =>
            {
                false.into()
            }
            Some(text) if unknown.kind == UnknownKind::Setting && text.len() < 100 => {
                let label = unknown.label.clone();
                Value::Unknown(
                    self.unknown_id(UnknownKind::Setting, label, Some(text.into())),
                    false,
                )
            }
            _ => Value::Unknown(id, false),
        })
    }

    pub(super) fn contains(&mut self, container: &Value, item: &Value) -> EvalResult {
        match (container, item) {
            (Value::Str(text), Value::Str(part)) if text.as_str().contains(part.as_str()) => {
                Ok(true.into())
            }
            (Value::Str(_) | Value::Unknown(..), _) => {
                self.charge_steps(container.as_str().map_or(0, str::len) / 256)?;
                Ok(container
                    .unknown_id()
                    .or(item.unknown_id())
                    .map_or(false.into(), |id| Value::Unknown(id, container.as_str().is_none())))
            }
            (Value::Dict(_), _) if container.get(&item.dict_key()).is_some() => Ok(true.into()),
            (Value::Dict(dict), _) if item.unknown_id().is_none() && dict.borrow().len() > 200 => {
                Ok(false.into())
            }
            (Value::Object(_), Value::Str(name)) => {
                Ok((!self.attribute(container, name.as_str())?.is_absent()).into())
            }
            (Value::None, _) => self.fail("`in` looks into none"),
            _ => {
                let mut answer = Value::Bool(false);
                for element in self.iterate(container)? {
                    // The item may be one of the table's unlisted columns. Guess that it is.
                    let unlisted = element.unknown_id().filter(|&id| {
                        self.unknowns[id as usize].kind == UnknownKind::UnlistedColumn
                            && item.unknown_id().is_none()
                    });
                    match unlisted.map_or_else(
                        || self.equal(&element, item),
                        |id| Ok(Value::Unknown(id, true)),
                    )? {
                        Value::Bool(true) => return Ok(true.into()),
                        Value::Bool(false) => {}
                        unknown => answer = unknown,
                    }
                }
                Ok(answer)
            }
        }
    }

    pub(super) fn test(&mut self, name: &str, value: &Value, arguments: &[Value]) -> EvalResult {
        let other = arguments.first().cloned().unwrap_or_default();
        let operator = match name {
            "eq" | "equalto" | "==" | "sameas" => Some(Operator::Equal),
            "ne" | "!=" => Some(Operator::NotEqual),
            "lt" | "lessthan" | "<" => Some(Operator::Less),
            "le" | "<=" => Some(Operator::LessOrEqual),
            "gt" | "greaterthan" | ">" => Some(Operator::Greater),
            "ge" | ">=" => Some(Operator::GreaterOrEqual),
            "in" => Some(Operator::In),
            _ => None,
        };
        if let Some(operator) = operator {
            return self.binary(operator, value, &other);
        }
        if let Value::Unknown(id, _) = *value {
            let is_text = matches!(
                self.unknowns[id as usize].kind,
                UnknownKind::Setting | UnknownKind::UnlistedColumn
            );
            return Ok(match name {
                "defined" | "undefined" => (name == "defined").into(),
                "none" | "mapping" | "callable" | "string" if is_text => (name == "string").into(),
                _ => Value::Unknown(id, matches!(name, "iterable" | "sequence")),
            });
        }
        let is_case =
            |convert: fn(&str) -> String| value.as_str().is_some_and(|text| convert(text) == text);
        Ok(Value::Bool(match name {
            "defined" => !matches!(value, Value::Undefined(_)),
            "undefined" => matches!(value, Value::Undefined(_)),
            "none" => matches!(value, Value::None),
            "true" | "false" => matches!(value, Value::Bool(truth) if *truth == (name == "true")),
            "boolean" => matches!(value, Value::Bool(_)),
            "integer" => matches!(value, Value::Int(_)),
            "float" => matches!(value, Value::Float(_)),
            "number" => value.as_float().is_some(),
            "string" => matches!(value, Value::Str(_)),
            "mapping" => {
                matches!(value, Value::Dict(_))
                    || matches!(value, Value::Object(_) if self.attribute(value, "metadata")?.is_true())
            }
            "iterable" | "sequence" => value.len().is_some(),
            "callable" => matches!(value, Value::Macro(_) | Value::Object(_)),
            "lower" => is_case(str::to_lowercase),
            "upper" => is_case(str::to_uppercase),
            "odd" | "even" => {
                value.as_int().is_some_and(|whole| (whole % 2 == 0) == (name == "even"))
            }
            "divisibleby" => {
                value.as_int().zip(other.as_int()).and_then(|(a, b)| a.checked_rem(b)) == Some(0)
            }
            _ => return self.fail(format!("there is no test `{name}`")),
        }))
    }
}

fn arithmetic(operator: Operator, left: &Value, right: &Value) -> Option<Value> {
    use Operator::*;
    let whole = left.as_int().zip(right.as_int()).and_then(|(a, b)| match operator {
        Add => a.checked_add(b),
        Subtract => a.checked_sub(b),
        Multiply => a.checked_mul(b),
        FloorDivide => a.checked_div_euclid(b).map(|q| if b < 0 && a % b != 0 { q - 1 } else { q }),
        Remainder => a.checked_rem_euclid(b).map(|r| if b < 0 && r != 0 { r + b } else { r }),
        Power => a.checked_pow(u32::try_from(b).ok()?),
        _ => None,
    });
    let (a, b) = (left.as_float()?, right.as_float()?);
    Some(whole.map_or(
        Value::Float(match operator {
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Power => a.powf(b),
            _ if b == 0.0 => return None,
            Divide => a / b,
            FloorDivide => (a / b).floor(),
            _ => a.rem_euclid(b),
        }),
        Value::Int,
    ))
}
