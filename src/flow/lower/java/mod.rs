//! Lowers Java. Unqualified names are resolved here to a variable, a field or a class, as the
//! compiler would.

mod beans;
mod class;
mod expr;
mod statement;

use std::sync::LazyLock;

use tree_sitter::Node;

pub use beans::generated;

use super::{Grammar, Notes, children, parts};
use crate::flow::ir::{At, Expr, Module, Pattern};
use crate::flow::sym::{Sym, sym};

static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(tree_sitter_java::LANGUAGE.into()));

const CLASSES: [&str; 4] =
    ["class_declaration", "interface_declaration", "enum_declaration", "record_declaration"];

pub fn lower(text: &str, file: u32) -> Module {
    let Some(tree) = GRAMMAR.parse(text) else { return Notes::unparsed(file, text) };
    let mut java = Java {
        text,
        notes: Notes::new(file),
        classes: Vec::new(),
        locals: Vec::new(),
        imported: Vec::new(),
        closing: Vec::new(),
        sets: Vec::new(),
    };
    let (mut body, mut package, mut defined) = (Vec::new(), Vec::new(), Vec::new());
    for node in children(tree.root_node()) {
        match kind(node) {
            "package_declaration" => {
                package = parts(node).pop().map(|name| java.path(name)).unwrap_or_default()
            }
            "import_declaration" => body.extend(java.import(node)),
            "ERROR" => java.notes.fault(node),
            own if CLASSES.contains(&own)
                && let Some(name) = java.name_of(node) =>
            {
                defined.push(name);
                body.push(Expr::assign(
                    Pattern::Name(name),
                    java.class(node, Some(vec![name])).lazy(),
                ));
            }
            _ => {}
        }
    }
    // The file's own package comes before any that is imported with a star.
    body.push(Expr::Glob(Expr::Module(0, package.clone()).into()));
    body.append(&mut java.closing);
    let full = |name: &Sym| {
        package.iter().chain([name]).map(|part| part.text()).collect::<Vec<_>>().join(".")
    };
    java.notes.module.classes = defined.iter().map(full).collect();
    java.notes.finish(body)
}

struct Java<'t> {
    text: &'t str,
    notes: Notes,
    /// The classes around what is being lowered, outermost first.
    classes: Vec<Enclosing>,
    locals: Vec<Local>,
    imported: Vec<Sym>,
    /// Statements that run once all class names are bound: the definitions and the static blocks.
    closing: Vec<Expr>,
    /// The fields that the current method assigns.
    sets: Vec<Sym>,
}

struct Local {
    name: Sym,
    /// The methods that are called on it.
    calls: Vec<Sym>,
}

#[derive(Default)]
struct Enclosing {
    /// The nested class names from the top of the file. `None` for a class inside a method.
    path: Option<Vec<Sym>>,
    /// Each name, and whether it is static.
    fields: Vec<(Sym, bool)>,
    methods: Vec<(Sym, bool)>,
    inner: Vec<Sym>,
    has_base: bool,
    /// The number of local variables in scope where the class starts.
    locals: usize,
    /// Whether the member that is being lowered is static.
    is_static: bool,
}

fn kind(node: Node) -> &'static str {
    GRAMMAR.kind(node)
}

fn field<'n>(node: Node<'n>, name: &str) -> Option<Node<'n>> {
    node.child_by_field_name(name)
}

fn model(name: Sym, arguments: impl IntoIterator<Item = Expr>, at: At) -> Expr {
    Expr::call(
        Expr::Name(name),
        arguments.into_iter().map(crate::flow::ir::Item::Plain).collect(),
        at,
    )
}

fn word(text: &str) -> Expr {
    Expr::Str(Sym::new(text), At::NOWHERE)
}

/// The variable that holds the instance of the class at this depth.
fn this(depth: usize) -> Sym {
    Sym::new(&format!("this {depth}"))
}

fn along(path: &[Sym]) -> Expr {
    path.split_first()
        .map_or(Expr::Unknown, |(first, rest)| Expr::Name(*first).along(rest.iter().copied()))
}

/// The class or instance that owns an unqualified name.
enum Holder {
    Known(Expr),
    /// The name may be an inherited member of this receiver, or else an import.
    Perhaps(Expr),
    None,
}

impl Java<'_> {
    fn source(&self, node: Node) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn at(&self, node: Node) -> At {
        At { file: self.notes.file, start: node.start_byte() as u32, end: node.end_byte() as u32 }
    }

    fn name(&self, node: Node) -> Sym {
        Sym::new(self.source(node))
    }

    fn name_of(&self, node: Node) -> Option<Sym> {
        field(node, "name").map(|name| self.name(name))
    }

    fn path(&self, node: Node) -> Vec<Sym> {
        self.source(node).split('.').map(|part| Sym::new(part.trim())).collect()
    }

    fn import(&mut self, node: Node) -> Option<Expr> {
        let all = parts(node);
        let path = self.path(*all.first()?);
        self.notes.module.imports.push((self.source(all[0]).into(), self.at(node)));
        if all.len() > 1 {
            return Some(Expr::Glob(Expr::Module(0, path).into()));
        }
        let name = *path.last()?;
        self.imported.push(name);
        Some(Expr::assign(Pattern::Name(name), Expr::Module(0, path).lazy()))
    }

    fn declare(&mut self, name: Sym) -> Pattern {
        self.locals.push(Local { name, calls: Vec::new() });
        self.notes.uses.push((name, true));
        Pattern::Name(name)
    }

    /// Runs `lower` in a new scope for local variables.
    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.locals.len();
        let done = lower(self);
        self.locals.truncate(count);
        done
    }

    /// A field of a class hides the variables of the method around that class.
    fn local(&self, name: Sym) -> Option<usize> {
        let place = self.locals.iter().rposition(|local| local.name == name)?;
        let hides = |class: &Enclosing| {
            class.locals > place && class.fields.iter().any(|(own, _)| *own == name)
        };
        (!self.classes.iter().any(hides)).then_some(place)
    }

    /// The enclosing class at this depth, or its instance if one is in scope.
    fn receiver(&self, depth: usize, is_static: bool) -> Expr {
        let class =
            self.classes[depth].path.as_deref().map_or(Expr::Name(sym!("__class__")), along);
        // Only a class inside a method captures the enclosing instance.
        let is_in_scope = self.classes[depth + 1..].iter().all(|inner| inner.path.is_none());
        if is_static || self.classes[depth].is_static {
            class
        } else if is_in_scope {
            Expr::Name(this(depth))
        } else {
            Expr::Typed(Box::new(Expr::Unknown), Box::new(class))
        }
    }

    fn holder(&self, name: Sym, members: fn(&Enclosing) -> &[(Sym, bool)]) -> Holder {
        for (depth, class) in self.classes.iter().enumerate().rev() {
            let mut named = members(class).iter().filter(|(own, _)| *own == name).peekable();
            if named.peek().is_some() {
                return Holder::Known(self.receiver(depth, named.all(|(_, is_static)| *is_static)));
            }
        }
        match self
            .classes
            .iter()
            .rposition(|class| class.has_base)
            .filter(|_| !self.imported.contains(&name))
        {
            Some(depth) => Holder::Perhaps(self.receiver(depth, false)),
            None => Holder::None,
        }
    }

    fn class_named(&mut self, name: Sym) -> Expr {
        let outer = self.classes.iter().rev().find(|class| class.inner.contains(&name));
        match outer.and_then(|class| class.path.as_deref()) {
            Some(path) => along(path).member(name, At::NOWHERE),
            None => Expr::Name(name),
        }
    }

    /// Lowers a type to an expression. Types without members, such as `int`, become unknown.
    fn declared(&mut self, node: Node) -> Expr {
        if !self.notes.enter() {
            return Expr::Unknown;
        }
        let all = parts(node);
        let declared = match (kind(node), &all[..]) {
            ("type_identifier" | "identifier", _) if self.source(node) != "var" => {
                self.class_named(self.name(node))
            }
            ("scoped_type_identifier", _) if self.source(node).starts_with(char::is_lowercase) => {
                Expr::Module(0, self.path(node))
            }
            ("scoped_type_identifier", [outer, .., name]) => {
                self.declared(*outer).member(self.name(*name), At::NOWHERE)
            }
            ("generic_type", [head, arguments]) => {
                let arguments: Vec<_> =
                    parts(*arguments).into_iter().map(|one| self.declared(one)).collect();
                let head = self.declared(*head);
                if arguments.is_empty() { head } else { Expr::Applied(Box::new(head), arguments) }
            }
            ("array_type", [element, ..]) => {
                Expr::Applied(Box::new(Expr::Name(sym!("__List__"))), vec![self.declared(*element)])
            }
            ("wildcard" | "annotated_type", [.., bound]) => self.declared(*bound),
            _ => Expr::Unknown,
        };
        self.notes.leave();
        declared
    }

    fn typed(&mut self, value: Expr, declared: Option<Node>) -> Expr {
        match declared.map(|node| self.declared(node)) {
            None | Some(Expr::Unknown) => value,
            Some(declared) => Expr::Typed(Box::new(value), Box::new(declared)),
        }
    }
}
