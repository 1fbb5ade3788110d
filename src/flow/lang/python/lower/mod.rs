//! Lowers Python's modules and statements.

mod define;
mod expr;
mod pattern;

use std::sync::{Arc, LazyLock};

use tree_sitter::Node;

use crate::flow::ir::{Expr, ForEach, Loop, Module, Operator, Pattern, Span, Try, Using};
use crate::flow::lower::{FunctionSyntax, Grammar, LoweringState, code_children, named_children};
use crate::flow::sym::{Sym, sym};

pub static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(tree_sitter_python::LANGUAGE.into()));

const FUNCTION_SYNTAX: FunctionSyntax = FunctionSyntax {
    modifiers: &["async"],
    keyword: "def",
    attribute_prefix: "@",
    closing: None,
    wrapper: "if 1:\n",
};

pub fn lower(text: &str, file: u32) -> Module {
    GRAMMAR.lower(text, file, &FUNCTION_SYNTAX, |text, root| module(text, root, file))
}

fn module(text: &str, root: Node, file: u32) -> Module {
    let mut python = PythonLowerer {
        text,
        state: LoweringState::new(file),
        function: FunctionContext::default(),
    };
    let mut body = Vec::new();
    for node in code_children_with_errors(root) {
        match python.main_block(node) {
            Some(block) => {
                let statements = python.block_or_skip(block);
                python.state.module.main.extend(statements);
            }
            None => body.extend(python.statement_or_skip(node)),
        }
    }
    python.state.finish(body)
}

/// The names that some code reads and never assigns.
pub fn free_names(text: &str) -> Vec<Sym> {
    let Some(tree) = GRAMMAR.parse(text) else { return Vec::new() };
    let mut python = PythonLowerer {
        text,
        state: LoweringState::new(u32::MAX),
        function: FunctionContext::default(),
    };
    python.block(Some(tree.root_node()));
    let uses = python.state.accesses;
    uses.iter().map(|used| used.0).filter(|&name| !uses.contains(&(name, true))).collect()
}

struct PythonLowerer<'t> {
    text: &'t str,
    state: LoweringState,
    function: FunctionContext,
}

/// What is known of the function that is being lowered.
#[derive(Default)]
struct FunctionContext {
    name: Option<Sym>,
    receiver: Option<Sym>,
    globals: Vec<Sym>,
    nonlocals: Vec<Sym>,
    is_generator: bool,
    is_class_body: bool,
    assigned_names: Vec<Sym>,
    /// Inside a comprehension, the names that `:=` binds outside it.
    escaping_names: Option<Vec<Sym>>,
    /// What must also hold for the `case` that is being lowered to match.
    case_tests: Vec<Expr>,
}

fn kind(node: Node) -> &'static str {
    GRAMMAR.kind(node)
}

/// The named children without comments, but with error nodes, which the parser also marks as
/// extras.
fn code_children_with_errors(node: Node<'_>) -> Vec<Node<'_>> {
    let mut all = named_children(node);
    all.retain(|child| !child.is_extra() || child.is_error());
    all
}

/// Of statements that only a type checker runs, keeps the names that nothing else binds. They are lazy, so that they
/// start no circular import.
fn keep_names_for_annotations(statement: &mut Expr) {
    match statement {
        Expr::Block(steps) => steps.iter_mut().for_each(keep_names_for_annotations),
        Expr::If(arms, otherwise) => {
            let branches = arms.iter_mut().map(|(_, then)| then);
            branches.chain([&mut **otherwise]).for_each(keep_names_for_annotations)
        }
        Expr::Try(attempt) => {
            *statement = {
                keep_names_for_annotations(&mut attempt.body);
                std::mem::take(&mut attempt.body)
            }
        }
        Expr::Assign(pattern, value) if let Pattern::Name(name) = **pattern => {
            **pattern = Pattern::IfUnbound(name);
            if !matches!(**value, Expr::Lazy(_)) {
                **value = std::mem::take(&mut **value).lazy();
            }
        }
        Expr::GlobImport(_) => {}
        _ => *statement = Expr::Null,
    }
}

impl<'t> PythonLowerer<'t> {
    fn source(&self, node: Node) -> &'t str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn name(&self, node: Node) -> Sym {
        Sym::new(self.source(node))
    }

    fn at(&self, node: Node) -> Span {
        Span { file: self.state.file, start: node.start_byte() as u32, end: node.end_byte() as u32 }
    }

    fn main_block<'n>(&self, node: Node<'n>) -> Option<Node<'n>> {
        if kind(node) != "if_statement" {
            return None;
        }
        let [condition, block] = code_children(node)[..] else { return None };
        let words = self.source(condition);
        (words.contains("__name__") && words.contains("==") && words.contains("__main__"))
            .then_some(block)
    }

    fn block_or_skip(&mut self, block: Node) -> Vec<Expr> {
        code_children_with_errors(block)
            .into_iter()
            .filter_map(|node| self.statement_or_skip(node))
            .collect()
    }

    /// Lowers a statement of a module or a class, or skips it if it has a syntax error or nests too
    /// deeply.
    fn statement_or_skip(&mut self, node: Node) -> Option<Expr> {
        let defined = node.child_by_field_name("definition").unwrap_or(node);
        let is_broken = node.has_error() && kind(defined) != "class_definition";
        let lowered = (!is_broken).then(|| self.statement(node));
        if is_broken || self.state.is_too_deep {
            self.state.skip_node(node);
            return None;
        }
        lowered
    }

    fn block(&mut self, node: Option<Node>) -> Expr {
        let all = node.map(code_children).unwrap_or_default();
        Expr::Block(all.into_iter().map(|node| self.statement(node)).collect())
    }

    fn statement(&mut self, node: Node) -> Expr {
        if !self.state.enter() {
            return Expr::Unknown;
        }
        let lowered = self.statement_inner(node).unwrap_or(Expr::Null);
        self.state.leave();
        lowered
    }

    fn statement_inner(&mut self, node: Node) -> Option<Expr> {
        let all = code_children(node);
        let first = all.first().copied();
        Some(match kind(node) {
            "expression_statement" => match all[..] {
                // A bare string is a docstring in source code, but may be the result of a model.
                [only] if kind(only) == "string" && self.at(only).is_in_source() => Expr::Null,
                [only] => self.expr(only).discarded(),
                _ => Expr::Tuple(self.items(&all)),
            },
            "return_statement" => {
                Expr::Return(Box::new(first.map_or(Expr::Null, |value| self.expr(value))))
            }
            "raise_statement" => {
                Expr::Raise(Box::new(first.map_or(Expr::Null, |value| self.expr(value))))
            }
            "break_statement" => Expr::Break(Box::new(Expr::Null)),
            "continue_statement" => Expr::Continue,
            "assert_statement" => self.expr(first?),
            "delete_statement" => match self.slice_assignment(first?, Expr::List(Vec::new())) {
                Ok(call) => call,
                Err(_) => Expr::Delete(Box::new(self.assignment_target(first?))),
            },
            "if_statement" => self.if_statement(&all)?,
            "for_statement" => {
                let over = self.expr(*all.get(1)?);
                let pattern = self.assignment_target(first?);
                let repeated =
                    self.repeated(Some((pattern, over)), |it| it.block(all.get(2).copied()));
                let (otherwise, after) = self.loop_else(all.get(3));
                Expr::Block(vec![Expr::ForEach(Arc::new(ForEach { repeated, otherwise })), after])
            }
            "while_statement" => {
                let (condition, mut after) = (first?, Expr::Null);
                let repeated = self.repeated(None, |it| {
                    let (condition, body) = (it.expr(condition), it.block(all.get(1).copied()));
                    let mut leave = Expr::Break(Box::new(Expr::Null));
                    let otherwise;
                    (otherwise, after) = it.loop_else(all.get(2));
                    if !matches!(otherwise, Expr::Null) {
                        leave = Expr::Block(vec![otherwise, leave]);
                    }
                    Expr::if_else(condition, body, leave)
                });
                Expr::Block(vec![Expr::Loop(Box::new(repeated)), after])
            }
            "try_statement" => self.try_statement(&all),
            "with_statement" => {
                let items: Vec<_> =
                    code_children(first?).into_iter().flat_map(code_children).collect();
                self.with_statement(&items, all.last().copied())
            }
            "match_statement" => self.match_statement(&all)?,
            "function_definition" | "class_definition" => self.definition(node, &[])?.0,
            "decorated_definition" => self.definition(*all.last()?, &all[..all.len() - 1])?.0,
            "import_statement" => Expr::Block(all.iter().filter_map(|&n| self.import(n)).collect()),
            "import_from_statement" => self.import_from(first?, &all[1..]),
            "type_alias_statement" => {
                let name = Sym::new(self.source(first?).split('[').next()?);
                Expr::assign(Pattern::Name(name), self.annotation(*all.get(1)?).lazy())
            }
            declared @ ("global_statement" | "nonlocal_statement") => {
                let names: Vec<_> = all.iter().map(|&name| self.name(name)).collect();
                if declared == "global_statement" {
                    self.state.module.reassigned.extend(&names);
                    self.function.globals.extend(names);
                } else {
                    self.function.nonlocals.extend(names);
                }
                Expr::Null
            }
            "print_statement" => {
                Expr::call(Expr::Name(sym!("print")), self.items(&all), self.at(node))
            }
            _ => Expr::Null,
        })
    }

    fn if_statement(&mut self, all: &[Node]) -> Option<Expr> {
        let mut arms = vec![(self.expr(*all.first()?), self.block(all.get(1).copied()))];
        let mut otherwise = Expr::Null;
        for &clause in all.iter().skip(2) {
            match code_children(clause)[..] {
                [condition, block] => arms.push((self.expr(condition), self.block(Some(block)))),
                [block] => otherwise = self.block(Some(block)),
                _ => {}
            }
        }
        let is_name = matches!(kind(all[0]), "identifier" | "attribute");
        if !is_name || self.source(all[0]).rsplit('.').next() != Some("TYPE_CHECKING") {
            return Some(Expr::If(arms, Box::new(otherwise)));
        }
        let mut names = arms.remove(0).1;
        // They give a class no member. An import is a block.
        if let Expr::Block(steps) = &mut names
            && self.function.is_class_body
        {
            steps.retain(|step| matches!(step, Expr::Block(_)));
        }
        keep_names_for_annotations(&mut names);
        Some(Expr::Block(vec![names, Expr::If(arms, Box::new(otherwise))]))
    }

    fn repeated(
        &mut self,
        over: Option<(Pattern, Expr)>,
        body: impl FnOnce(&mut Self) -> Expr,
    ) -> Loop {
        let since = self.state.accesses.len();
        let body = body(self);
        Loop {
            iteration: over,
            body,
            has_carried_dependency: self.state.has_carried_dependency(since),
        }
    }

    /// A loop's `else`, as its last step or else as a step after it. One that may jump out of an outer loop cannot be
    /// inside this one, so it only may run.
    fn loop_else(&mut self, clause: Option<&Node>) -> (Expr, Expr) {
        let Some(&clause) = clause else { return (Expr::Null, Expr::Null) };
        let block = self.block(code_children(clause).pop());
        if ["break", "continue"].iter().any(|word| self.source(clause).contains(word)) {
            return (Expr::Null, Expr::if_else(Expr::Unknown, block, Expr::Null));
        }
        (block, Expr::Null)
    }

    fn try_statement(&mut self, all: &[Node]) -> Expr {
        let body = self.block(all.first().copied());
        let mut handlers = Vec::new();
        let (mut otherwise, mut finally) = (Expr::Null, Expr::Null);
        for &clause in all.iter().skip(1) {
            let mut inside = code_children(clause);
            let block = inside.pop();
            match kind(clause) {
                "else_clause" => otherwise = self.block(block),
                "finally_clause" => finally = self.block(block),
                _ => {
                    let (caught, name) = match inside[..] {
                        [only] => self.aliased(only),
                        _ => (Expr::Unknown, Pattern::Wildcard),
                    };
                    handlers.push((caught, name, self.block(block)));
                }
            }
        }
        Expr::Try(Box::new(Try { body, handlers, otherwise, finally }))
    }

    /// `a as b`, or `a`.
    fn aliased(&mut self, node: Node) -> (Expr, Pattern) {
        match code_children(node)[..] {
            [value, alias] if kind(node) == "as_pattern" => {
                (self.expr(value), self.assignment_target(alias))
            }
            _ => (self.expr(node), Pattern::Wildcard),
        }
    }

    fn with_statement(&mut self, items: &[Node], block: Option<Node>) -> Expr {
        let Some((&item, rest)) = items.split_first() else { return self.block(block) };
        if !self.state.enter() {
            return Expr::Unknown;
        }
        let ((manager, pattern), at) = (self.aliased(item), self.at(item));
        let body = self.with_statement(rest, block);
        self.state.leave();
        Expr::Using(Arc::new(Using { manager, pattern, body, at }))
    }

    fn match_statement(&mut self, all: &[Node]) -> Option<Expr> {
        let (&block, subjects) = all.split_last()?;
        let name = Sym::new(&format!("match {}", self.state.depth));
        let subject = match subjects {
            [only] => self.expr(*only),
            _ => Expr::Tuple(self.items(subjects)),
        };
        let mut arms = Vec::new();
        for case in code_children(block) {
            let mut inside = code_children(case);
            let body = inside.pop();
            let guard = inside.pop_if(|last| kind(*last) == "if_clause");
            let pattern = match inside[..] {
                [only] => self.case_pattern(only),
                _ => self.case_sequence(&inside),
            };
            let mut tests = vec![Expr::Matches(Box::new(pattern), Box::new(Expr::Name(name)))];
            tests.append(&mut self.function.case_tests);
            tests.extend(guard.into_iter().flat_map(code_children).map(|guard| self.expr(guard)));
            arms.push((Expr::Operation(Operator::And, tests, Span::NOWHERE), self.block(body)));
        }
        let choice = Expr::If(arms, Box::new(Expr::Null));
        Some(Expr::Block(vec![Expr::assign(Pattern::Name(name), subject), choice]))
    }

    fn path(&self, node: Node) -> Vec<Sym> {
        self.source(node)
            .split('.')
            .map(str::trim)
            .filter(|part| !part.is_empty())
            .map(Sym::new)
            .collect()
    }

    fn import(&mut self, node: Node) -> Option<Expr> {
        let (written, alias) = self.name_and_alias(node);
        let mut path = self.path(written);
        self.state.module.imports.push((self.source(written).into(), self.at(node)));
        if alias.is_none() {
            path.truncate(1);
        }
        let name = alias.or(path.first().copied())?;
        Some(Expr::assign(Pattern::Name(name), Expr::Module(0, path).lazy()))
    }

    fn name_and_alias<'n>(&self, node: Node<'n>) -> (Node<'n>, Option<Sym>) {
        match code_children(node)[..] {
            [name, alias] if kind(node) == "aliased_import" => (name, Some(self.name(alias))),
            _ => (node, None),
        }
    }

    fn import_from(&mut self, from: Node, names: &[Node]) -> Expr {
        let written = self.source(from);
        let ups = written.len() - written.trim_start_matches('.').len();
        let path = self.path(from);
        let mut all = Vec::new();
        for &node in names {
            let module = Expr::Module(ups, path.clone());
            let (name, alias) = self.name_and_alias(node);
            let name = self.name(name);
            if ups == 0 {
                self.state.module.imports.push((format!("{written}.{name}"), self.at(node)));
            }
            all.push(match kind(node) {
                "wildcard_import" => Expr::GlobImport(Arc::new(module)),
                _ => {
                    let value = module.member(name, Span::NOWHERE).lazy();
                    Expr::assign(Pattern::Name(alias.unwrap_or(name)), value)
                }
            });
        }
        Expr::Block(all)
    }
}
