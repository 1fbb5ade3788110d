//! Lowers Java. Unqualified names are resolved here to a variable, a field or a class, as the
//! compiler would.

mod beans;
mod class;
mod expr;
mod statement;

use std::sync::LazyLock;

use tree_sitter::Node;

pub use beans::lower_generated_class;

use crate::flow::ir::{Expr, Module, Pattern, Span};
use crate::flow::lower::{Grammar, LoweringState, code_children, named_children};
use crate::flow::sym::{Sym, sym};

pub static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(tree_sitter_java::LANGUAGE.into()));

const CLASS_KINDS: [&str; 4] =
    ["class_declaration", "interface_declaration", "enum_declaration", "record_declaration"];

pub fn lower(text: &str, file: u32) -> Module {
    let Some(tree) = GRAMMAR.parse(text) else { return LoweringState::unparsed(file, text) };
    let mut java = JavaLowerer {
        text,
        state: LoweringState::new(file),
        classes: Vec::new(),
        locals: Vec::new(),
        imported: Vec::new(),
        deferred: Vec::new(),
        assigned_fields: Vec::new(),
    };
    let (mut body, mut package, mut defined) = (Vec::new(), Vec::new(), Vec::new());
    for node in named_children(tree.root_node()) {
        match kind(node) {
            "package_declaration" => {
                package = code_children(node).pop().map(|name| java.path(name)).unwrap_or_default()
            }
            "import_declaration" => body.extend(java.import(node)),
            "ERROR" => java.state.skip_node(node),
            own if CLASS_KINDS.contains(&own)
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
    body.push(Expr::GlobImport(Expr::Module(0, package.clone()).into()));
    body.append(&mut java.deferred);
    let full = |name: &Sym| {
        package.iter().chain([name]).map(|part| part.text()).collect::<Vec<_>>().join(".")
    };
    java.state.module.classes = defined.iter().map(full).collect();
    java.state.finish(body)
}

struct JavaLowerer<'t> {
    text: &'t str,
    state: LoweringState,
    /// The classes around what is being lowered, outermost first.
    classes: Vec<EnclosingClass>,
    locals: Vec<Local>,
    imported: Vec<Sym>,
    /// Statements that run once all class names are bound: the definitions and the static blocks.
    deferred: Vec<Expr>,
    /// The fields that the current method assigns.
    assigned_fields: Vec<Sym>,
}

struct Local {
    name: Sym,
    /// The methods that are called on it.
    calls: Vec<Sym>,
}

#[derive(Default)]
struct EnclosingClass {
    /// The nested class names from the top of the file. `None` for a class inside a method.
    path: Option<Vec<Sym>>,
    /// Each name, and whether it is static.
    fields: Vec<(Sym, bool)>,
    methods: Vec<(Sym, bool)>,
    inner_classes: Vec<Sym>,
    has_base: bool,
    /// The number of local variables in scope where the class starts.
    outer_locals: usize,
    /// Whether the member that is being lowered is static.
    is_static: bool,
}

fn kind(node: Node) -> &'static str {
    GRAMMAR.kind(node)
}

fn field<'n>(node: Node<'n>, name: &str) -> Option<Node<'n>> {
    node.child_by_field_name(name)
}

fn call_model(name: Sym, arguments: impl IntoIterator<Item = Expr>, at: Span) -> Expr {
    Expr::call(
        Expr::Name(name),
        arguments.into_iter().map(crate::flow::ir::Item::Positional).collect(),
        at,
    )
}

fn string_literal(text: &str) -> Expr {
    Expr::Str(Sym::new(text), Span::NOWHERE)
}

/// The variable that holds the instance of the class at this depth.
fn this_variable(depth: usize) -> Sym {
    Sym::new(&format!("this {depth}"))
}

fn path_expr(path: &[Sym]) -> Expr {
    path.split_first()
        .map_or(Expr::Unknown, |(first, rest)| Expr::Name(*first).member_path(rest.iter().copied()))
}

/// The class or instance that owns an unqualified name.
enum MemberOwner {
    Known(Expr),
    /// The name may be an inherited member of this receiver, or else an import.
    MaybeInherited(Expr),
    None,
}

impl JavaLowerer<'_> {
    fn source(&self, node: Node) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn at(&self, node: Node) -> Span {
        Span { file: self.state.file, start: node.start_byte() as u32, end: node.end_byte() as u32 }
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
        let all = code_children(node);
        let path = self.path(*all.first()?);
        self.state.module.imports.push((self.source(all[0]).into(), self.at(node)));
        if all.len() > 1 {
            return Some(Expr::GlobImport(Expr::Module(0, path).into()));
        }
        let name = *path.last()?;
        self.imported.push(name);
        Some(Expr::assign(Pattern::Name(name), Expr::Module(0, path).lazy()))
    }

    fn declare(&mut self, name: Sym) -> Pattern {
        self.locals.push(Local { name, calls: Vec::new() });
        self.state.accesses.push((name, true));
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
    fn find_local(&self, name: Sym) -> Option<usize> {
        let place = self.locals.iter().rposition(|local| local.name == name)?;
        let hides = |class: &EnclosingClass| {
            class.outer_locals > place && class.fields.iter().any(|(own, _)| *own == name)
        };
        (!self.classes.iter().any(hides)).then_some(place)
    }

    /// The enclosing class at this depth, or its instance if one is in scope.
    fn receiver(&self, depth: usize, is_static: bool) -> Expr {
        let class =
            self.classes[depth].path.as_deref().map_or(Expr::Name(sym!("__class__")), path_expr);
        // Only a class inside a method captures the enclosing instance.
        let is_in_scope = self.classes[depth + 1..].iter().all(|inner| inner.path.is_none());
        if is_static || self.classes[depth].is_static {
            class
        } else if is_in_scope {
            Expr::Name(this_variable(depth))
        } else {
            Expr::Typed(Box::new(Expr::Unknown), Box::new(class))
        }
    }

    fn member_owner(
        &self,
        name: Sym,
        members: fn(&EnclosingClass) -> &[(Sym, bool)],
    ) -> MemberOwner {
        for (depth, class) in self.classes.iter().enumerate().rev() {
            let mut named = members(class).iter().filter(|(own, _)| *own == name).peekable();
            if named.peek().is_some() {
                return MemberOwner::Known(
                    self.receiver(depth, named.all(|(_, is_static)| *is_static)),
                );
            }
        }
        match self
            .classes
            .iter()
            .rposition(|class| class.has_base)
            .filter(|_| !self.imported.contains(&name))
        {
            Some(depth) => MemberOwner::MaybeInherited(self.receiver(depth, false)),
            None => MemberOwner::None,
        }
    }

    fn class_named(&mut self, name: Sym) -> Expr {
        let outer = self.classes.iter().rev().find(|class| class.inner_classes.contains(&name));
        match outer.and_then(|class| class.path.as_deref()) {
            Some(path) => path_expr(path).member(name, Span::NOWHERE),
            None => Expr::Name(name),
        }
    }

    /// Lowers a type to an expression. Types without members, such as `int`, become unknown.
    fn type_expr(&mut self, node: Node) -> Expr {
        if !self.state.enter() {
            return Expr::Unknown;
        }
        let all = code_children(node);
        let declared = match (kind(node), &all[..]) {
            ("type_identifier" | "identifier", _) if self.source(node) != "var" => {
                self.class_named(self.name(node))
            }
            ("scoped_type_identifier", _) if self.source(node).starts_with(char::is_lowercase) => {
                Expr::Module(0, self.path(node))
            }
            ("scoped_type_identifier", [outer, .., name]) => {
                self.type_expr(*outer).member(self.name(*name), Span::NOWHERE)
            }
            ("generic_type", [head, arguments]) => {
                let arguments: Vec<_> =
                    code_children(*arguments).into_iter().map(|one| self.type_expr(one)).collect();
                let head = self.type_expr(*head);
                if arguments.is_empty() { head } else { Expr::Generic(Box::new(head), arguments) }
            }
            ("array_type", [element, ..]) => Expr::Generic(
                Box::new(Expr::Name(sym!("__List__"))),
                vec![self.type_expr(*element)],
            ),
            ("wildcard" | "annotated_type", [.., bound]) => self.type_expr(*bound),
            _ => Expr::Unknown,
        };
        self.state.leave();
        declared
    }

    fn typed(&mut self, value: Expr, declared: Option<Node>) -> Expr {
        match declared.map(|node| self.type_expr(node)) {
            None | Some(Expr::Unknown) => value,
            Some(declared) => Expr::Typed(Box::new(value), Box::new(declared)),
        }
    }
}
