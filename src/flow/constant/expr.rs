//! Expressions and calls.

use std::rc::Rc;

use tree_sitter::Node;

use super::{Exit, Names, Walker, children};
use crate::flow::constant::{Call, Value};
use crate::limits;

/// Methods after which a list or a dict is no longer known.
const CHANGES: &[&str] = &[
    "append",
    "extend",
    "insert",
    "remove",
    "pop",
    "clear",
    "sort",
    "reverse",
    "update",
    "setdefault",
    "add",
];

impl<'t> Walker<'t> {
    pub fn value(&mut self, node: Node<'t>) -> Value {
        self.bounded(|walker| walker.expression(node)).unwrap_or_default()
    }

    /// Its size counts as work, so that doubling a string ends.
    fn made(&mut self, text: String) -> Option<Value> {
        self.work += text.len() / 16;
        Some(Value::Text(text.into()))
    }

    fn expression(&mut self, node: Node<'t>) -> Option<Value> {
        let (part, written) = (|name| node.child_by_field_name(name), self.source(node));
        Some(match node.kind() {
            "none" => Value::None,
            "true" | "false" => Value::Bool(node.kind() == "true"),
            "integer" | "float" => Value::Number(written.into()),
            "identifier" => {
                let local = self.locals.last().and_then(|scope| scope.get(written));
                match local.or(self.files[self.file].names.get(written)).cloned() {
                    Some(Value::Path(path)) => self.follow(&path),
                    known => known.unwrap_or_else(|| Value::Path(written.into())),
                }
            }
            "attribute" => match self.field(node, "object") {
                Value::Path(owner) => {
                    self.follow(&format!("{owner}.{}", self.source(part("attribute")?)))
                }
                _ => return None,
            },
            "string" | "concatenated_string" => {
                let mut text = String::new();
                for piece in children(node) {
                    match piece.kind() {
                        "string_content" if !written.starts_with(['r', 'R']) => {
                            text += &unescaped(self.source(piece))
                        }
                        "string_content" => text += self.source(piece),
                        "string" => text += self.value(piece).text()?,
                        "interpolation" => text += &printed(&self.field(piece, "expression"))?,
                        _ => {}
                    }
                }
                self.made(text)?
            }
            "list" | "tuple" | "set" | "expression_list" => {
                Value::List(self.arguments(node).0.into())
            }
            "dictionary" => Value::Dict(
                children(node)
                    .into_iter()
                    .map(|pair| (self.field(pair, "key"), self.field(pair, "value")))
                    .collect(),
            ),
            "parenthesized_expression" => self.value(*children(node).first()?),
            "not_operator" => Value::Bool(!self.field(node, "argument").truth()?),
            "assignment" | "as_pattern" | "augmented_assignment" => {
                let value = match node.kind() {
                    "augmented_assignment" => self.binary(node).unwrap_or_default(),
                    _ => self.value(part("right").or(node.named_child(0))?),
                };
                self.assign(part("left").or(part("alias"))?, value.clone());
                value
            }
            "binary_operator" => self.binary(node)?,
            "call" => self.call(node)?,
            "comparison_operator" => Value::Bool(self.comparison(node)?),
            "subscript" => match (self.field(node, "value"), self.field(node, "subscript")) {
                (Value::List(items), Value::Number(index)) => {
                    items.get(index.parse::<usize>().ok()?)?.clone()
                }
                (holder, key) => holder.get(key.text()?)?.clone(),
            },
            "list_comprehension" | "generator_expression"
                if let [item, head] = children(node)[..] =>
            {
                let mut items = Vec::new();
                let was_sure = self.is_sure;
                self.each(head, |walker| {
                    let value = walker.value(item);
                    items.push((walker.is_sure == was_sure).then_some(value));
                    None
                });
                Value::List(items.into_iter().collect::<Option<_>>()?)
            }
            "lambda" => return None,
            // Its value is not known, and the calls in it may or may not be made.
            _ => {
                let was_sure = std::mem::replace(&mut self.is_sure, false);
                for child in children(node) {
                    drop(self.value(child));
                }
                self.is_sure = was_sure;
                return None;
            }
        })
    }

    fn comparison(&mut self, node: Node<'t>) -> Option<bool> {
        let [left, right] = children(node)[..] else { return None };
        let (left, right) = (self.value(left), self.value(right));
        let among = || {
            let tests = right.items()?.iter().map(|item| item.equals(&left));
            Some(tests.collect::<Option<Vec<_>>>()?.contains(&true))
        };
        match node.child_by_field_name("operators")?.kind() {
            "==" | "is" => left.equals(&right),
            "!=" | "is not" => Some(!left.equals(&right)?),
            "in" => among(),
            "not in" => Some(!among()?),
            _ => None,
        }
    }

    fn binary(&mut self, node: Node<'t>) -> Option<Value> {
        let operator = self.source(node.child_by_field_name("operator")?).trim_end_matches('=');
        match (self.field(node, "left"), operator, self.field(node, "right")) {
            (Value::Text(a), "+", Value::Text(b)) => self.made(format!("{a}{b}")),
            (Value::List(a), "+", Value::List(b)) => {
                self.work += a.len() + b.len();
                Some(Value::List([&a[..], &b].concat().into()))
            }
            (Value::Text(pattern), "%", given) => {
                let given = given.items().unwrap_or(std::slice::from_ref(&given));
                self.filled(&pattern, ("%", "s"), |index, _| given.get(index))
            }
            _ => None,
        }
    }

    /// Fills each slot of a pattern, which `find` is told the number and the content of.
    fn filled<'v>(
        &mut self,
        pattern: &str,
        (open, close): (&str, &str),
        find: impl Fn(usize, &str) -> Option<&'v Value>,
    ) -> Option<Value> {
        let mut pieces = pattern.split(open);
        let mut text = pieces.next()?.to_owned();
        for (index, piece) in pieces.enumerate() {
            let (slot, rest) =
                piece.split_once(close).filter(|_| text.len() < limits::CODE_STEPS)?;
            text.extend([&*printed(find(index, slot)?)?, rest]);
        }
        self.made(text)
    }

    fn arguments(&mut self, list: Node<'t>) -> (Vec<Value>, Vec<(Rc<str>, Value)>) {
        let (mut positional, mut named) = (Vec::new(), Vec::new());
        for argument in children(list) {
            match (argument.kind(), argument.child_by_field_name("name")) {
                ("keyword_argument", Some(name)) => {
                    named.push((self.source(name).into(), self.field(argument, "value")))
                }
                ("list_splat", _) => {
                    let spread =
                        argument.named_child(0).map(|inner| self.value(inner)).unwrap_or_default();
                    positional.extend_from_slice(spread.items().unwrap_or(&[Value::Unknown]));
                    self.work += positional.len();
                }
                ("dictionary_splat", _) => {
                    let spread = argument.named_child(0).map(|inner| self.value(inner));
                    if let Some(Value::Dict(entries)) = spread {
                        let entry = |(key, value): &(Value, Value)| {
                            Some((key.text()?.into(), value.clone()))
                        };
                        named.extend(entries.iter().filter_map(entry));
                        self.work += named.len();
                    }
                }
                _ => positional.push(self.value(argument)),
            }
        }
        (positional, named)
    }

    fn call(&mut self, node: Node<'t>) -> Option<Value> {
        let callee = node.child_by_field_name("function")?;
        let mut name = self.source(callee.child_by_field_name("attribute").unwrap_or(callee));
        let owner =
            callee.child_by_field_name("object").map_or(Value::None, |owner| self.value(owner));
        let (positional, named) = self.arguments(node.child_by_field_name("arguments")?);
        let path = match &owner {
            Value::None => self.value(callee),
            Value::Path(owner) => self.follow(&format!("{owner}.{name}")),
            _ => Value::Unknown,
        };
        if self.file == 0 {
            self.site = node.start_byte();
        }
        if let Value::Path(path) = &path {
            if let Some(function) = self.function(path) {
                return self.enter(function, positional, named);
            }
            name = path.rsplit('.').next()?;
        }
        let call = Call {
            owner,
            name: name.into(),
            positional,
            named,
            offset: self.site,
            is_sure: self.is_sure,
        };
        match (&call.owner, name, call.positional.first().and_then(Value::items)) {
            (Value::Text(pattern), "format", _) => {
                self.filled(pattern, ("{", "}"), |index, slot| {
                    call.named(slot).or_else(|| call.positional.get(slot.parse().unwrap_or(index)))
                })
            }
            (Value::Dict(entries), "items", _) => {
                self.work += entries.len();
                Some(Value::List(
                    entries
                        .iter()
                        .map(|(key, value)| Value::List([key.clone(), value.clone()].into()))
                        .collect(),
                ))
            }
            (Value::None, "reversed", Some(items)) => {
                self.work += items.len();
                Some(Value::List(items.iter().rev().cloned().collect()))
            }
            (Value::None, "list" | "tuple", Some(_)) => call.positional.first().cloned(),
            (Value::None, "dict", None) if call.positional.is_empty() => {
                let entry =
                    |(key, value): &(Rc<str>, Value)| (Value::Text(key.clone()), value.clone());
                Some(Value::Dict(call.named.iter().map(entry).collect()))
            }
            (Value::List(items), "append", _)
                if self.is_sure || call.positional.iter().all(|item| item.call().is_some()) =>
            {
                self.work += items.len();
                self.change(
                    &call.owner,
                    &Value::List([&items[..], &call.positional].concat().into()),
                );
                None
            }
            (Value::List(_) | Value::Dict(_), name, _) if CHANGES.contains(&name) => {
                self.change(&call.owner, &Value::Unknown);
                None
            }
            _ => {
                // Whoever reads the call walks all that it holds.
                let made = Value::Call(self.calls.push_mut(call.into()).clone());
                self.work += made.size(limits::CODE_STEPS);
                (self.work <= limits::CODE_STEPS).then_some(made)
            }
        }
    }

    pub fn enter(
        &mut self,
        (file, function): (usize, Node<'t>),
        positional: Vec<Value>,
        named: Vec<(Rc<str>, Value)>,
    ) -> Option<Value> {
        let (mut scope, mut positional) = (Names::default(), positional.into_iter());
        let body = function.child_by_field_name("body")?;
        let parameters = children(function.child_by_field_name("parameters")?);
        let caller = std::mem::replace(&mut self.file, file);
        for parameter in parameters {
            let name = parameter.named_child(0).unwrap_or(parameter);
            let value = match self.source(parameter) {
                "*" | "/" => continue,
                written if written.starts_with("**") => {
                    let left = named.iter().filter(|(key, _)| !scope.contains_key(key));
                    Value::Dict(
                        left.map(|(key, value)| (Value::Text(key.clone()), value.clone()))
                            .collect(),
                    )
                }
                written if written.starts_with('*') => Value::List(positional.by_ref().collect()),
                _ => positional.next().unwrap_or_else(|| self.field(parameter, "value")),
            };
            scope.insert(self.source(name).trim_start_matches('*').into(), value);
        }
        scope.extend(named);
        self.locals.push(scope);
        let outer = std::mem::take(&mut self.returns_early);
        let exit = self.block(body);
        let exit = exit.filter(|_| !self.returns_early);
        self.returns_early = outer;
        self.locals.pop();
        self.file = caller;
        if let Some(Exit::Return(value)) = exit { Some(value) } else { None }
    }
}

fn printed(value: &Value) -> Option<Rc<str>> {
    if let Value::Text(text) | Value::Number(text) = value { Some(text.clone()) } else { None }
}

fn unescaped(text: &str) -> String {
    const ESCAPES: [(&str, &str); 5] =
        [("\\\n", ""), ("\\n", "\n"), ("\\t", " "), ("\\\"", "\""), ("\\'", "'")];
    ESCAPES.iter().fold(text.into(), |text, (escape, meaning)| text.replace(escape, meaning))
}
