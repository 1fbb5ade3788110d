//! Walks one Python module: its constants, and the calls that one of its functions makes.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::{Node, Parser};

use super::{Call, Value};
use crate::limits;

type Names = FxHashMap<Rc<str>, Value>;

pub struct Module {
    /// Its top-level names. A class's are `Class.name`.
    pub names: Names,
    /// Every call of something defined elsewhere, in order.
    pub calls: Vec<Rc<Call>>,
    /// Every name that stands after a dot, whether or not evaluation reached it.
    pub methods: FxHashSet<Box<str>>,
    /// False if it is not valid Python, or past a limit.
    pub is_whole: bool,
}

/// Evaluates the module, and then its function `entry` if it has one.
pub fn evaluate(text: &str, entry: &str) -> Option<Module> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
    let tree = parser.parse(text, None)?;
    let (functions, calls) = Default::default();
    let mut walker = Walker {
        text,
        scopes: vec![Names::default()],
        functions,
        calls,
        is_sure: true,
        work: 0,
        depth: 0,
    };
    walker.block(tree.root_node());
    if let Some(&function) = walker.functions.get(entry) {
        walker.enter(function, Vec::new(), Vec::new());
    }
    let (mut methods, mut todo) = (FxHashSet::default(), vec![tree.root_node()]);
    while let Some(node) = todo.pop() {
        methods
            .extend(node.child_by_field_name("attribute").map(|name| walker.source(name).into()));
        todo.extend(children(node));
    }
    let is_whole = !tree.root_node().has_error() && walker.work <= limits::CODE_STEPS;
    Some(Module { names: walker.scopes.swap_remove(0), calls: walker.calls, methods, is_whole })
}

struct Walker<'t> {
    text: &'t str,
    scopes: Vec<Names>,
    functions: FxHashMap<&'t str, Node<'t>>,
    calls: Vec<Rc<Call>>,
    is_sure: bool,
    work: usize,
    depth: usize,
}

/// How a block is left early.
enum Exit {
    Return(Value),
    Break,
    Continue,
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

impl<'t> Walker<'t> {
    fn source(&self, node: Node) -> &'t str {
        &self.text[node.byte_range()]
    }

    /// Runs `body` unless that would pass a limit.
    fn bounded<T>(&mut self, body: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.work += if self.depth > limits::NESTING { limits::CODE_STEPS } else { 1 };
        (self.work <= limits::CODE_STEPS).then_some(())?;
        self.depth += 1;
        let result = body(self);
        self.depth -= 1;
        result
    }

    fn block(&mut self, block: Node<'t>) -> Option<Exit> {
        children(block).into_iter().find_map(|node| self.bounded(|walker| walker.statement(node)))
    }

    /// A block that may or may not run. An early exit in it is taken for a guard that is passed.
    fn perhaps(&mut self, block: Node<'t>) {
        let before = std::mem::replace(&mut self.is_sure, false);
        self.block(block);
        self.is_sure = before;
    }

    fn field(&mut self, node: Node<'t>, name: &str) -> Value {
        node.child_by_field_name(name).map(|child| self.value(child)).unwrap_or_default()
    }

    fn statement(&mut self, node: Node<'t>) -> Option<Exit> {
        let part = |name| node.child_by_field_name(name);
        match node.kind() {
            "expression_statement" => {
                children(node).into_iter().for_each(|child| drop(self.value(child)))
            }
            "function_definition" => drop(self.functions.insert(self.source(part("name")?), node)),
            "decorated_definition" => return self.statement(part("definition")?),
            "class_definition" => {
                let (class, body) = (self.source(part("name")?), part("body")?);
                self.scopes.push(Names::default());
                self.block(body);
                let own = self.scopes.pop()?.into_iter();
                self.scopes
                    .last_mut()?
                    .extend(own.map(|(name, value)| (format!("{class}.{name}").into(), value)));
            }
            "if_statement" => {
                let mut is_open = false;
                for clause in [node]
                    .into_iter()
                    .chain(node.children_by_field_name("alternative", &mut node.walk()))
                {
                    let body = clause
                        .child_by_field_name("consequence")
                        .or(clause.child_by_field_name("body"))?;
                    let test = clause
                        .child_by_field_name("condition")
                        .map_or(Some(true), |test| self.value(test).truth());
                    match test {
                        Some(false) => {}
                        Some(true) if !is_open => return self.block(body),
                        _ => {
                            is_open = true;
                            self.perhaps(body)
                        }
                    }
                }
            }
            "for_statement" => {
                let Value::List(items) = self.field(node, "right") else {
                    self.assign(part("left")?, Value::Unknown);
                    self.perhaps(part("body")?);
                    return None;
                };
                for item in items.iter() {
                    self.assign(part("left")?, item.clone());
                    match self.block(part("body")?) {
                        Some(Exit::Break) => break,
                        Some(Exit::Continue) | None => {}
                        exit => return exit,
                    }
                }
            }
            "while_statement" => self.perhaps(part("body")?),
            "with_statement" => {
                for item in children(node.named_child(0)?) {
                    self.field(item, "value");
                }
                return self.block(part("body")?);
            }
            "try_statement" => return self.block(part("body")?),
            "return_statement" => {
                return Some(Exit::Return(
                    node.named_child(0).map_or(Value::None, |value| self.value(value)),
                ));
            }
            "break_statement" => return Some(Exit::Break),
            "continue_statement" => return Some(Exit::Continue),
            _ => {}
        }
        None
    }

    fn assign(&mut self, target: Node<'t>, value: Value) {
        if matches!(target.kind(), "identifier" | "as_pattern_target") {
            let name = self.source(target);
            self.scopes
                .last_mut()
                .into_iter()
                .for_each(|scope| drop(scope.insert(name.into(), value.clone())));
        } else if target.kind().contains("pattern") {
            for (index, part) in children(target).into_iter().enumerate() {
                let item =
                    value.items().and_then(|items| items.get(index)).cloned().unwrap_or_default();
                self.bounded(|walker| {
                    walker.assign(part, item);
                    Some(())
                });
            }
        }
    }

    fn value(&mut self, node: Node<'t>) -> Value {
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
                let known = [self.scopes.last(), self.scopes.first()]
                    .into_iter()
                    .flatten()
                    .find_map(|scope| scope.get(written));
                known.cloned().unwrap_or_else(|| Value::Path(written.into()))
            }
            "attribute" => match self.field(node, "object") {
                Value::Path(owner) => {
                    Value::Path(format!("{owner}.{}", self.source(part("attribute")?)).into())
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
            _ => return None,
        })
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
                _ => positional.push(self.value(argument)),
            }
        }
        (positional, named)
    }

    fn call(&mut self, node: Node<'t>) -> Option<Value> {
        let callee = node.child_by_field_name("function")?;
        let name = self.source(callee.child_by_field_name("attribute").unwrap_or(callee));
        let owner =
            callee.child_by_field_name("object").map_or(Value::None, |owner| self.value(owner));
        let (positional, named) = self.arguments(node.child_by_field_name("arguments")?);
        if let (Value::None, Some(&function)) = (&owner, self.functions.get(name)) {
            return self.enter(function, positional, named);
        }
        let call = Call {
            owner,
            name: name.into(),
            positional,
            named,
            offset: node.start_byte(),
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
            // A list that is changed in place is no longer known.
            (Value::List(_), "append" | "extend" | "insert" | "remove" | "pop", _) => {
                self.assign(callee.child_by_field_name("object")?, Value::Unknown);
                None
            }
            _ => Some(Value::Call(self.calls.push_mut(call.into()).clone())),
        }
    }

    fn enter(
        &mut self,
        function: Node<'t>,
        positional: Vec<Value>,
        named: Vec<(Rc<str>, Value)>,
    ) -> Option<Value> {
        let (mut scope, mut positional) = (Names::default(), positional.into_iter());
        let body = function.child_by_field_name("body")?;
        for parameter in children(function.child_by_field_name("parameters")?) {
            let name = parameter.named_child(0).unwrap_or(parameter);
            let value = positional.next().unwrap_or_else(|| self.field(parameter, "value"));
            scope.insert(self.source(name).into(), value);
        }
        scope.extend(named);
        self.scopes.push(scope);
        let exit = self.block(body);
        self.scopes.pop();
        if let Some(Exit::Return(value)) = exit { Some(value) } else { None }
    }
}

fn printed(value: &Value) -> Option<Rc<str>> {
    if let Value::Text(text) | Value::Number(text) = value { Some(text.clone()) } else { None }
}

fn unescaped(text: &str) -> String {
    const ESCAPES: [(&str, &str); 5] =
        [("\\\n", ""), ("\\n", " "), ("\\t", " "), ("\\\"", "\""), ("\\'", "'")];
    ESCAPES.iter().fold(text.into(), |text, (escape, meaning)| text.replace(escape, meaning))
}
