//! What the front ends share to lower syntax trees to the IR.

pub mod conventions;
mod recover;
pub mod template;

use std::cell::RefCell;
use std::ops::ControlFlow;

use rustc_hash::FxHashSet;
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

use xxhash_rust::xxh3::Xxh3;

use super::ir::{Expr, Module, SkippedCode, Span};
use super::sym::Sym;
use crate::limits;
pub use recover::FunctionSyntax;
use recover::Recovered;

/// A tree-sitter grammar, with the names of its nodes looked up once.
pub struct Grammar {
    language: Language,
    kinds: Vec<String>,
}

impl Grammar {
    pub fn new(language: Language) -> Self {
        let name = |id| language.node_kind_for_id(id as u16).unwrap_or_default().to_owned();
        Self { kinds: (0..language.node_kind_count()).map(name).collect(), language }
    }

    pub fn kind(&self, node: Node) -> &str {
        self.kinds.get(usize::from(node.kind_id())).map_or("ERROR", |kind| kind)
    }

    /// Hashes each node with its depth. Comments are left out, and so is punctuation that formatters add or drop.
    pub fn digest(&self, text: &str) -> Option<u64> {
        let tree = self.parse(text)?;
        let (mut cursor, mut digest, mut depth) = (tree.walk(), Xxh3::new(), 0u32);
        loop {
            let (node, kind) = (cursor.node(), self.kind(cursor.node()));
            let is_docstring = kind == "expression_statement"
                && node.child(0).is_some_and(|only| self.kind(only) == "string");
            let is_idle = node.is_extra() && !node.is_error()
                || is_docstring
                || matches!(kind, "," | "string_end");
            if !is_idle {
                digest.update(&[&depth.to_le_bytes()[..], kind.as_bytes()].concat());
                // A string's own text lies between its children.
                if node.child_count() == 0 && kind != "string_start" || kind == "string_content" {
                    digest.update(text[node.byte_range()].as_bytes());
                }
            }
            if !is_idle && cursor.goto_first_child() {
                depth += 1;
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Some(digest.digest());
                }
                depth -= 1;
            }
        }
    }

    /// Lowers a file, without the functions that have a syntax error.
    pub fn lower(
        &self,
        text: &str,
        file: u32,
        layout: &FunctionSyntax,
        lower: impl FnOnce(&str, Node) -> Module,
    ) -> Module {
        let Some(tree) = self.parse(text) else { return LoweringState::unparsed(file, text) };
        match tree.root_node().has_error().then(|| self.recover(text, file, layout)).flatten() {
            Some(Recovered { text, tree, skipped: faults }) => {
                let mut module = lower(&text, tree.root_node());
                module.skipped.extend(faults);
                module
            }
            None => lower(text, tree.root_node()),
        }
    }

    /// `None` if the parser's recovery from errors takes far more work than the text is long.
    pub fn parse(&self, text: &str) -> Option<Tree> {
        thread_local!(static PARSER: RefCell<Parser> = RefCell::new(Parser::new()));
        PARSER.with_borrow_mut(|parser| {
            parser.set_language(&self.language).ok()?;
            let mut left = text.len() / 4 + 1000;
            let mut watch = |_: &ParseState| {
                left = left.saturating_sub(1);
                if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
            let options = ParseOptions::new().progress_callback(&mut watch);
            parser.parse_with_options(&mut read, None, Some(options))
        })
    }
}

/// The state that the lowerers of all languages share.
pub struct LoweringState {
    pub file: u32,
    pub module: Module,
    pub depth: usize,
    /// Set when something nests too deeply, and cleared when the enclosing statement is skipped.
    pub is_too_deep: bool,
    /// Each read and write of a variable so far. True for a write.
    pub accesses: Vec<(Sym, bool)>,
    pub used_names: FxHashSet<Sym>,
}

impl LoweringState {
    pub fn new(file: u32) -> Self {
        Self {
            file,
            module: Module::default(),
            depth: 0,
            is_too_deep: false,
            accesses: Vec::new(),
            used_names: FxHashSet::default(),
        }
    }

    /// Enters a nesting level. Returns false if that is too deep; otherwise `leave` must follow.
    pub fn enter(&mut self) -> bool {
        let fits = self.depth < limits::NESTING;
        self.is_too_deep |= !fits;
        self.depth += usize::from(fits);
        fits
    }

    /// `None` if a chain of this many operands is too long.
    pub fn check_operand_count(&mut self, operands: usize) -> Option<()> {
        self.is_too_deep |= operands > limits::CODE_OPERANDS;
        (operands <= limits::CODE_OPERANDS).then_some(())
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn read_variable(&mut self, name: Sym) -> Expr {
        self.accesses.push((name, false));
        Expr::Name(name)
    }

    /// Turns the variable's latest read into a write, because it was read only to be assigned or
    /// mutated.
    pub fn mark_mutated(&mut self, name: Sym) {
        self.accesses.pop_if(|last| *last == (name, false));
        self.accesses.push((name, true));
    }

    /// Whether a variable is read before it is written, in the accesses from index `since` on.
    pub fn has_carried_dependency(&self, since: usize) -> bool {
        let (mut read, mut written) = (FxHashSet::default(), FxHashSet::default());
        for &(name, is_write) in &self.accesses[since..] {
            if is_write {
                if read.contains(&name) {
                    return true;
                }
                written.insert(name);
            } else if !written.contains(&name) {
                read.insert(name);
            }
        }
        false
    }

    /// Records a node as skipped, because it has a syntax error or nests too deeply.
    pub fn skip_node(&mut self, node: Node) {
        let start = recover::first_error(node) as u32;
        self.module.skipped.push(SkippedCode {
            at: Span { file: self.file, start, end: start },
            skipped_range: node.byte_range(),
            is_too_deep: std::mem::take(&mut self.is_too_deep),
        });
    }

    pub fn finish(mut self, body: Vec<Expr>) -> Module {
        self.module.literals.sort_by_key(|literal| literal.start);
        Module { body, used_names: self.used_names.into_iter().collect(), ..self.module }
    }

    pub fn unparsed(file: u32, text: &str) -> Module {
        let at = Span::start_of(file);
        let faults = vec![SkippedCode { at, skipped_range: 0..text.len(), is_too_deep: true }];
        Module { skipped: faults, ..Module::default() }
    }
}

/// The named children of a node.
pub fn named_children(node: Node<'_>) -> Vec<Node<'_>> {
    match node.named_child_count() {
        0 => Vec::new(),
        1 => Vec::from_iter(node.named_child(0)),
        _ => node.named_children(&mut node.walk()).collect(),
    }
}

/// The named children of a node, without comments.
pub fn code_children(node: Node<'_>) -> Vec<Node<'_>> {
    let mut all = named_children(node);
    all.retain(|child| !child.is_extra());
    all
}

/// The text of an escape sequence. Rare escapes become a space.
pub fn unescape(escape: &str) -> &str {
    match escape {
        "\\n" => "\n",
        "\\t" => "\t",
        "\\\"" | "\\'" | "\\\\" => &escape[1..],
        "{{" | "}}" => &escape[1..],
        _ if escape.starts_with("\\\n") || escape.starts_with("\\\r") => "",
        _ => " ",
    }
}

/// A string made of these parts. They stay separate so that each keeps its span.
pub fn concat_parts(mut parts: Vec<Expr>, at: Span) -> Expr {
    match &parts[..] {
        [] => Expr::Str(Sym::new(""), at),
        [Expr::Str(..)] => parts.swap_remove(0),
        _ => Expr::Concat(parts, at),
    }
}

/// The span of a call or member in a chain. If the chain began on an earlier line, the span starts
/// at the name.
pub fn chain_link_span(whole: Span, node: Node, name: Node) -> Span {
    let is_later = name.start_position().row > node.start_position().row;
    Span {
        start: whole.start
            + if is_later { (name.start_byte() - node.start_byte()) as u32 } else { 0 },
        ..whole
    }
}
