//! Walks one Python module: its constants, and the calls that one of its functions makes.

mod expr;
mod import;
mod value;

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::{Node, Parser, Tree};

use crate::limits;
pub use value::{Call, Value};

type Names = FxHashMap<Rc<str>, Value>;

pub struct Module {
    /// Its top-level names. A class's are `Class.name`.
    pub names: Names,
    /// Every call of something defined elsewhere, in order.
    pub calls: Vec<Rc<Call>>,
    /// Every name that stands after a dot, in it or in a function that it hands to a call.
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
        returns_early: false,
        work: 0,
        depth: 0,
    };
    walker.block(tree.root_node());
    if let Some(&function) = walker.files[0].functions.get(entry) {
        walker.enter((0, function), Vec::new(), Vec::new());
    }
    let calls = walker.calls.clone();
    let mut todo = vec![(0, tree.root_node())];
    let handed = calls.iter().flat_map(|call| call.arguments());
    todo.extend(handed.filter_map(|value| {
        if let Value::Path(path) = value { walker.function(path) } else { None }
    }));
    todo.sort_by_key(|(file, node)| (*file, node.start_byte()));
    todo.dedup();
    let mut methods = FxHashSet::default();
    while let Some((file, node)) = todo.pop() {
        let name = node.child_by_field_name("attribute");
        methods.extend(name.map(|name| walker.files[file].text[name.byte_range()].into()));
        todo.extend(children(node).into_iter().map(|child| (file, child)));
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
    /// The running function may have returned a value already.
    returns_early: bool,
    work: usize,
    depth: usize,
}

/// How a block is left early.
enum Exit {
    Return(Value),
    Break,
    Continue,
}

/// Whether a list has only gained calls, each of which knows that it may not be made.
fn gained_calls(old: &Value, new: &Value) -> bool {
    let Some((old, new)) = old.items().zip(new.items()) else { return false };
    new.split_at_checked(old.len()).is_some_and(|(kept, gained)| {
        kept.iter().zip(old).all(|(a, b)| a.is(b))
            && gained.iter().all(|item| item.call().is_some_and(|call| !call.is_sure))
    })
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
        if self.work > limits::CODE_STEPS {
            return None;
        }
        self.depth += 1;
        let result = body(self);
        self.depth -= 1;
        result
    }

    fn block(&mut self, block: Node<'t>) -> Option<Exit> {
        children(block).into_iter().find_map(|node| self.bounded(|walker| walker.statement(node)))
    }

    /// A block that may or may not run. A bare `return` in it is taken for a guard that is passed.
    fn conditionally(&mut self, block: Node<'t>) {
        let (before, old) = (std::mem::replace(&mut self.is_sure, false), self.scope().clone());
        let exit = self.block(block);
        self.work += old.len() / 16;
        // What follows in the loop may be skipped, and the function may return something else.
        self.is_sure = before && !matches!(exit, Some(Exit::Break | Exit::Continue));
        self.returns_early |= matches!(&exit, Some(Exit::Return(value)) if !value.is(&Value::None));
        for (name, old) in old {
            let Some(new) = self.scope().get_mut(&name) else { continue };
            if matches!(exit, Some(Exit::Return(_))) {
                *new = old;
            } else if !new.is(&old) && !gained_calls(&old, new) {
                *new = Value::Unknown;
            }
        }
    }

    /// Gives every name that holds a list or a dict its new content.
    fn change(&mut self, old: &Value, new: &Value) {
        let files = self.files.iter_mut().map(|file| &mut file.names);
        for scope in files.chain(&mut self.locals) {
            self.work += scope.len() / 16;
            for value in scope.values_mut().filter(|value| value.is(old)) {
                *value = new.clone();
            }
        }
    }

    /// Runs `body` for each item, or once as a guess if the items are not known.
    fn each(
        &mut self,
        head: Node<'t>,
        mut body: impl FnMut(&mut Self) -> Option<Exit>,
    ) -> Option<Exit> {
        let (target, was_sure) = (head.child_by_field_name("left")?, self.is_sure);
        let items = self.field(head, "right");
        self.is_sure &= items.items().is_some();
        let mut exit = None;
        for item in items.items().unwrap_or(&[Value::Unknown]) {
            self.assign(target, item.clone());
            exit = body(self).filter(|exit| !matches!(exit, Exit::Continue));
            if exit.is_some() {
                break;
            }
        }
        self.is_sure = was_sure;
        exit.filter(|exit| matches!(exit, Exit::Return(_)))
    }

    fn field(&mut self, node: Node<'t>, name: &str) -> Value {
        node.child_by_field_name(name).map(|child| self.value(child)).unwrap_or_default()
    }

    fn statement(&mut self, node: Node<'t>) -> Option<Exit> {
        let part = |name| node.child_by_field_name(name);
        match node.kind() {
            "expression_statement" => {
                for child in children(node) {
                    drop(self.value(child));
                }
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
                            self.conditionally(body)
                        }
                    }
                }
            }
            "for_statement" => {
                let body = part("body")?;
                return self.each(node, |walker| match walker.is_sure {
                    true => walker.block(body),
                    false => {
                        walker.conditionally(body);
                        None
                    }
                });
            }
            "while_statement" | "match_statement" | "case_clause" => {
                let was_sure = self.is_sure;
                self.conditionally(part("body").or(part("consequence"))?);
                self.is_sure = was_sure;
            }
            "with_statement" => {
                for item in children(node.named_child(0)?) {
                    self.field(item, "value");
                }
                return self.block(part("body")?);
            }
            "try_statement" => {
                let exit = self.block(part("body")?);
                // Handlers run only if the migration fails.
                let after = children(node)
                    .into_iter()
                    .filter(|clause| matches!(clause.kind(), "else_clause" | "finally_clause"));
                let blocks = after.filter_map(|clause| children(clause).pop());
                return blocks.fold(exit, |exit, block| self.block(block).or(exit));
            }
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
        } else if target.kind() == "subscript" {
            let holder = self.field(target, "value");
            if matches!(holder, Value::List(_) | Value::Dict(_)) {
                self.change(&holder, &Value::Unknown);
            }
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
