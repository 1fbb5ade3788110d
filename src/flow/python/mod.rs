//! Walks one Python module: its constants, and the calls that one of its functions makes.

mod expr;
mod import;

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::{Node, Parser, Tree};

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

fn parse(text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
    parser.parse(text, None)
}

/// Gives the text of a module by its dotted name, which may start with the dots of a relative import.
pub type Find<'t> = &'t dyn Fn(&str) -> Option<String>;

/// Evaluates the module, and then its function `entry` if it has one.
pub fn evaluate(text: &str, entry: &str, find: Find) -> Option<Module> {
    let tree = parse(text)?;
    let store = [const { OnceCell::new() }; limits::CODE_IMPORTS];
    let mut walker = Walker {
        files: vec![File { text, ..File::default() }],
        file: 0,
        locals: Vec::new(),
        imported: FxHashMap::default(),
        store: &store,
        find,
        site: 0,
        calls: Vec::new(),
        is_sure: true,
        work: 0,
        depth: 0,
    };
    walker.block(tree.root_node());
    if let Some(&function) = walker.files[0].functions.get(entry) {
        walker.enter((0, function), Vec::new(), Vec::new());
    }
    let (mut methods, mut todo) = (FxHashSet::default(), vec![tree.root_node()]);
    while let Some(node) = todo.pop() {
        methods
            .extend(node.child_by_field_name("attribute").map(|name| walker.source(name).into()));
        todo.extend(children(node));
    }
    let is_whole = !tree.root_node().has_error() && walker.work <= limits::CODE_STEPS;
    Some(Module {
        names: walker.files.swap_remove(0).names,
        calls: walker.calls,
        methods,
        is_whole,
    })
}

#[derive(Default)]
struct File<'t> {
    text: &'t str,
    /// What a relative import in it starts from.
    package: String,
    names: Names,
    functions: FxHashMap<&'t str, Node<'t>>,
}

struct Walker<'t> {
    /// The module that is evaluated, and then those that it has needed.
    files: Vec<File<'t>>,
    file: usize,
    locals: Vec<Names>,
    imported: FxHashMap<String, Option<usize>>,
    store: &'t [OnceCell<(String, Tree)>],
    find: Find<'t>,
    /// The offset of the latest call in the first file. What a helper elsewhere does is cited there.
    site: usize,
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
        &self.files[self.file].text[node.byte_range()]
    }

    fn scope(&mut self) -> &mut Names {
        self.locals.last_mut().unwrap_or(&mut self.files[self.file].names)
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
            "function_definition" => {
                let name = self.source(part("name")?);
                self.files[self.file].functions.insert(name, node);
            }
            "import_statement" | "import_from_statement" => self.import(node),
            "decorated_definition" => return self.statement(part("definition")?),
            "class_definition" => {
                let (class, body) = (self.source(part("name")?), part("body")?);
                self.locals.push(Names::default());
                self.block(body);
                let own = self.locals.pop()?.into_iter();
                self.scope()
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
            self.scope().insert(name.into(), value);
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
}
